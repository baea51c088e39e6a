"""Ranking models that were scored on the same examples, with paired bootstrap intervals."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

RESAMPLES = 1000

Interval = tuple[float, float]
Verdict = Literal["best", "tie", "worse"]


@dataclass(frozen=True)
class Standing:
    label: str
    score: float
    interval: Interval
    # This score minus the best one. Both intervals are 95%.
    gap_interval: Interval
    verdict: Verdict


def rank(
    statistics: Mapping[str, Sequence[Sequence[float]]], score: Callable[[Sequence[float]], float]
) -> list[Standing]:
    """Best first. Every model is resampled on the same draws of the examples."""
    tables = {label: np.asarray(rows) for label, rows in statistics.items()}
    count = len(next(iter(tables.values())))
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    scores = {label: score(table.sum(0).tolist()) for label, table in tables.items()}
    resampled = {
        label: np.array([score(sums) for sums in (draws @ table).tolist()])
        for label, table in tables.items()
    }
    order = sorted(scores, key=scores.__getitem__, reverse=True)
    standings = []
    for label in order:
        gap = interval(resampled[label] - resampled[order[0]])
        verdict: Verdict = "best" if label == order[0] else "worse" if gap[1] < 0 else "tie"
        standings.append(Standing(label, scores[label], interval(resampled[label]), gap, verdict))
    return standings


def mean_difference(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, Interval]:
    """Of two scores for each example."""
    gaps = np.subtract(ours, theirs)
    resampled = np.random.default_rng(0).choice(gaps, (RESAMPLES, len(gaps))).mean(1)
    return float(gaps.mean()), interval(resampled)


def interval(values: np.ndarray) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
