"""One teacher-forced pass: what is read, what should be written, and how that is scored."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from shiyun.quatrain.codec import Kind
from shiyun.quatrain.objectives import negative_log_likelihood


@dataclass(frozen=True)
class Exercise:
    """Its loss is `objective(log-probabilities, targets, *extras) / count`."""

    kinds: tuple[Kind, Kind]
    sources: Tensor
    targets: Tensor
    count: int
    objective: Callable[..., Tensor] = negative_log_likelihood
    extras: tuple[Tensor, ...] = ()
