"""Tables for reports."""

import re
from collections.abc import Sequence

_MARKUP = re.compile(r"[\\`*\[\]<>|&!]")


def figure(value: float | None) -> str:
    """About three digits, or a dash where there is no value."""
    if value is None:
        return "–"
    return f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 0.1 else 3}f}"


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header. Cells are text, whatever they hold."""
    header, *body = ([as_markdown_text(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def as_markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
