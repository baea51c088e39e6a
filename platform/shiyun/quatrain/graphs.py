"""CUDA graphs: a pass is recorded once for each shape, and then costs the host one call."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor
    learning: list[nn.Parameter]  # those whose gradients it adds to


class Graphs:
    def __init__(self, model: nn.Module) -> None:
        self._recordings: dict[Hashable, _Recording] = {}
        # A graph writes to fixed addresses, so gradients always live here.
        self._gradients = {part: torch.empty_like(part) for part in model.parameters()}
        # Each result is copied before the next replay, so the graphs can share their memory.
        self._pool = torch.cuda.graph_pool_handle()

    def run(self, key: Hashable, work: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Tensor:
        """`work(*inputs)`, with any gradients that it leaves. `key` tells works apart."""
        key = key, *(each.shape for each in inputs)
        if key not in self._recordings:
            self._recordings[key] = self._record(work, [each.clone() for each in inputs])
        recording = self._recordings[key]
        if fresh := [part for part in recording.learning if part.grad is None]:
            torch._foreach_zero_([self._gradients[part] for part in fresh])
            for part in fresh:
                part.grad = self._gradients[part]
        for recorded, given in zip(recording.inputs, inputs, strict=True):
            recorded.copy_(given)
        recording.graph.replay()
        return recording.output.clone()

    def _record(self, work: Callable[..., Tensor], inputs: list[Tensor]) -> _Recording:
        graph, held = torch.cuda.CUDAGraph(), {part: part.grad for part in self._gradients}
        for part in held:
            part.grad = None
        work(*inputs)  # what is made on first use must be made outside the graph
        learning = [part for part in held if part.grad is not None]
        for part in learning:
            part.grad = self._gradients[part]
        with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
            output = work(*inputs)
        for part, gradient in held.items():
            part.grad = gradient
        return _Recording(graph, inputs, output, learning)
