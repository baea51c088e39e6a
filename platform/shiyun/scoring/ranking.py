"""Ranking models that were scored on the same examples, with paired bootstrap intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

RESAMPLES = 1000

Interval = tuple[float, float]
Verdict = Literal["best", "tie", "worse"]
# For each training seed, a row for each example. A score is a function of the column sums.
Statistics = Sequence[Sequence[Sequence[float]]]
Score = Callable[[Sequence[float]], float]


@dataclass(frozen=True)
class Estimate:
    value: float
    resampled: np.ndarray

    @property
    def interval(self) -> Interval:
        return interval(self.resampled)

    @property
    def spans_zero(self) -> bool:
        return self.interval[0] <= 0 <= self.interval[1]

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def __format__(self, digits: str) -> str:
        low, high = self.interval
        return f"{self.value:{digits}} ({low:{digits}} to {high:{digits}})"


@dataclass(frozen=True)
class Standing:
    label: str
    score: float
    interval: Interval
    # This score minus the best one. Both intervals are 95%.
    gap_interval: Interval
    verdict: Verdict


def estimate(statistics: Statistics, score: Score) -> Estimate:
    """Resamples seeds and examples. The draws are always the same, so differences are paired."""
    tables, random = np.asarray(statistics, dtype=float), np.random.default_rng(0)
    examples, seeds = (redrawn(tables.shape[axis], random) for axis in (1, 0))
    sums = np.einsum("rs,src->rc", seeds, examples @ tables)
    return Estimate(score(tables.sum((0, 1)).tolist()), np.array([*map(score, sums.tolist())]))


def mean_estimate(values: Sequence[Sequence[float]]) -> Estimate:
    """Of a value for each seed and example."""
    return estimate([[(value, 1) for value in seed] for seed in values], mean_of_sums)


def mean_of_sums(sums: Sequence[float]) -> float:
    total, count = sums
    return total / count


def rank(statistics: Mapping[str, Statistics], score: Score) -> list[Standing]:
    """Best first."""
    estimates = {label: estimate(each, score) for label, each in statistics.items()}
    order = sorted(estimates, key=lambda label: -estimates[label].value)
    standings = []
    for label in order:
        own, gap = estimates[label], estimates[label] - estimates[order[0]]
        verdict: Verdict = "best" if label == order[0] else "tie" if gap.spans_zero else "worse"
        standings.append(Standing(label, own.value, own.interval, gap.interval, verdict))
    return standings


def redrawn(count: int, random: np.random.Generator) -> np.ndarray:
    """[RESAMPLES, count]: how often each of `count` things comes up in each resample."""
    return random.multinomial(count, np.full(count, 1 / count), RESAMPLES)


def interval(values: np.ndarray) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
