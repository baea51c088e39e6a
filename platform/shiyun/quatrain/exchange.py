"""What the workers of one run send each other."""

from collections.abc import Sequence

import torch
from torch import Tensor, distributed


def summed(tensors: Sequence[Tensor]) -> list[Tensor]:
    """The sum of each over the workers, in one exchange."""
    if not tensors:
        return []
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    totals = flat.split([tensor.numel() for tensor in tensors])
    return [total.view_as(tensor) for tensor, total in zip(tensors, totals, strict=True)]
