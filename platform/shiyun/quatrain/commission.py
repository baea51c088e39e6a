"""From a writer's request to what the search needs, or to a message that says what is wrong."""

import re
from dataclasses import dataclass

from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import cut_evenly
from shiyun.quatrain.constraints import opening_rhymes
from shiyun.quatrain.guide import Brief
from shiyun.quatrain.request import Request
from shiyun.text.characters import HAN, fold, han_only, has_foreign, normalise_prose
from shiyun.text.forms import LINE_WIDTH
from shiyun.text.metre import OPEN
from shiyun.text.rhyme_books import rhyme_book

# A text longer than this becomes several quatrains, each from about PART characters.
LONGEST_FOR_ONE, PART = 160, 80

_OPEN_MARKS = re.compile("[_?□○*]")
_KEPT_LINE = re.compile(f"[{HAN}{OPEN}]*")


@dataclass(frozen=True)
class Commission:
    request: Request
    briefs: list[Brief]  # one for each quatrain
    kept_as_typed: str


def commission(request: Request) -> Commission:
    text = normalise_prose(request.text)
    parts = [text] if len(text) <= LONGEST_FOR_ONE else cut_evenly(text, PART)
    book = rhyme_book(request.rhyme_book)
    if request.rhyme and not request.metre:
        raise UserError("A rhyme cannot be chosen with metre switched off.")
    group = book.level_group(request.rhyme) if request.rhyme else None
    kept, size = _kept(request, lines=4 * len(parts)), 4 * LINE_WIDTH[request.form]
    briefs = []
    for number, part in enumerate(parts):
        own = fold(kept[number * size : (number + 1) * size])
        try:
            rhymes = opening_rhymes(own, book, group) if request.metre else None
        except UserError as error:
            raise UserError(f"Quatrain {number + 1}: {error}" if parts[1:] else error) from None
        briefs.append(
            Brief(
                text=part,
                form=request.form,
                kept=own,
                book=request.rhyme_book,
                rhymes=rhymes,
                diction=request.diction,
                seed=request.seed,
                candidates=request.candidates,
            )
        )
    return Commission(request, briefs, kept)


def _kept(request: Request, lines: int) -> str:
    """All the characters of the lines, with OPEN for those still to write."""
    width = LINE_WIDTH[request.form]
    kept = [OPEN * width] * lines
    for number, typed in request.keep.items():
        line = "".join(typed.split()).rstrip(",.!;。，！；").replace("＿", OPEN).replace("？", "?")
        # A question mark after a whole line is its punctuation.
        line = _OPEN_MARKS.sub(OPEN, line[:width] if line[width:] == "?" else line)
        if not 1 <= number <= lines:
            raise UserError(f"keep: there is no line {number}. The lines are 1 to {lines}.")
        if len(line) > width or not _KEPT_LINE.fullmatch(line):
            raise UserError(
                f"keep: line {number} must be at most {width} Chinese characters, "
                f"with {OPEN} for one to write. It is {typed!r}."
            )
        kept[number - 1] = line.ljust(width, OPEN)
    heads = han_only(request.acrostic or "")
    if request.acrostic and (not 1 <= len(heads) <= lines or has_foreign(request.acrostic)):
        raise UserError(f"acrostic: give 1 to {lines} Chinese characters, one for each line.")
    for row, head in enumerate(heads):
        if fold(kept[row][0]) not in (OPEN, fold(head)):
            both = f"both {head} (acrostic) and {kept[row][0]} (keep)"
            raise UserError(f"Line {row + 1} cannot start with {both}.")
        kept[row] = head + kept[row][1:]
    return "".join(kept)
