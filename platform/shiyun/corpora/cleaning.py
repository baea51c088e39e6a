"""Turning raw rows into poems, paragraphs and pairs, and counting what is dropped."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from shiyun.core.errors import UserError
from shiyun.core.progress import note
from shiyun.text.characters import PAUSES, fold, han_only, has_foreign, normalise_prose
from shiyun.text.forms import Form, form_of, lines_of, punctuate

MAX_PARAGRAPH = 256
_TYPICAL_PARAGRAPH, _LONG_PARAGRAPH, _SHORT_PARAGRAPH = 70, 110, 8

_LOST_CHARACTER = re.compile("[□■●○\ufffd\ue000-\uf8ff]")
_BRACKET = re.compile(r"[()\[\]{}〈〉〔〕【】〖〗]")


class Pair(NamedTuple):
    vernacular: str
    poem: str

    @property
    def form(self) -> Form:
        return form_of(self.poem) or "qijue"


class UnusableError(Exception):
    """The message is the reason under which the row is counted."""


@dataclass(frozen=True)
class Cleaned[Item: Hashable]:
    kept: list[Item]
    dropped: Counter[str]

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.most_common())
        return f"kept {len(self.kept):,}" + (f"; dropped {reasons}" if reasons else "")


def clean[Row, Item: Hashable](
    rows: Iterable[Row], cleaner: Callable[[Row], Iterable[Item]]
) -> Cleaned[Item]:
    """Keep the first of each distinct item that `cleaner` makes of the rows."""
    kept: dict[Item, None] = {}
    dropped: Counter[str] = Counter()
    for row in rows:
        try:
            for item in cleaner(row):
                if item in kept:
                    dropped["repeated"] += 1
                kept[item] = None
        except UnusableError as reason:
            dropped[str(reason)] += 1
    return Cleaned(list(kept), dropped)


def usable[Item: Hashable](path: Path | None, read: Callable[[Path], Cleaned[Item]]) -> list[Item]:
    """What a user's file holds, with a note of anything dropped from it."""
    if path is None:
        return []
    cleaned = read(path)
    if not cleaned.kept:
        raise UserError(f"Nothing in {path} can be used: {cleaned}.")
    if cleaned.dropped:
        note(f"{path}: {cleaned}.")
    return cleaned.kept


def as_quatrain(text: str) -> str:
    text = fold(text)
    if _LOST_CHARACTER.search(text):
        raise UnusableError("with a lost character")
    if _BRACKET.search(text):
        raise UnusableError("with editorial brackets")
    if has_foreign(text):
        raise UnusableError("with letters or digits")
    if len(lines_of(text)) != 4:
        raise UnusableError("not of four lines")
    if form_of(text) is None:
        raise UnusableError("not five or seven to a line")
    return punctuate(han_only(text))


def as_paragraphs(text: str) -> list[str]:
    """Prose in pieces about as long as a quatrain's translation, cut at sentence ends."""
    text = normalise_prose(text)
    if len(text) < _SHORT_PARAGRAPH:
        raise UnusableError("too short" if text else "with no Chinese")
    return [text] if len(text) <= _LONG_PARAGRAPH else cut_evenly(text, _TYPICAL_PARAGRAPH)


def cut_evenly(text: str, length: int) -> list[str]:
    """Pieces of about `length`, cut at a sentence's end if one is near, or else at a clause's."""
    count = max(1, round(len(text) / length))
    reach = max(1, len(text) // count // 3)
    cuts = [0]
    for piece in range(1, count):
        ideal = len(text) * piece // count
        near = sorted(range(ideal - reach, ideal + reach), key=lambda place: abs(place - ideal))
        ends = (place for marks in ("。？！", PAUSES) for place in near if text[place - 1] in marks)
        cuts.append(next(ends, ideal))
    return [text[start:stop] for start, stop in pairwise([*cuts, len(text)])]


def as_pair(vernacular: str, poem: str) -> Pair:
    paragraph = normalise_prose(vernacular)
    if not paragraph:
        raise UnusableError("with no Chinese vernacular")
    if len(paragraph) > MAX_PARAGRAPH:
        raise UnusableError(f"with a vernacular of over {MAX_PARAGRAPH} characters")
    return Pair(paragraph, as_quatrain(poem))
