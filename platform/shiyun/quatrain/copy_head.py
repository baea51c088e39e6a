"""A pointer over the input's characters, mixed with the decoder's own softmax."""

import torch
from torch import Tensor, nn

_POINTER_WIDTH = 64
# How far before and after the character last copied the pointer can prefer to look.
_OFFSETS = (-3, -2, -1, 1, 2, 3, 4)
_REACH = max(map(abs, _OFFSETS))


class CopyHead(nn.Module):
    """Gives each input position the weight exp(score) · p(its character)^trust, beside the
    softmax's total weight of 1. So the decoder's sense of the language can veto a copy.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.queries = nn.Linear(width, _POINTER_WIDTH)
        self.keys = nn.Linear(width, _POINTER_WIDTH)
        # From the decoder's state: an overall bias, trust, and a weight for each cue.
        self.gates = nn.Linear(width, 3 + len(_OFFSETS))
        nn.init.zeros_(self.gates.weight)
        with torch.no_grad():
            self.gates.bias.copy_(torch.tensor([0.0, 0.5, -2.0] + [0.0] * len(_OFFSETS)))

    def forward(
        self, states: Tensor, keys: Tensor, generated: Tensor, used: Tensor, last: Tensor
    ) -> Tensor:
        """The log-weights [batch, outputs, inputs] of copying each input position.

        `generated` is the softmax's log-probability of each position's character. `used` marks
        the characters written so far, and `last` the one written last.
        """
        gates = self.gates(states).float()
        padded, inputs = nn.functional.pad(last, (_REACH, _REACH)), last.size(-1)
        shifted = (padded.narrow(-1, _REACH - offset, inputs) for offset in _OFFSETS)
        cues = (gates[..., None, 2:] @ torch.stack([used, *shifted], -2)).squeeze(-2)
        scores = torch.addcmul(gates[..., :1] + cues, gates[..., 1:2], generated)
        return scores.add(self.queries(states) @ keys.mT, alpha=_POINTER_WIDTH**-0.5)
