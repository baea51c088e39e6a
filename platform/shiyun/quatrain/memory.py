"""What a model was trained on, in a form that can be asked but not read back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from shiyun.scoring.recital import among, hash_rows
from shiyun.text.characters import code_points
from shiyun.text.forms import lines_of


@dataclass(frozen=True)
class Memory:
    pairs: np.ndarray  # sorted codes of the adjacent characters in the training quatrains
    lines: np.ndarray  # sorted hashes of every line of verse trained on
    characters: np.ndarray  # sorted code points
    counts: np.ndarray  # [2, characters]: how often each is in the quatrains, and in the prose

    @classmethod
    def of(
        cls, quatrains: Sequence[str], other_verse: Sequence[str], prose: Sequence[str]
    ) -> Memory:
        lines = [line for poem in (*quatrains, *other_verse) for line in lines_of(poem)]
        counts = np.stack(
            [
                np.bincount(code_points("".join(texts)), minlength=0x110000)
                for texts in (quatrains, prose)
            ]
        )
        characters = np.flatnonzero(counts.sum(0))
        pairs, hashes = np.unique(_pairs_of(quatrains)), np.unique(_hashes(lines))
        return cls(pairs, hashes, characters, counts[:, characters].copy())

    @classmethod
    def load(cls, path: Path) -> Memory:
        return cls(**load_file(path))

    def save(self, path: Path) -> None:
        save_file(vars(self), path)

    def recalled(self, poem: str) -> list[str]:
        """The lines of a poem that are also lines of the training verse."""
        lines = lines_of(poem)
        found = among(self.lines, _hashes(lines))
        return [line for line, known in zip(lines, found, strict=True) if known]

    def knows_pairs(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether each two code points stand side by side in some training quatrain."""
        return among(self.pairs, _pair_codes(first, second))

    def verse_likeness(self, character: str) -> float:
        """How much commoner a character is in verse than in prose."""
        in_verse, in_prose = self.counts[:, self.characters == ord(character)].sum(1)
        return float((in_verse + 1) / (in_prose + 1))

    def odd_diction(self, poems: Sequence[str]) -> float:
        """The share of the poems' adjacent characters that are so in no training quatrain."""
        pairs = _pairs_of(poems)
        return 1 - float(among(self.pairs, pairs).mean()) if len(pairs) else 0.0


def _pair_codes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first.astype(np.int64) << 21 | second


def _pairs_of(poems: Sequence[str]) -> np.ndarray:
    points = code_points("\0".join(line for poem in poems for line in lines_of(poem)))
    return _pair_codes(points[:-1], points[1:])[(points[:-1] > 0) & (points[1:] > 0)]


def _hashes(lines: Sequence[str]) -> np.ndarray:
    return hash_rows(code_points("".join(line.ljust(7) for line in lines)).reshape(-1, 7))
