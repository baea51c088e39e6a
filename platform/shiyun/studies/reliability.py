"""Whether ratings can be relied on. Where a figure is undefined, a sentence says why."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import FactorAnalysis
from sklearn.exceptions import ConvergenceWarning


@dataclass(frozen=True)
class Reliability:
    cases: int
    items: int
    alpha: float | None = None
    omega: float | None = None
    note: str | None = None


def reliability(table: np.ndarray) -> Reliability:
    """Cronbach's α and McDonald's ω of [cases, items]. A case with a missing value is left out."""
    whole = table[~np.isnan(table).any(1)]
    cases, items = whole.shape
    notes = [f"{len(table) - cases} cases lack an answer, and are left out."] * (cases < len(table))
    alpha = omega = None
    if items < 2 or cases < 2:
        notes.append("α and ω need two or more items, and two or more whole cases.")
    elif np.ptp(whole.sum(1)) < 1e-12:
        notes.append("Every case has the same total, so α and ω are undefined.")
    else:
        alpha = float(items / (items - 1) * (1 - whole.var(0).sum() / whole.sum(1).var()))
        varying = whole[:, np.ptp(whole, 0) > 0]
        if min(varying.shape) < 3:
            notes.append("ω needs three or more items that vary, and three or more cases.")
        else:
            omega = _omega(varying)
    return Reliability(cases, items, alpha, omega, " ".join(notes) or None)


def agreement(counts: np.ndarray, distances: np.ndarray) -> float | None:
    """Krippendorff's α. `counts` is [units, values]: how many raters gave each unit each value."""
    counts = counts[counts.sum(1) > 1]
    totals = counts.sum(0)
    by_chance = totals @ distances @ totals
    if not by_chance:
        return None
    observed = ((counts @ distances * counts).sum(1) / (counts.sum(1) - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / by_chance)


def _omega(table: np.ndarray) -> float:
    """From one factor, fitted by maximum likelihood."""
    # It creeps towards the limit where one item has no noise, and ω has settled long before.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        factor = FactorAnalysis(1, tol=1e-8, max_iter=2000, svd_method="lapack").fit(table)
    common = factor.components_.sum() ** 2
    return float(common / (common + factor.noise_variance_.sum()))
