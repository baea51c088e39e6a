"""Phrase-segmentation padding (paper, section 3.2.1): each phrase is padded to twice its length."""

from typing import Literal

from shiyun.text.forms import LINE_ENDS, lines_of

Schema = Literal["none", "2-2-3", "2-3-2", "3-2-2"]

PAD = "·"

# A five-character line is a seven-character one without its first phrase of two.
_PHRASES: dict[tuple[Schema, int], tuple[int, ...]] = {
    ("2-2-3", 7): (2, 2, 3),
    ("2-3-2", 7): (2, 3, 2),
    ("3-2-2", 7): (3, 2, 2),
    ("2-2-3", 5): (2, 3),
    ("2-3-2", 5): (3, 2),
    ("3-2-2", 5): (3, 2),
}


def pad(poem: str, schema: Schema) -> str:
    """Under 2-2-3, the line ABCDEFG becomes AB··CD··EFG···."""
    if schema == "none":
        return poem
    padded = ""
    for line, mark in zip(lines_of(poem), LINE_ENDS, strict=True):
        start = 0
        for length in _PHRASES[schema, len(line)]:
            padded += line[start : start + length] + PAD * length
            start += length
        padded += mark
    return padded
