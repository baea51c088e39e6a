"""Vernacular prose: the bundled paragraphs, and books from shjwudp/shu (MIT)."""

from typing import Literal

from shiyun.corpora.bundled import bundled_lines, bundled_records
from shiyun.corpora.cleaning import Cleaned, UnusableError, as_paragraphs, clean
from shiyun.corpora.download import Source, fetch
from shiyun.text.characters import han_only

Shelf = Literal["none", "descriptive", "all"]

_SHORTEST_PASSAGE = 40


def starter_prose() -> Cleaned[str]:
    return clean(bundled_lines("prose.txt"), as_paragraphs)


def book_prose(shelf: Shelf) -> Cleaned[str]:
    """Only the listed books are read: the repository also holds works in copyright."""
    books = [
        book
        for book in bundled_records("books.jsonl")
        if shelf == "all" or (shelf == "descriptive" and book["descriptive"])
    ]
    source = Source(
        title="the public-domain books",
        repository="shjwudp/shu",
        commit="61aa02363241bcf32574708f1ff06ed698fb646b",
        sha256={book["path"]: book["sha256"] for book in books},
    )
    texts = (file.read_text("utf-8-sig") for file in fetch(source))
    return clean((row for text in texts for row in text.splitlines() if row.strip()), _as_passages)


def _as_passages(row: str) -> list[str]:
    if len(han_only(row)) < _SHORTEST_PASSAGE:
        raise UnusableError("headings and short lines")
    if len(han_only(row)) < 0.7 * len(row.strip()):
        raise UnusableError("notes and foreign text")
    # Some of the books were converted with 幺 for 么.
    return as_paragraphs(row.replace("幺", "么"))
