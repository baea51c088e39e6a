"""Which characters follow which in the poems: counts that a small network is slow to learn."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from shiyun.quatrain.picking import places

_SMOOTHING = 0.5


class PairPrior(nn.Module):
    """Adds gate(state) · log(1 + count / expected count) to the logit of each next character.

    Characters are columns of the verse head. Column 0 stands for the start of a line.
    """

    pairs: Tensor  # sorted codes: first · size + second
    counts: Tensor
    frequencies: Tensor  # scaled so that the product of two is their pair's expected count

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.gate = nn.Linear(width, 1)
        nn.init.zeros_(self.gate.weight)
        nn.init.constant_(self.gate.bias, 0.5)
        self.register_buffer("pairs", torch.zeros(1, dtype=torch.int32))
        self.register_buffer("counts", torch.zeros(1))
        self.register_buffer("frequencies", torch.ones(size))

    def count(self, columns: Tensor) -> None:
        """Learn from a corpus. A column outside the head, such as a comma's, parts two lines."""
        known = (columns > 0) & (columns < self.size)
        adjacent = known[:-1] & known[1:]
        pairs, counts = (columns[:-1] * self.size + columns[1:])[adjacent].unique(
            return_counts=True
        )
        self.pairs, self.counts = pairs.int(), counts.float()
        self.frequencies = columns[known].bincount(minlength=self.size) / known.sum().sqrt()

    def forward(
        self, logits: Tensor, states: Tensor, previous: Tensor, own: Tensor | None
    ) -> Tensor:
        """In training, `own` is each position's target. Its own occurrence is left out of its
        count, or the model would learn that the right pair has always been seen.
        """
        strengths = nn.functional.embedding(previous, self._table)
        if own is not None:
            codes = (previous * self.size + own).int()
            found = torch.searchsorted(self.pairs, codes).clamp(max=len(self.pairs) - 1)
            others = (self.counts[found] - 1) * (self.pairs[found] == codes)
            strengths.put_(places(strengths, own[..., None]), self._strength(previous, own, others))
        return logits + self.gate(states) * strengths.to(logits.dtype)

    @cached_property
    def _table(self) -> Tensor:
        first, second = self.pairs // self.size, self.pairs % self.size
        table = torch.zeros(self.size, self.size, dtype=torch.bfloat16, device=self.pairs.device)
        return table.index_put_((first, second), self._strength(first, second, self.counts))

    def _strength(self, first: Tensor, second: Tensor, counts: Tensor) -> Tensor:
        expected = self.frequencies[first] * self.frequencies[second]
        return (counts / (expected + _SMOOTHING)).log1p().bfloat16()

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        # How many pairs there are is known only from the weights.
        self.pairs, self.counts = state_dict[f"{prefix}pairs"], state_dict[f"{prefix}counts"]
        super()._load_from_state_dict(state_dict, prefix, *rest)
