"""How far two sets of poems share their commonest images (the style paper, section 5.2)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from shiyun.text.images import Lexicon

TOPS = (10, 20, 30, 40, 50)
_DRAWS = 200


@dataclass(frozen=True)
class Curve:
    """Coincidence in percent at each of TOPS, with 95% intervals."""

    poems: int
    coincidence: dict[int, float]
    intervals: dict[int, tuple[float, float]]

    @classmethod
    def of(cls, poems: int, values: np.ndarray, low: np.ndarray, high: np.ndarray) -> Curve:
        rows = dict(
            zip(TOPS, np.clip([values, low, high], 0, 100).T.round(1).tolist(), strict=True)
        )
        intervals = {top: (row[1], row[2]) for top, row in rows.items()}
        return cls(poems, {top: row[0] for top, row in rows.items()}, intervals)


def image_counts(poems: Sequence[str], lexicon: Lexicon) -> csr_array:
    """[poems, the lexicon's images]."""
    column = {image: number for number, image in enumerate(lexicon.images)}
    cells = [
        (row, column[each]) for row, poem in enumerate(poems) for each in lexicon.images_in(poem)
    ]
    places = tuple(np.array(cells, dtype=int).reshape(-1, 2).T)
    return csr_array((np.ones(len(cells)), places), shape=(len(poems), len(column)))


def commonest(counts: csr_array, lexicon: Lexicon) -> dict[str, int]:
    totals = counts.sum(0)
    order = np.argsort(-totals, kind="stable")[: TOPS[-1]]
    return {lexicon.images[each]: int(totals[each]) for each in order if totals[each]}


def coincidence(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The percentage of the top images by `theirs` counts that are also top by `ours`."""
    places = _places(theirs)
    return 100 * np.minimum(_places(ours), places).sum(1) / places.sum(1).clip(min=1)


def against(poems: csr_array, reference: csr_array, size: int | None = None) -> Curve:
    """The mean over each `size` poems in turn. Its interval is from resampling the poems."""
    count, target, random = poems.shape[0], reference.sum(0), np.random.default_rng(0)
    size = min(size or count, count)
    groups = [poems[start : start + size] for start in range(0, count - size + 1, size)]
    mean = np.mean([coincidence(group.sum(0), target) for group in groups], 0)
    resamples = (random.multinomial(size, np.full(count, 1 / count)) for _ in range(_DRAWS))
    # Resampled poems repeat, which lowers the coincidence, so only their spread is used.
    spread = np.std([coincidence(weights @ poems, target) for weights in resamples], 0)
    margin = 1.96 * spread / len(groups) ** 0.5
    return Curve.of(size, mean, mean - margin, mean + margin)


def drawn(pool: csr_array, size: int, reference: csr_array | None = None) -> Curve:
    """What `size` poems of a pool reach, against a reference or else the rest of the pool.

    The interval holds 95% of such draws.
    """
    count, random = pool.shape[0], np.random.default_rng(0)
    size = min(size, count // 2 if reference is None else count)
    totals = [pool[random.choice(count, size, replace=False)].sum(0) for _ in range(_DRAWS)]
    whole = (pool if reference is None else reference).sum(0)
    values = [coincidence(each, whole - each if reference is None else whole) for each in totals]
    return Curve.of(size, np.mean(values, 0), *np.percentile(values, [2.5, 97.5], 0))


def curve_rows(curves: Mapping[str, Curve]) -> list[list[str]]:
    """A table, header first."""
    rows = [["", "poems", *(f"top {top}" for top in TOPS)]]
    for name, curve in curves.items():
        cells = ((curve.coincidence[top], *curve.intervals[top]) for top in TOPS)
        rows.append([name, str(curve.poems), *("{:.1f} ({:.0f}–{:.0f})".format(*c) for c in cells)])
    return rows


def _places(counts: np.ndarray) -> np.ndarray:
    """[TOPS, images]: 1 for an image in the top. Those tied for the last places share them."""
    tops = np.array(TOPS)[:, None]
    last = np.sort(counts)[::-1][tops.clip(max=len(counts)) - 1]
    above, tied = counts > last, (counts == last) & (counts > 0)
    left = tops - above.sum(1, keepdims=True)
    return np.asarray(above + tied * (left / tied.sum(1, keepdims=True).clip(min=1)).clip(max=1))
