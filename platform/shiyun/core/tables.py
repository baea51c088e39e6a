"""Tables for reports. The first row is the header, and cells are text, whatever they hold."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

Rows = Sequence[Sequence[str]]

_MARKUP = re.compile(r"[\\`*\[\]<>|&!]")
# A cell that starts so is a formula to a spreadsheet. An apostrophe makes it text.
_FORMULA = re.compile(r"\s*['=+\-@＝＋－＠]|[\t\r]")
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "–": "--",
}


def figure(value: float | None) -> str:
    """About three digits, or a dash where there is no value."""
    if value is None:
        return "–"
    return f"{value:.{1 if abs(value) >= 10 or not value else 2 if abs(value) >= 0.1 else 3}f}"


def markdown_table(rows: Rows) -> str:
    header, *body = ([as_markdown_text(cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body])


def as_markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def latex_table(rows: Rows) -> str:
    """It needs the booktabs package."""
    escaped = str.maketrans(_LATEX)
    # The empty group stops a row that opens with [ from being taken for an argument.
    header, *body = ("{}" + " & ".join(c.translate(escaped) for c in row) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    lines = [opening, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def write_csv(file: Path, rows: Iterable[Iterable[object]]) -> None:
    """With a byte order mark, without which Excel misreads Chinese."""
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows(map(_as_cell, row) for row in rows)


def publish_table(rows: Rows, folder: Path, name: str) -> str:
    """Write it as CSV and as LaTeX, and give it as Markdown."""
    write_csv(folder / f"{name}.csv", rows)
    (folder / f"{name}.tex").write_text(latex_table(rows), encoding="utf-8")
    return markdown_table(rows)


def _as_cell(value: object) -> str:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else str(value)
