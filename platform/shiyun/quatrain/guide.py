"""What steers the search beside the model: metre, diction, and what the writer wants kept."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from shiyun.quatrain.constraints import ANY_LEVEL, ANYTHING, metre_of, sound
from shiyun.quatrain.layout import VerseLayout
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.vocabulary import UNKNOWN_ID, Vocabulary
from shiyun.scoring.verse import MODERN_PARTICLES
from shiyun.text.characters import code_points, han_only
from shiyun.text.forms import Form
from shiyun.text.metre import OPEN, patterns
from shiyun.text.rhyme_books import BookName, rhyme_book

# All in nats. FORBIDDEN is finite so that a model with too few characters to keep a rule still
# finishes its poem, whose faults are then reported.
FORBIDDEN = 1000.0
TWIN = 100.0
ODD_PAIR = 1.5
REPEAT, REPEATED_PAIR = 1.0, 3.0
SAME_AS_EARLIER = 0.7
TASTE = 0.6

_HASH_WEIGHTS = np.random.default_rng(0).integers(1 << 62, size=32)


@dataclass(frozen=True)
class Brief:
    """One poem to search for. With only a text, the search is a plain beam search."""

    text: str
    form: Form = "qijue"
    kept: str = ""  # 20 or 28 characters, OPEN where the search is free
    book: BookName = "pingshui"
    rhymes: list[int] | None = None  # from `opening_rhymes`, or None for no metre
    diction: bool = False
    seed: int | None = None
    candidates: int = 1
    unlike: Sequence[str] = ()  # the candidates found so far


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

    def sounds(self, name: BookName) -> np.ndarray:
        if name not in self._sounds:
            book = rhyme_book(name)
            sounds = [sound(book.usual_groups(character), book) for character in self.characters]
            self._sounds[name] = np.array(sounds, dtype=np.int32)
        return self._sounds[name]


class Guide:
    """Arrays are [briefs, beams, ...], and run in the order that the model writes in."""

    def __init__(
        self, lore: Lore, briefs: Sequence[Brief], layout: VerseLayout, device: torch.device
    ) -> None:
        self._lore, self._layout, self._device = lore, layout, device
        self._rows, order = np.arange(len(briefs))[:, None], layout.order
        self._metre = metre_of(layout.width)
        self._line_ends = np.array(order) % layout.width == layout.width - 1
        self._kept = [brief.kept or OPEN * layout.length for brief in briefs]
        self._is_kept = np.array([[char != OPEN for char in kept] for kept in self._kept])[:, order]
        self._kept_columns = np.stack([lore.columns(kept)[order] for kept in self._kept])
        self._diction = np.array([[brief.diction] for brief in briefs])
        self._metrical = np.array([[brief.rhymes is not None] for brief in briefs])
        self._sounds = np.stack([lore.sounds(brief.book) for brief in briefs])
        self._bias = torch.from_numpy(np.stack([self._taste(brief) for brief in briefs])).to(device)
        self._unlike = [
            [lore.columns(han_only(poem))[order] for poem in brief.unlike] for brief in briefs
        ]
        unmetred = [ANY_LEVEL] * len(patterns(layout.width))
        # Each beam's state in the metre. The search keeps it up to date.
        self.rhymes = np.array([[brief.rhymes or unmetred] for brief in briefs], dtype=np.int32)

    def restrict(self, step: int, scores: Tensor) -> Tensor:
        """`scores` [briefs, beams, columns], lowered where a column may not come next."""
        scores = scores + self._bias[:, None]
        allowed = self._metre.allowed(self._layout.order[step], self.rhymes)
        allowed = np.where(self._bound(step), allowed, ANYTHING)
        if (allowed != ANYTHING).any():
            unfit = (allowed[..., None] & self._sounds[:, None]) == 0
            scores.add_(torch.from_numpy(unfit).to(self._device), alpha=-FORBIDDEN)
        for row in np.flatnonzero(self._is_kept[:, step]):
            column = self._kept_columns[row, step]
            kept = scores[row, :, column] - self._bias[row, column]
            scores[row] = -torch.inf
            scores[row, :, column] = kept
        return scores

    def penalties(self, step: int, written: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """What is held against each of `columns` [briefs, beams, choices] coming next."""
        costs = np.zeros(columns.shape, dtype=np.float32)
        in_line = step % self._layout.width > 0
        if self._diction.any():
            if in_line:
                pair = [self._lore.code_points[each] for each in (written[..., -1:], columns)]
                first, second = pair[::-1] if self._layout.backwards else pair
                costs += ODD_PAIR * ~self._lore.memory.knows_pairs(first, second)
                followers = np.where(written[..., :-1] == written[..., -1:], written[..., 1:], -1)
                costs += REPEATED_PAIR * _among(columns, followers)
            # Reduplication, as in 萧萧, is no repeat.
            costs += REPEAT * _among(columns, written[..., : step - in_line])
            costs *= self._diction[..., None]
        if self._line_ends[step]:
            used = _among(columns, written[..., self._line_ends[:step]])
            used |= _among(columns, self._kept_columns[:, None, self._line_ends])
            costs += FORBIDDEN * (used & self._bound(step)[..., None])
        return costs

    def detours(self, step: int, columns: np.ndarray) -> np.ndarray:
        """A cost on doing as earlier candidates did."""
        costs = np.zeros(columns.shape, dtype=np.float32)
        for row, poems in enumerate(self._unlike):
            for poem in poems:
                costs[row] += SAME_AS_EARLIER * (columns[row] == poem[step])
        return costs

    def rhymes_after(self, step: int, parents: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The state of each of the beams `parents`, once it is extended by its column."""
        # Kept characters have been checked already, and may be outside the vocabulary.
        sounds = np.where(self._bound(step), self._sounds[self._rows, columns], ANYTHING)
        return self._metre.after(self._layout.order[step], self.rhymes[self._rows, parents], sounds)

    def twins(self, step: int, columns: np.ndarray, rhymes: np.ndarray) -> np.ndarray:
        """A cost on having the last character and the metre of a better beam.

        The two would go on alike, so the room is better spent on a different beam.
        """
        keys = columns + rhymes @ _HASH_WEIGHTS[: rhymes.shape[-1]]
        twins = np.tril(keys[:, :, None] == keys[:, None], -1).any(-1)
        return TWIN * (twins & (self._metrical | self._diction) & (step < self._layout.length - 1))

    def spell(self, row: int, columns: np.ndarray) -> str:
        chosen = zip(self._kept[row], columns[self._layout.order], strict=True)
        return "".join(
            self._lore.characters[column] if kept == OPEN else kept for kept, column in chosen
        )

    def _bound(self, step: int) -> np.ndarray:
        """[briefs, 1]: whether the metre has a say in this step."""
        return np.asarray(self._metrical & ~self._is_kept[:, step, None])

    def _taste(self, brief: Brief) -> np.ndarray:
        """A liking for each character. A seed draws one, so that it gives a poem of its own."""
        bias = np.zeros(len(self._lore.characters), dtype=np.float32)
        if brief.seed is not None:
            bias += TASTE * np.random.default_rng(brief.seed).standard_normal(len(bias))
        if brief.diction:
            bias[self._lore.columns(MODERN_PARTICLES)] = -FORBIDDEN
        bias[0] = -100 * FORBIDDEN
        return bias


def _among(columns: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray((columns[..., None] == others[:, :, None]).any(-1))
