"""The one reader of users' files: whatever the format, it gives rows of named fields."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shiyun.core.errors import UserError
from shiyun.core.files import read_text

SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl")

# The names that a field may go by, in lower case, the likeliest first.
FIELD_NAMES = {
    "poem": ("poem", "poems", "paragraphs", "诗", "诗句", "诗歌", "古诗", "原文"),
    "vernacular": ("vernacular", "prose", "translation", "白话", "白话文", "译文", "翻译"),
}
_ANY_TEXT = ("text", "content", "正文", "内容", "文本")


class Record(NamedTuple):
    place: str  # the file and line, for messages
    fields: tuple[str, ...]


def read_records(path: Path, fields: Sequence[str]) -> Iterator[Record]:
    """The wanted fields of each row of a file, or of each file in a folder.

    Plain text has one unnamed field a line, and its blank lines are kept.
    """
    for file in _files(path):
        text = read_text(file)
        match file.suffix.lower():
            case ".csv" | ".tsv":
                yield from _table(file, text, fields)
            case ".json":
                rows = _parse_json(text, str(file))
                for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
                    yield _pick(f"{file}, item {number}", row, fields)
            case ".jsonl":
                for place, line in _lines(file, text):
                    if line.strip():
                        yield _pick(place, _parse_json(line, place), fields)
            case _ if len(fields) == 1:
                yield from (Record(place, (line,)) for place, line in _lines(file, text + "\n"))
            case _:
                raise UserError(
                    f"{file} must be CSV, TSV, JSON or JSON Lines, with {' and '.join(fields)}."
                )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix.lower() in (".xlsx", ".xls", ".docx", ".doc", ".pdf", ".parquet"):
            raise UserError(f"{path} cannot be read. Save it as one of {', '.join(SUFFIXES)}.")
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(".")
    ]
    if not files:
        raise UserError(f"The folder {path} holds no {', '.join(SUFFIXES)} file.")
    return files


def _lines(file: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(io.StringIO(text, newline=None).read().split("\n"), 1):
        yield f"{file}, line {number}", line


def _parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place} is not valid JSON: {error}.") from None


def _table(file: Path, text: str, fields: Sequence[str]) -> Iterator[Record]:
    """The header is the first row that names every field, so a title may stand above it."""
    for delimiter in ",\t;":
        rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter)
        try:
            header = next((row for row in rows if None not in _columns(row, fields)), None)
            if header is None:
                continue
            for row in rows:
                place = f"{file}, line {rows.line_num}"
                if "".join(row[len(header) :]).strip():
                    raise UserError(f"{place} has more cells than the header. Quote its text.")
                if "".join(row).strip():
                    cells = row + [""] * len(header)
                    yield _pick(place, dict(zip(header, cells, strict=False)), fields)
            return
        except csv.Error as error:
            raise UserError(f"{file}, line {rows.line_num}: {error}.") from None
    raise UserError(f"{file} has no header row that names {' and '.join(fields)}.")


def _columns(names: Sequence[str], fields: Sequence[str]) -> list[str | None]:
    """The name that each field goes by among `names`."""
    spelled = {name.strip().lower(): name for name in names}
    generic = _ANY_TEXT if len(fields) == 1 else ()
    return [
        next((spelled[name] for name in FIELD_NAMES[field] + generic if name in spelled), None)
        for field in fields
    ]


def _pick(place: str, row: Any, fields: Sequence[str]) -> Record:
    if not isinstance(row, dict):
        row = {fields[0]: row}
    values = []
    for field, column in zip(fields, _columns(list(row), fields), strict=True):
        if column is None:
            raise UserError(f"{place} has no {field!r} field.")
        parts = row[column] if isinstance(row[column], list) else [row[column] or ""]
        if not all(isinstance(part, str) for part in parts):
            raise UserError(f"{place}: {column!r} must be text, or a list of lines.")
        values.append("\n".join(parts))
    return Record(place, tuple(values))
