"""The one reader of users' files: whatever the format, it gives rows of named fields."""

import io
import json
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from shiyun.core.errors import UserError
from shiyun.core.files import read_text
from shiyun.corpora.hub import dataset_rows, is_dataset
from shiyun.corpora.sheets import parquet_rows, readings
from shiyun.text.characters import simplify

_STRUCTURED = (".json", ".jsonl", ".parquet")
_TABLES = (".csv", ".tsv", ".xlsx", *_STRUCTURED)
SUFFIXES = (".txt", *_TABLES)

# The names that a field may go by, in lower case, the likeliest first.
FIELD_NAMES = {
    "poem": ("poem", "poems", "paragraphs", "诗", "诗句", "诗歌", "古诗", "原文"),
    "vernacular": ("vernacular", "prose", "translation", "白话", "白话文", "译文", "翻译"),
    "title": ("title", "标题", "题目", "诗题"),
    "theme": ("theme", "type", "主题", "题材", "类型"),
    "prompt": ("prompt", "提示", "提示词", "vernacular", "白话", "译文"),
    "chosen": ("chosen", "优选", "胜出"),
    "rejected": ("rejected", "落选"),
    "ranking": ("ranking", "排序", "排名"),
    "form": ("literature", "form", "体裁"),
    "rater": ("rater", "评分人", "评审"),
    "group": ("group", "组别"),
    "system": ("system", "系统", "模型"),
    "system_b": ("system_b", "系统b", "模型b"),
    "poem_b": ("poem_b", "诗b"),
    "choice": ("choice", "选择"),
    "comment": ("comment", "备注", "评语"),
}
_ANY_TEXT = ("text", "content", "正文", "内容", "文本")


class Record(NamedTuple):
    place: str  # the file and line, for messages
    fields: tuple[str, ...]
    cells: dict[str, Any]  # the whole row, as it was read

    def raw(self, field: str) -> Any:
        """A field that a row may lack, or that may be more than text."""
        column = _column(list(self.cells), _names_of(field))
        return None if column is None else self.cells[column]

    def text(self, field: str) -> str:
        value = self.raw(field)
        return "" if value is None else str(value).strip()


def read_records(path: Path, fields: Sequence[str]) -> Iterator[Record]:
    """The wanted fields of each row of a file, or of each file in a folder.

    Plain text has one unnamed field a line, and its blank lines are kept.
    """
    for file in files_of(path):
        match file.suffix.lower():
            case _ if is_dataset(file):
                yield from _items(file, dataset_rows(file), fields)
            case ".json":
                yield from _items(file, _parse_json(read_text(file), str(file)), fields)
            case ".parquet":
                yield from _items(file, parquet_rows(file), fields)
            case ".jsonl":
                for place, line in _lines(file, read_text(file)):
                    if line.strip():
                        yield _pick(place, _parse_json(line, place), fields)
            case _ if len(fields) == 1 and is_plain_text(file, fields[0]):
                for place, line in _lines(file, read_text(file) + "\n"):
                    yield Record(place, (line,), {})
            case _:
                yield from _table(file, fields)


def read_cells(file: Path) -> list[tuple[str, list[str]]]:
    """Every row of a table whose columns are not known beforehand, after any header."""
    if file.suffix.lower() not in _STRUCTURED and not is_dataset(file):
        return max(map(list, readings(file)), key=lambda rows: sum(len(row) for _, row in rows))
    records = list(read_records(file, []))
    names = list(dict.fromkeys(name for record in records for name in record.cells))
    rows = [(each.place, [each.cells.get(name) for name in names]) for each in records]
    header = [(str(file), names)] if any(isinstance(name, str) for name in names) else []
    texts = [(at, ["" if cell is None else str(cell) for cell in row]) for at, row in header + rows]
    return [(place, row) for place, row in texts if "".join(row).strip()]


def is_plain_text(file: Path, field: str) -> bool:
    """A .txt is a table if it has a header with tabs, as a spreadsheet saved as text does."""
    if file.suffix.lower() in _TABLES or is_dataset(file):
        return False
    with_tabs = (line for line in read_text(file).splitlines() if "\t" in line.strip())
    return all(_columns(line.split("\t"), [field]) == [None] for line in islice(with_tabs, 5))


def files_of(path: Path) -> list[Path]:
    if is_dataset(path):
        return [path]
    if not path.is_dir():
        if path.suffix.lower() in (".xls", ".docx", ".doc", ".pdf"):
            raise UserError(f"{path} cannot be read. Save it as one of {', '.join(SUFFIXES)}.")
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES and not file.name.startswith((".", "~$"))
    ]
    if not files:
        raise UserError(f"The folder {path} holds no {', '.join(SUFFIXES)} file.")
    return files


def _items(file: Path, rows: Any, fields: Sequence[str]) -> Iterator[Record]:
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        yield _pick(f"{file}, item {number}", row, fields)


def _lines(file: Path, text: str) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(io.StringIO(text, newline=None).read().split("\n"), 1):
        yield f"{file}, line {number}", line


def _parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place} is not valid JSON: {error}.") from None


def _table(file: Path, fields: Sequence[str]) -> Iterator[Record]:
    """The header is the first row that names every field, so a title may stand above it."""
    for rows in readings(file):
        header = next((row for _, row in rows if None not in _columns(row, fields)), None)
        if header is None:
            continue
        for place, row in rows:
            if "".join(row[len(header) :]).strip():
                raise UserError(f"{place} has more cells than the header. Quote its text.")
            if row != header:
                yield _pick(
                    place, dict(zip(header, row + [""] * len(header), strict=False)), fields
                )
        return
    raise UserError(f"{file} has no header row that names {' and '.join(fields)}.")


def _columns(names: Sequence[str], fields: Sequence[str]) -> list[str | None]:
    """The name that each field goes by among `names`."""
    generic = _ANY_TEXT if len(fields) == 1 else ()
    return [_column(names, _names_of(field) + generic) for field in fields]


def _names_of(field: str) -> tuple[str, ...]:
    return FIELD_NAMES.get(field, (field,))


def _column(names: Sequence[str], wanted: Sequence[str]) -> str | None:
    spelled = {_plainly(name): name for name in names}
    return next((spelled[name] for name in wanted if name in spelled), None)


@lru_cache(maxsize=1024)
def _plainly(name: str) -> str:
    return simplify(name).strip().lower()


def _pick(place: str, row: Any, fields: Sequence[str]) -> Record:
    if not isinstance(row, dict):
        row = (
            {fields[0]: row} if fields else dict(enumerate(row if isinstance(row, list) else [row]))
        )
    values = []
    for field, column in zip(fields, _columns(list(row), fields), strict=True):
        if column is None:
            raise UserError(f"{place} has no {field!r} field.")
        cell = spoken(row[column])
        parts = cell if isinstance(cell, list) else [cell or ""]
        if not all(isinstance(part, str) for part in parts):
            raise UserError(f"{place}: {column!r} must be text, or a list of lines.")
        values.append("\n".join(parts))
    return Record(place, tuple(values), row)


def spoken(cell: Any) -> Any:
    """Of a conversation, as TRL stores one, what the last message says. Anything else, as it is."""
    is_conversation = isinstance(cell, list) and cell and isinstance(cell[-1], dict)
    return cell[-1].get("content", cell) if is_conversation else cell
