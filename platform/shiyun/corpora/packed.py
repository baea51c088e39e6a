"""A corpus in a form that the workers of one machine share."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np


class Packed(Sequence[str]):
    """Short texts in one array. Ray maps an array into each worker, where it would copy a list."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.array = np.array(texts, dtype=str)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, place: int | slice) -> Any:
        return self.array[place].tolist()

    def __iter__(self) -> Iterator[str]:
        return iter(self.array.tolist())


class Picked(Sequence[str]):
    """Some of the texts, in an order of their own, and not copied."""

    def __init__(self, texts: Sequence[str], rows: Sequence[int]) -> None:
        self._texts, self._rows = texts, np.array(rows, dtype=np.int32)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, place: Any) -> Any:
        return self._texts[self._rows[place]]


class Joined(Sequence[str]):
    """Two corpora as one, and not copied."""

    def __init__(self, first: Sequence[str], second: Sequence[str]) -> None:
        self._first, self._second = first, second

    def __len__(self) -> int:
        return len(self._first) + len(self._second)

    def __getitem__(self, place: Any) -> Any:
        beyond = place - len(self._first)
        return self._first[place] if beyond < 0 else self._second[beyond]

    def __iter__(self) -> Iterator[str]:
        return chain(self._first, self._second)
