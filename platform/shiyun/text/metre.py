"""The metre of a regulated quatrain, as patterns that both the checker and the search follow."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Literal, NamedTuple

from shiyun.text.rhyme_books import LEVEL, OBLIQUE, Group, RhymeBook

Rule = Literal["tone", "ending", "孤平", "三平尾", "rhyme", "repeated rhyme"]

# Stands for a character that is not chosen yet.
OPEN = "_"

# The last five characters of each kind of line, where 中 is either tone. B has two spellings,
# which between them rule out 孤平 (仄平仄仄平), and D's third character rules out 三平尾.
_LINES = {
    "A": ["中仄中平仄"],
    "B": ["平平中仄平", "中平平仄平"],
    "C": ["中平中仄仄"],
    "D": ["中仄仄平平"],
}
# The four orders that keep 对 within a couplet and 粘 between them.
_ORDERS = ("ABCD", "DBCD", "CDAB", "BDAB")
_TONES = {"平": LEVEL, "仄": OBLIQUE, "中": None}


class Cell(NamedTuple):
    """What one position must be, and the rule that is broken if it is not."""

    tone: bool | None
    rule: Rule

    @property
    def rhymes(self) -> bool:
        return self.rule == "ending" and self.tone is LEVEL


Pattern = tuple[Cell, ...]


@dataclass(frozen=True)
class Fault:
    line: int
    position: int
    character: str
    rule: Rule
    message: str

    def __str__(self) -> str:
        return f"line {self.line}, character {self.position} ({self.character}) {self.message}"


@cache
def patterns(width: int) -> list[Pattern]:
    return [
        tuple(
            cell
            for kind, line in zip(order, lines, strict=True)
            for cell in _cells(kind, line, width)
        )
        for order in _ORDERS
        for lines in product(*(_LINES[kind] for kind in order))
    ]


def find_faults(characters: str, book: RhymeBook, group: Group | None = None) -> list[Fault]:
    """How 20 or 28 characters, some perhaps OPEN, depart from the pattern that fits them best."""
    attempts = (
        faults_against(each, characters, book, group) for each in patterns(len(characters) // 4)
    )
    return min(attempts, key=len)


def faults_against(
    pattern: Pattern, characters: str, book: RhymeBook, group: Group | None
) -> list[Fault]:
    width, faults = len(pattern) // 4, []
    written = [
        (place, cell, character)
        for place, (cell, character) in enumerate(zip(pattern, characters, strict=True))
        if character != OPEN
    ]
    rhyme_words = [character for _, cell, character in written if cell.rhymes]
    group = group or _commonest_group(rhyme_words, book)
    used = set()
    for place, cell, character in written:
        found: tuple[Rule, str] | None = None
        if cell.tone is not None and cell.tone not in book.tones(character):
            reason = "" if cell.rule in ("tone", "ending") else f", or the line is {cell.rule}"
            found = cell.rule, f"should be {'level (平)' if cell.tone else 'oblique (仄)'}{reason}"
        elif cell.rhymes and group not in book.groups(character):
            listed = group and book.groups(character)
            found = (
                "rhyme",
                f"is not in the rhyme {group.name}"
                if group and listed
                else f"is not in the {book.name} rhyme book",
            )
        elif cell.rhymes and character in used:
            found = "repeated rhyme", "is a rhyme word used twice"
        if found:
            faults.append(Fault(place // width + 1, place % width + 1, character, *found))
        if cell.rhymes:
            used.add(character)
    return faults


def _commonest_group(rhyme_words: Sequence[str], book: RhymeBook) -> Group | None:
    # From the end, so that a tie goes against line 1, whose rhyme is optional.
    groups = (group for word in reversed(rhyme_words) for group in sorted(book.groups(word)))
    counts = Counter(group for group in groups if group.tone)
    return max(counts, key=counts.__getitem__, default=None)


def _cells(kind: str, line: str, width: int) -> list[Cell]:
    odd: Rule = "孤平" if kind == "B" else "三平尾"
    rules: list[Rule] = [odd, "tone", odd, "tone", "ending"]
    cells = [Cell(_TONES[mark], rule) for mark, rule in zip(line, rules, strict=True)]
    # A seven-character line opens with two more, opposite in tone to the two that follow.
    return [Cell(None, "tone"), Cell(not cells[1].tone, "tone"), *cells][-width:]
