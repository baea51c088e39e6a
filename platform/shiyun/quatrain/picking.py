"""A few entries of each row of a vocabulary-wide tensor, in as few passes over it as can be."""

from typing import Any

import torch
from torch import Tensor


def places(scores: Tensor, columns: Tensor) -> Tensor:
    """For `take` and `put_`. In bf16, `scatter_` and the gradient of `gather` copy all to fp32."""
    rows = torch.arange(0, scores.numel(), scores.size(-1), device=scores.device)
    return columns + rows.view(*scores.shape[:-1], 1)


def picked_log_softmax(logits: Tensor, columns: Tensor) -> Tensor:
    """`logits.log_softmax(-1).gather(-1, columns)` in fp32, down to a floor of −87."""
    picked: Tensor = _PickedLogSoftmax.apply(logits, places(logits, columns))
    return picked


class _PickedLogSoftmax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, logits: Tensor, picked: Tensor) -> Tensor:
        chances = logits.softmax(-1)
        context.save_for_backward(chances, picked)
        return chances.take(picked).float().clamp_(min=torch.finfo(torch.float32).tiny).log_()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        chances, picked = context.saved_tensors
        spread = chances.mul_(-gradient.sum(-1, keepdim=True).to(chances.dtype))
        return spread.put_(picked, gradient.to(chances.dtype), accumulate=True), None
