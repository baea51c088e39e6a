"""What steers the search beside the model: metre, diction, and what the writer wants kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from shiyun.quatrain.constraints import ANY_LEVEL, ANYTHING, metre_of, sound
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.vocabulary import UNKNOWN_ID, Vocabulary
from shiyun.scoring.verse import MODERN_PARTICLES
from shiyun.text.characters import code_points, han_only
from shiyun.text.forms import LINE_WIDTH, Form
from shiyun.text.metre import OPEN, patterns
from shiyun.text.rhyme_books import BookName, rhyme_book

# All in nats. FORBIDDEN is finite so that a model with too few characters to keep a rule still
# finishes its poem, whose faults are then reported.
FORBIDDEN = 1000.0
ODD_PAIR = 1.5
REPEAT = 2.0
SAME_AS_EARLIER = 0.7
TASTE = 0.6


@dataclass(frozen=True)
class Brief:
    """One poem to search for. With only a text, the search is a plain beam search."""

    text: str
    kept: str = ""  # 20 or 28 characters, OPEN where the search is free
    book: BookName = "pingshui"
    rhymes: list[int] | None = None  # from `opening_rhymes`, or None for no metre
    diction: bool = False
    seed: int | None = None
    unlike: tuple[str, ...] = ()  # earlier candidates


@dataclass
class Lore:
    """What the guide knows of each column of a model's verse head."""

    vocabulary: Vocabulary
    memory: Memory
    _sounds: dict[BookName, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.characters = self.vocabulary.characters[self.vocabulary.verse_ids]
        self.code_points = code_points(self.characters)

    def columns(self, text: str) -> np.ndarray:
        """Column 0 is for the characters that the head lacks."""
        columns = self.vocabulary.ids(text) - UNKNOWN_ID
        return columns * ((columns > 0) & (columns < len(self.characters)))

    def sounds(self, book: BookName) -> np.ndarray:
        if book not in self._sounds:
            sounds = [sound(character, rhyme_book(book)) for character in self.characters]
            self._sounds[book] = np.array(sounds, dtype=np.int32)
        return self._sounds[book]


class Guide:
    """Arrays are [briefs, beams, ...]."""

    def __init__(
        self, lore: Lore, briefs: Sequence[Brief], form: Form, device: torch.device
    ) -> None:
        self._lore, self._width, self._device = lore, LINE_WIDTH[form], device
        self._metre, self._rows = metre_of(self._width), np.arange(len(briefs))[:, None]
        self._kept = [brief.kept or OPEN * 4 * self._width for brief in briefs]
        self._is_kept = np.array([[char != OPEN for char in kept] for kept in self._kept])
        self._kept_columns = np.stack([lore.columns(kept) for kept in self._kept])
        self._diction = np.array([brief.diction for brief in briefs])[:, None, None]
        self._metrical = np.array([brief.rhymes is not None for brief in briefs])[:, None]
        unmetred = [ANY_LEVEL] * len(patterns(self._width))
        self._rhymes = np.array([[brief.rhymes or unmetred] for brief in briefs], dtype=np.int32)
        self._sounds = np.stack([lore.sounds(brief.book) for brief in briefs])
        self._bias = torch.from_numpy(np.stack([self._taste(brief) for brief in briefs])).to(device)
        self._unlike = [[lore.columns(han_only(poem)) for poem in brief.unlike] for brief in briefs]

    def restrict(self, place: int, scores: Tensor) -> Tensor:
        """`scores` [briefs, beams, columns], lowered where a column may not stand at `place`."""
        scores = scores + self._bias[:, None]
        free = self._metrical & ~self._is_kept[:, place, None]
        allowed = np.where(free, self._metre.allowed(place, self._rhymes), ANYTHING)
        if (allowed != ANYTHING).any():
            unfit = (allowed[..., None] & self._sounds[:, None]) == 0
            scores.add_(torch.from_numpy(unfit).to(self._device), alpha=-FORBIDDEN)
        for row in np.flatnonzero(self._is_kept[:, place]):
            column = self._kept_columns[row, place]
            kept = scores[row, :, column] - self._bias[row, column]
            scores[row] = -torch.inf
            scores[row, :, column] = kept
        return scores

    def penalties(self, place: int, written: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What is held against each of `columns` [briefs, beams, choices], coming after `written`."""
        costs = np.zeros(columns.shape, dtype=np.float32)
        if self._diction.any():
            in_line = place % self._width > 0
            if in_line:
                points = self._lore.code_points
                costs += ODD_PAIR * ~self._lore.memory.knows_pairs(
                    points[written[..., -1:]], points[columns]
                )
            # Reduplication, as in 萧萧, is no repeat.
            earlier = written[..., : place - in_line]
            costs += REPEAT * (columns[..., None] == earlier[:, :, None]).any(-1)
            costs *= self._diction
        if place % self._width == self._width - 1:
            ends = slice(self._width - 1, None, self._width)
            used = (columns[..., None] == written[:, :, None, ends]).any(-1)
            used |= (columns[..., None] == self._kept_columns[:, None, None, ends]).any(-1)
            costs += FORBIDDEN * (
                used & (self._metrical & ~self._is_kept[:, place, None])[..., None]
            )
        return costs

    def detours(self, place: int, columns: np.ndarray) -> np.ndarray:
        """A cost on doing as earlier candidates did. It steers, and is no part of the score."""
        costs = np.zeros(columns.shape, dtype=np.float32)
        for row, poems in enumerate(self._unlike):
            for poem in poems:
                costs[row] += SAME_AS_EARLIER * (columns[row] == poem[place])
        return costs

    def follow(self, place: int, parents: np.ndarray, columns: np.ndarray) -> None:
        """Carry on from the beams `parents`, each extended by its column."""
        sounds = self._sounds[self._rows, columns]
        # Kept characters have been checked already, and may be outside the vocabulary.
        sounds[self._is_kept[:, place]] = ANYTHING
        self._rhymes = self._metre.after(place, self._rhymes[self._rows, parents], sounds)

    def spell(self, row: int, columns: np.ndarray) -> str:
        chosen = zip(self._kept[row], columns, strict=True)
        return "".join(
            self._lore.characters[column] if kept == OPEN else kept for kept, column in chosen
        )

    def _taste(self, brief: Brief) -> np.ndarray:
        """A liking for each character. A seed draws one, so that it gives a poem of its own."""
        bias = np.zeros(len(self._lore.characters), dtype=np.float32)
        if brief.seed is not None:
            bias += TASTE * np.random.default_rng(brief.seed).standard_normal(len(bias))
        if brief.diction:
            bias[self._lore.columns(MODERN_PARTICLES)] = -FORBIDDEN
        bias[0] = -100 * FORBIDDEN
        return bias
