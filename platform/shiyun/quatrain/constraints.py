"""The metre, as bit masks that a beam search can carry along.

A character's sound has a bit for each level rhyme group that it is in, and one if it can be
oblique. A pattern asks each position for some of those bits.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from shiyun.core.errors import UserError
from shiyun.text.metre import OPEN, faults_against, find_faults, patterns
from shiyun.text.rhyme_books import LEVEL, OBLIQUE, Group, RhymeBook

ANY_LEVEL, ANY_OBLIQUE, ANYTHING = (1 << 30) - 1, 1 << 30, -1
# Every character has the sign bit, so one that the book lacks can fill a free position only.
_EXISTS = -(1 << 31)
_WANTED = {LEVEL: ANY_LEVEL, OBLIQUE: ANY_OBLIQUE, None: ANYTHING}


def sound(groups: Iterable[Group], book: RhymeBook) -> int:
    bits = {_bit(group, book) if group.tone else ANY_OBLIQUE for group in groups}
    return _EXISTS | sum(bits)


def opening_rhymes(kept: str, book: RhymeBook, group: Group | None) -> list[int]:
    """For each pattern, the rhymes that suit the `kept` characters. None do, if it does not fit."""
    rhymes = []
    for pattern in patterns(len(kept) // 4):
        bits = _bit(group, book) if group else ANY_LEVEL
        for cell, character in zip(pattern, kept, strict=True):
            if cell.rhymes and character != OPEN:
                bits &= sound(book.groups(character), book)
        rhymes.append(0 if faults_against(pattern, kept, book, group) else bits)
    if not any(rhymes):
        raise UserError(
            "What is to be kept does not fit the metre: "
            f"{'; '.join(map(str, find_faults(kept, book, group)))}. "
            "Change that, or switch metre off."
        )
    return rhymes


@dataclass(frozen=True)
class Metre:
    """The state of a beam is the rhymes still open to it under each pattern: [..., patterns]."""

    wanted: np.ndarray  # [positions, patterns]
    rhyming: np.ndarray  # [positions, patterns]

    def allowed(self, place: int, rhymes: np.ndarray) -> np.ndarray:
        """The bits, any one of which lets a character stand at `place`."""
        return np.asarray(np.bitwise_or.reduce(self._asked(place, rhymes), -1))

    def after(self, place: int, rhymes: np.ndarray, sounds: np.ndarray) -> np.ndarray:
        """The state once characters with these `sounds` stand at `place`."""
        met = self._asked(place, rhymes) & sounds[..., None]
        return np.where(self.rhyming[place], met, rhymes * (met != 0))

    def _asked(self, place: int, rhymes: np.ndarray) -> np.ndarray:
        return np.where(self.rhyming[place], rhymes, self.wanted[place] * (rhymes != 0))


@cache
def metre_of(width: int) -> Metre:
    columns = list(zip(*patterns(width), strict=True))
    return Metre(
        wanted=np.array([[_WANTED[cell.tone] for cell in cells] for cells in columns], np.int32),
        rhyming=np.array([[cell.rhymes for cell in cells] for cells in columns]),
    )


def _bit(group: Group, book: RhymeBook) -> int:
    return 1 << book.level_groups.index(group)
