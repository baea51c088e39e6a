"""Telling whether a text recites a corpus, from hashes that do not give the corpus away."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from shiyun.text.characters import code_points, han_only

RUN = 12
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Runs:
    """Every run of RUN Han characters in some texts, whatever punctuation lies between them."""

    hashes: np.ndarray

    @classmethod
    def of(cls, texts: Iterable[str]) -> Runs:
        return cls(np.unique(np.concatenate([_runs(""), *map(_runs, texts)])))

    def __or__(self, other: Runs) -> Runs:
        return Runs(np.union1d(self.hashes, other.hashes))

    def found_in(self, text: str) -> bool:
        return bool(len(self.hashes) and among(self.hashes, _runs(text)).any())


def hash_rows(rows: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(rows), dtype=np.uint64)
    for column in rows.T:
        hashes = (hashes + column) * _MULTIPLIER
    return hashes


def among(sorted_values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    places = sorted_values.searchsorted(wanted).clip(max=len(sorted_values) - 1)
    return np.asarray(sorted_values[places] == wanted)


def _runs(text: str) -> np.ndarray:
    points = code_points(han_only(text))
    starts = np.arange(len(points) - RUN + 1)
    return hash_rows(points[starts[:, None] + np.arange(RUN)])
