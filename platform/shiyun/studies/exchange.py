"""Answers as a spreadsheet, out and in, and as preference pairs."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np

from shiyun.core.errors import UserError
from shiyun.core.tables import write_csv
from shiyun.corpora.records import Record, read_cells, read_records
from shiyun.studies.designs import HUMAN, Answer, Design, Entry, Vote
from shiyun.studies.store import Study

_MISSING = ("", "na", "n/a", "nan")
# Headers of columns that name the cases, and are no items.
_LABEL_COLUMNS = ("", "id", "no", "case", "name", "rater", "poem", "编号", "序号", "姓名", "评分人")
_YES, _NO = ("1", "true", "yes", "是"), ("", "0", "false", "no", "否")


def write_answers(study: Study, file: Path) -> None:
    aspects = [aspect.name for aspect in study.design.aspects]
    asked = aspects or ["system_b", "poem_b", "choice", "knew"]
    rows: list[list[object]] = [["rater", "group", *Entry._fields, *asked, "comment"]]
    for rater, group, a, b, answer in study.votes:
        given = [b.system, b.poem, answer.choice, int(answer.knew)] if b else []
        given += [answer.ratings.get(name, "") for name in aspects]
        rows.append([rater, group, *a, *given, answer.comment])
    write_csv(file, rows)


def read_answers(file: Path, design: Design) -> list[tuple[str, Vote]]:
    """Each vote, with its place in the file. The columns are those that are written."""
    fields = ["rater", "system", "poem", *(["system_b", "poem_b", "choice"] * bool(design.choices))]
    votes = []
    for record in read_records(file, fields):
        try:
            if missing := [name for name in fields if not record.text(name)]:
                raise UserError(f"{missing[0]}: is empty.")
            votes.append((record.place, _vote(record, design)))
        except UserError as error:
            raise UserError(f"{record.place}: {error}") from None
    if not votes:
        raise UserError(f"{file} holds no answer.")
    return votes


def preference_lines(study: Study) -> list[str]:
    """JSON Lines with TRL's fields: each vote but a tie, or each two poems rated differently."""
    source = f"study:{study.name}"
    rows = (
        {
            "prompt": a.prompt,
            "theme": a.theme,
            "chosen": a.poem,
            "rejected": b.poem,
            "source": source,
        }
        for a, b in _preferred(study)
    )
    return [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]


def read_cases(file: Path) -> np.ndarray:
    """A table of cases by items, under any title and header. An empty cell is a missing answer."""
    rows = read_cells(file)
    labels: set[int] = set()
    while rows and _is_heading(rows[0][1]):
        names = [name.strip().lower() for name in rows.pop(0)[1]]
        labels = {column for column, name in enumerate(names) if name in _LABEL_COLUMNS}
    if not rows:
        raise UserError(f"{file} holds no numbers. Give a case a row, and an item a column.")
    table = np.full((len(rows), max(len(row) for _, row in rows)), np.nan)
    for cells, (place, row) in zip(table, rows, strict=True):
        for column in set(range(len(row))) - labels:
            if (number := _number(row[column])) is None:
                raise UserError(f"{place}: {row[column]!r} is not a number.")
            cells[column] = number
    return table[:, ~np.isnan(table).all(0)]


def _is_heading(row: list[str]) -> bool:
    """Not a row of answers with a slip in it."""
    filled = [cell.strip().lower() for cell in row if cell.strip()]
    return filled[0] in _LABEL_COLUMNS or all(_number(cell) is None for cell in filled)


def _number(cell: str) -> float | None:
    if cell.strip().lower() in _MISSING:
        return math.nan
    with suppress(ValueError):
        return number if math.isfinite(number := float(cell)) else None
    return None


def _vote(record: Record, design: Design) -> Vote:
    def text(name: str) -> str:
        return record.text(name).removeprefix("'")

    ratings = {}
    for aspect in design.aspects:
        cell = text(aspect.name) or text(aspect.title.zh) or text(aspect.title.en.lower())
        if cell.lower() not in _MISSING:
            if _number(cell) not in range(1, 6):
                raise UserError(f"{aspect.name}: {cell!r} is not a whole number from 1 to 5.")
            ratings[aspect.name] = int(float(cell))
    if design.aspects and not ratings:
        raise UserError(f"It rates none of {', '.join(each.name for each in design.aspects)}.")
    if text("knew").lower() not in _YES + _NO:
        raise UserError("knew: must be 1 or 0.")
    answer = Answer.of(
        choice=text("choice").lower() or None,
        knew=text("knew").lower() in _YES,
        ratings=ratings,
        comment=text("comment"),
    )
    answer.check(design, whole=False)
    a = Entry(*map(text, Entry._fields))
    b = a._replace(system=text("system_b"), poem=text("poem_b")) if design.choices else None
    if b and design.name == "turing" and [a.system, b.system].count(HUMAN) != 1:
        raise UserError(f"One of system and system_b must be {HUMAN}.")
    return Vote(text("rater"), text("group"), a, b, answer)


def _preferred(study: Study) -> Iterator[tuple[Entry, Entry]]:
    """Taking a poem for a person's is not preferring it, so the turing design gives none."""
    rated = defaultdict(list)
    for rater, _, a, b, answer in study.votes:
        if b and study.design.name == "pairwise" and answer.choice != "tie":
            yield (a, b) if answer.choice == "a" else (b, a)
        elif not b and len(answer.ratings) == len(study.design.aspects):
            rated[rater, a.prompt, a.theme].append((sum(answer.ratings.values()), a))
    for poems in rated.values():
        for (high, better), (low, worse) in combinations(sorted(poems, reverse=True), 2):
            if high > low:
                yield better, worse
