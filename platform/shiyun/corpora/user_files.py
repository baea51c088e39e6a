"""A user's own poems, prose and pairs."""

from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from shiyun.core.files import read_text
from shiyun.corpora.cleaning import Cleaned, Pair, as_pair, as_paragraphs, as_quatrain, clean
from shiyun.corpora.free_verse import read_free_verse
from shiyun.corpora.preferences import read_preferences
from shiyun.corpora.records import Record, read_records
from shiyun.text.characters import fold
from shiyun.text.forms import LINE_WIDTH, lines_of


def read_poems(path: Path) -> Cleaned[str]:
    return clean(read_poem_texts(path), lambda text: [as_quatrain(text)])


def read_prose(path: Path) -> Cleaned[str]:
    return clean((record.fields[0] for record in read_paragraphs(path)), as_paragraphs)


def read_pairs(path: Path) -> Cleaned[Pair]:
    return clean(read_records(path, ["vernacular", "poem"]), lambda row: [as_pair(*row.fields)])


READERS: dict[str, Callable[[Path], Cleaned[Any]]] = {
    "poems": read_poems,
    "prose": read_prose,
    "pairs": read_pairs,
    "style": read_free_verse,
    "preferences": read_preferences,
}


def read_paragraphs(path: Path) -> list[Record]:
    """Paragraphs as they were typed."""
    return [record for record in read_records(path, ["vernacular"]) if record.fields[0].strip()]


def read_lexicon(path: Path | None) -> tuple[str, ...]:
    """A user's additions to the lexicon of images."""
    rows = read_text(path).splitlines() if path else []
    return tuple(row for row in rows if row.strip() and not row.startswith("#"))


def read_verse_lines(path: Path) -> set[str]:
    """Every line of verse in a file, whatever the form of its poem."""
    lines = (line for row in read_records(path, ["poem"]) for line in lines_of(fold(row.fields[0])))
    return {line for line in lines if len(line) in LINE_WIDTH.values()}


def read_poem_texts(path: Path) -> Iterator[str]:
    """A row is a poem, but rows of one line or one couplet are joined up to the next other row."""
    rows = (record.fields[0] for record in read_records(path, ["poem"]))
    for shape, group in groupby(rows, key=_fragment_shape):
        if shape:
            yield "\n".join(group)
        else:
            yield from filter(str.strip, group)


def _fragment_shape(row: str) -> tuple[int, ...]:
    widths = tuple(map(len, lines_of(row)))
    return widths if widths in [(5,), (7,), (5, 5), (7, 7)] else ()
