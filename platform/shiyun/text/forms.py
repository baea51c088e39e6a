"""The two forms of quatrain. A poem is kept as one string of four punctuated lines."""

import re
from typing import Literal

from shiyun.text.characters import HAN

Form = Literal["qijue", "wujue"]

LINE_WIDTH: dict[Form, int] = {"qijue": 7, "wujue": 5}
LINE_ENDS = "，。，。"

_FORM_OF_WIDTHS: dict[tuple[int, ...], Form] = {
    (width,) * 4: form for form, width in LINE_WIDTH.items()
}
_LINE = re.compile(f"[{HAN}]+")


def lines_of(poem: str) -> list[str]:
    return _LINE.findall(poem)


def form_of(poem: str) -> Form | None:
    """The form of a poem, or None if it is not four lines of five or of seven."""
    return _FORM_OF_WIDTHS.get(tuple(map(len, lines_of(poem))))


def punctuate(characters: str) -> str:
    """Set 20 or 28 characters as a poem."""
    width = len(characters) // 4
    return "".join(
        characters[line * width : (line + 1) * width] + mark for line, mark in enumerate(LINE_ENDS)
    )
