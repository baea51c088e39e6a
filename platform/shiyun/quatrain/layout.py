"""How a decoder's sequence is laid out: which positions it chooses, and which the form fixes."""

from functools import cache
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from shiyun.quatrain.padding import Schema, pad
from shiyun.quatrain.vocabulary import FILLER_ID, START, Vocabulary
from shiyun.text.forms import LINE_ENDS, LINE_WIDTH, Form, punctuate

Language = Literal["prose", "verse"]

# Each position of each form has an embedding, which is how the decoder knows what it is writing.
_SLOTS_PER_KIND = 64
_FIRST_SLOT = {kind: n * _SLOTS_PER_KIND for n, kind in enumerate(["qijue", "wujue", "prose"])}
SLOTS = len(_FIRST_SLOT) * _SLOTS_PER_KIND

_ANY_CHARACTER = "诗"


@cache
@torch.inference_mode(False)  # or training could not use what decoding has cached
def _constant(values: tuple[int, ...], device: torch.device) -> Tensor:
    """Sent to a GPU once, since each copy makes the host wait for it."""
    return torch.tensor(values, device=device)


class VerseLayout:
    """Pads and punctuation are real positions, computed and attended to, but never predicted.

    Written `backwards`, each line starts from its rhyme and is composed to lead up to it.
    """

    language: Language = "verse"

    def __init__(self, form: Form, schema: Schema, backwards: bool, vocabulary: Vocabulary) -> None:
        self.form, self.backwards = form, backwards
        self.width, self.length = LINE_WIDTH[form], 4 * LINE_WIDTH[form]
        direction = -1 if backwards else 1
        # The place in the poem that each step writes. The same mapping leads back.
        by_line = np.arange(self.length).reshape(4, -1)
        self.order: list[int] = by_line[:, ::direction].flatten().tolist()
        line = pad(punctuate(_ANY_CHARACTER * self.length), schema).partition(LINE_ENDS[0])[0]
        pattern = START + "".join(line[::direction] + mark for mark in LINE_ENDS)
        self._places = tuple(place for place, char in enumerate(pattern) if char == _ANY_CHARACTER)
        self._pattern = tuple(vocabulary.ids(pattern[: self._places[-1]]).tolist())
        self._runs = list(pairwise([0, *self._places]))

    def slots(self, start: int, stop: int, device: torch.device) -> Tensor:
        first = _FIRST_SLOT[self.form]
        return _constant(tuple(range(first + start, first + stop)), device)

    def teacher_forcing(self, targets: Tensor) -> tuple[Tensor, Tensor | slice]:
        """The decoder's whole input, and the positions that each predict a target."""
        places = _constant(self._places, targets.device)
        inputs = _constant(self._pattern, targets.device).repeat(len(targets), 1)
        inputs[:, places[:-1]] = targets[:, :-1]
        return inputs, places - 1

    def previous(self, written: Tensor) -> Tensor:
        """For each step up to the next, what was written before it in its line, or filler."""
        before = functional.pad(written, (1, 0), value=FILLER_ID)
        before[..., :: self.width] = FILLER_ID
        return before

    def next_inputs(self, written: Tensor) -> Tensor:
        """The last character written and the fixed run after it, which are fed in one step."""
        start, stop = self._runs[written.size(1)]
        inputs = _constant(self._pattern[start:stop], written.device).repeat(len(written), 1)
        if written.size(1):
            inputs[:, 0] = written[:, -1]
        return inputs


class ProseLayout:
    """Every position is predicted, up to END."""

    language: Language = "prose"

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._start = tuple(vocabulary.ids(START).tolist())

    def slots(self, start: int, stop: int, device: torch.device) -> Tensor:
        places = (min(place // 2, _SLOTS_PER_KIND - 1) for place in range(start, stop))
        return _constant(tuple(place + _FIRST_SLOT["prose"] for place in places), device)

    def teacher_forcing(self, targets: Tensor) -> tuple[Tensor, Tensor | slice]:
        return torch.cat([self.next_inputs(targets[:, :0]), targets[:, :-1]], 1), slice(None)

    def previous(self, written: Tensor) -> Tensor:
        return functional.pad(written, (1, 0), value=FILLER_ID)

    def next_inputs(self, written: Tensor) -> Tensor:
        if written.size(1):
            return written[:, -1:]
        return _constant(self._start, written.device).expand(len(written), 1)


Layout = VerseLayout | ProseLayout
