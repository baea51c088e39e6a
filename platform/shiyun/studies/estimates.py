"""Means and strengths. Their intervals resample both the raters and the poems."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import choix
import numpy as np
from scipy.sparse import csr_array

from shiyun.scoring.ranking import RESAMPLES, Interval, interval, redrawn

# As if each two systems had also tied this many times, so that an unbeaten one stays finite.
_PRIOR_TIES = 0.5


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval | None  # none, from a single answer
    answers: int

    def __str__(self) -> str:
        spread = " ({:.2f} to {:.2f})".format(*self.interval) if self.interval else ""
        return f"{self.value:.2f}{spread}"


class Resampler:
    def __init__(self, raters: Sequence[Hashable], items: Sequence[Hashable]) -> None:
        self._places, random = (numbered(raters), numbered(items)), np.random.default_rng(0)
        sizes = (int(each.max()) + 1 for each in self._places)
        self._weights = [redrawn(size, random) for size in sizes]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum of a value of each answer, in each resample."""
        by_rater, by_item = self._weights
        return np.asarray(
            (by_rater @ csr_array((values.astype(float), self._places)) * by_item).sum(1)
        )

    def mean(self, values: np.ndarray) -> Estimate | None:
        """Of the values that are not NaN."""
        given = ~np.isnan(values)
        if not given.any():
            return None
        totals, counts = self.sums(np.nan_to_num(values)), self.sums(given)
        spread = interval(totals[counts > 0] / counts[counts > 0]) if given.sum() > 1 else None
        return Estimate(float(values[given].mean()), spread, int(given.sum()))

    def strengths(self, a: np.ndarray, b: np.ndarray, a_won: np.ndarray) -> list[Estimate]:
        """Bradley-Terry log-strengths of the systems numbered in `a` and `b`. A tie is 0.5."""
        size = max(a.max(), b.max()) + 1
        wins = np.zeros((1 + RESAMPLES, size, size))
        for one, other in np.argwhere(1 - np.eye(size)):
            won = a_won * (a == one) * (b == other) + (1 - a_won) * (b == one) * (a == other)
            wins[:, one, other] = np.array([won.sum(), *self.sums(won)]) + _PRIOR_TIES / 2
        fitted, *resampled = (choix.ilsr_pairwise_dense(each, max_iter=1000) for each in wins)
        counts = [int((((a == n) | (b == n)) & (a != b)).sum()) for n in range(size)]
        return [
            Estimate(float(value), interval(column) if count > 1 else None, count)
            for value, column, count in zip(fitted, np.array(resampled).T, counts, strict=True)
        ]


def numbered(things: Sequence[Hashable]) -> np.ndarray:
    """Each thing's number, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(thing, len(numbers)) for thing in things])
