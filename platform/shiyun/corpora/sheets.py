"""The cells of CSV, Excel and Parquet files."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from shiyun.core.errors import UserError
from shiyun.core.files import read_text

# Each row that is not empty, with its place in the file.
Rows = Iterator[tuple[str, list[str]]]


def readings(file: Path) -> Iterator[Rows]:
    """Each way to take a file as a table: a workbook by each sheet, and text by each delimiter."""
    if file.suffix.lower() == ".xlsx":
        return _sheets(file)
    text = read_text(file)
    return (_delimited(file, text, delimiter) for delimiter in ",\t;")


def parquet_rows(file: Path) -> list[dict[str, Any]]:
    from pyarrow import ArrowInvalid, parquet

    try:
        return list(parquet.read_table(file).to_pylist())
    except ArrowInvalid, FileNotFoundError:
        raise UserError(f"{file} is missing, or is not a Parquet file.") from None


def _delimited(file: Path, text: str, delimiter: str) -> Rows:
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((f"{file}, line {rows.line_num}", row) for row in rows if "".join(row).strip())
    except csv.Error as error:
        raise UserError(f"{file}, line {rows.line_num}: {error}.") from None


def _sheets(file: Path) -> Iterator[Rows]:
    from openpyxl import load_workbook

    try:
        workbook = load_workbook(io.BytesIO(file.read_bytes()), read_only=True, data_only=True)
    except BadZipFile, KeyError:
        raise UserError(f"{file} is not an Excel workbook. Save it again as .xlsx.") from None
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs record the wrong size
        rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.values)
        placed = ((f"{file}, {sheet.title}, row {n}", row) for n, row in enumerate(rows, 1))
        yield ((place, row) for place, row in placed if "".join(row).strip())
