"""What a study's answers show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import binomtest, ttest_1samp

from shiyun.core.tables import figure
from shiyun.studies.designs import HUMAN, Vote
from shiyun.studies.estimates import Estimate, Resampler, numbered
from shiyun.studies.reliability import agreement, reliability
from shiyun.studies.store import Study

Cell = Estimate | float | int | None

_SCALE = np.arange(1, 6)


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, dict[str, Cell]]
    notes: list[str] = field(default_factory=list)

    def cells(self) -> list[list[str]]:
        """Header first."""
        columns = list(next(iter(self.rows.values())))
        rows = ([name, *map(_shown, row.values())] for name, row in self.rows.items())
        return [["", *columns], *rows]


def analyse(study: Study) -> dict[str, Table]:
    """The table `systems` has the main result for each system, in every design."""
    if not study.votes:
        return {}
    if study.design.aspects:
        return _ratings(study.votes, [aspect.name for aspect in study.design.aspects])
    return _preferences(study.votes) if study.design.name == "pairwise" else _guesses(study.votes)


def _ratings(votes: Sequence[Vote], aspects: list[str]) -> dict[str, Table]:
    raters, poems = numbered([vote.rater for vote in votes]), numbered([vote.a for vote in votes])
    resampler = Resampler(raters.tolist(), poems.tolist())
    ratings = np.array(
        [[vote.answer.ratings.get(name, np.nan) for name in aspects] for vote in votes]
    )
    columns = dict(zip(aspects, ratings.T, strict=True)) | {"total": ratings.sum(1)}

    def means(label: Callable[[Vote], str]) -> dict[str, dict[str, Cell]]:
        labels = np.array(list(map(label, votes)))
        return {
            str(row): {
                n: resampler.mean(np.where(labels == row, v, np.nan)) for n, v in columns.items()
            }
            for row in np.unique(labels)
        }

    systems = means(lambda vote: vote.a.system)
    tables = {"systems": Table("Mean ratings", systems)}
    if HUMAN in systems and len(systems) > 1:
        shares: dict[str, dict[str, Cell]] = {
            system: {name: _percent(cell, systems[HUMAN][name]) for name, cell in row.items()}
            for system, row in systems.items()
            if system != HUMAN
        }
        tables["share_of_human"] = Table("As a share of the human score, %", shares)
    if any(vote.group for vote in votes):
        by_group = means(lambda vote: f"{vote.a.system} / {vote.group or 'no group'}")
        tables["groups"] = Table("By group of raters", by_group)
    if any(vote.a.form for vote in votes):
        by_form = means(lambda vote: f"{vote.a.system} / {vote.a.form or 'no form'}")
        tables["forms"] = Table("By form of literature", by_form)
    return tables | {"reliability": _reliability(aspects, ratings, raters, poems)}


def _reliability(
    aspects: list[str], ratings: np.ndarray, raters: np.ndarray, poems: np.ndarray
) -> Table:
    rows: dict[str, dict[str, Cell]] = {}
    notes = [
        "For α and ω, the cases are the poems and the items are the raters who rated half of them "
        "or more. Agreement is Krippendorff's α on an interval scale, over all the answers."
    ]
    for aspect, values in zip(aspects, ratings.T, strict=True):
        table = np.full((poems.max() + 1, raters.max() + 1), np.nan)
        table[poems, raters] = values
        found = reliability(table[:, np.isnan(table).mean(0) <= 0.5])
        agreed = agreement((table[..., None] == _SCALE).sum(1), (_SCALE - _SCALE[:, None]) ** 2)
        rows[aspect] = {name: getattr(found, name) for name in ("alpha", "omega", "cases", "items")}
        rows[aspect]["agreement"] = agreed
        notes += filter(None, [found.note, _NO_AGREEMENT * (agreed is None)])
    return Table("Reliability", rows, list(dict.fromkeys(notes)))


def _preferences(votes: Sequence[Vote]) -> dict[str, Table]:
    names, sides = np.unique(
        [[v.a.system, (v.b or v.a).system] for v in votes], return_inverse=True
    )
    a, b = sides.T
    a_won = np.array([{"a": 1, "b": 0}.get(str(vote.answer.choice), 0.5) for vote in votes])
    if len(names) < 2:
        row: dict[str, Cell] = {"votes": len(votes), "ties": int((a_won == 0.5).sum())}
        note = "All the poems are by one system, so there are no strengths to compare."
        return {"systems": Table("Votes", {str(names[0]): row}, [note])} | _choices_agree(votes)
    resampler = _pair_resampler(votes)
    rows: dict[str, dict[str, Cell]] = {}
    for number, strength in enumerate(resampler.strengths(a, b, a_won)):
        won = np.select([a == b, a == number, b == number], [np.nan, a_won, 1 - a_won], np.nan)
        rows[str(names[number])] = {
            "strength": strength,
            "win_rate": resampler.mean(won),
            "ties": int((won == 0.5).sum()),
            "votes": strength.answers,
        }
    note = "Strength is Bradley-Terry's, in log-odds about a mean of 0. A tie is half a win."
    return {"systems": Table("Preferences", rows, [note])} | _choices_agree(votes)


def _guesses(votes: Sequence[Vote]) -> dict[str, Table]:
    machines = np.array([(v.a if v.a.system != HUMAN else v.b or v.a).system for v in votes])
    right = np.array(
        [(v.a.system == HUMAN) == (v.answer.choice == "a") for v in votes], dtype=float
    )
    knew, raters = np.array([v.answer.knew for v in votes]), numbered([v.rater for v in votes])
    resampler = _pair_resampler(votes)
    rows: dict[str, dict[str, Cell]] = {}
    for machine in np.unique(machines):
        counted = (machines == machine) & ~knew
        each = [right[counted & (raters == n)].mean() for n in np.unique(raters[counted])]
        found, asked = int(right[counted].sum()), int(counted.sum())
        rows[str(machine)] = {
            "accuracy": resampler.mean(np.where(counted, right, np.nan)),
            **{f.__name__: float(f(each)) if each else None for f in (np.min, np.mean, np.max)},
            "p_raters": float(ttest_1samp(each, 0.5).pvalue) if len(set(each)) > 1 else None,
            "p_answers": float(binomtest(found, asked).pvalue) if asked else None,
            "known": int(((machines == machine) & knew).sum()),
        }
    notes = [
        "How often the poet was found. Chance is 0.5, and answers on `known` poems are left out. "
        "`min`, `mean` and `max` are over the raters.",
        "`p_raters` is a t-test of the raters' accuracies against chance, which needs two that "
        "differ. `p_answers` is a binomial test, which takes every answer as independent.",
    ]
    return {"systems": Table("Human or machine", rows, notes)} | _choices_agree(votes)


_NO_AGREEMENT = "Agreement needs two raters of the same item, and answers that are not all alike."


def _pair_resampler(votes: Sequence[Vote]) -> Resampler:
    return Resampler([vote.rater for vote in votes], [frozenset(vote[2:4]) for vote in votes])


def _choices_agree(votes: Sequence[Vote]) -> dict[str, Table]:
    pairs = numbered([frozenset(vote[2:4]) for vote in votes])
    # Sides differ between raters, so a choice is of the lesser poem, the greater, or neither.
    picks = [
        2 if v.answer.choice == "tie" else int((v.answer.choice == "a") == (v.a < (v.b or v.a)))
        for v in votes
    ]
    counts = np.zeros((pairs.max() + 1, 3))
    np.add.at(counts.reshape(-1), pairs * 3 + picks, 1)
    agreed = agreement(counts, 1 - np.eye(3))
    note = _NO_AGREEMENT if agreed is None else "Agreement is Krippendorff's α, on a nominal scale."
    return {"reliability": Table("Reliability", {"choice": {"agreement": agreed}}, [note])}


def _percent(part: Cell, whole: Cell) -> float | None:
    known = isinstance(part, Estimate) and isinstance(whole, Estimate)
    return 100 * part.value / whole.value if known else None  # type: ignore[union-attr]


def _shown(cell: Cell) -> str:
    return str(cell) if isinstance(cell, Estimate | int) else figure(cell)
