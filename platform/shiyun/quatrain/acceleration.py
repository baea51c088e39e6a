"""What `train.compile` turns on: compiled layers, and CUDA graphs for back-translation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from shiyun.quatrain.codec import Codec, Kind
from shiyun.quatrain.layers import DecoderLayer, EncoderLayer
from shiyun.quatrain.model import Translator
from shiyun.quatrain.sampling import translate_ids
from shiyun.quatrain.vocabulary import FILLER_ID

# A graph serves one shape, so inputs are filled out to few lengths.
_LENGTH_STEP = 32


def compile_layers(model: Translator) -> None:
    """Layers of one kind share their compiled code, so depth adds no wait."""
    for layer in model.modules():
        if isinstance(layer, EncoderLayer | DecoderLayer):
            vars(layer)["forward"] = _compiled_when_learning(layer.forward)


def _compiled_when_learning(plain: Callable[..., Tensor]) -> Callable[..., Tensor]:
    compiled = torch.compile(plain, dynamic=True)

    def forward(*arguments: Any) -> Tensor:
        return (compiled if torch.is_grad_enabled() else plain)(*arguments)

    return forward


class GraphedTranslation:
    """`translate_ids` on a GPU. All the steps of a translation are recorded as one graph."""

    def __init__(self) -> None:
        self._graphs: dict[object, _Graph] = {}
        # Each result is copied before the next replay, so the graphs can share their memory.
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(
        self,
        model: Translator,
        codec: Codec,
        kinds: tuple[Kind, Kind],
        loops: bool,
        ids: Tensor,
        chances: Tensor | None = None,
    ) -> Tensor:
        ids = functional.pad(ids, (0, -ids.size(1) % _LENGTH_STEP), value=FILLER_ID)
        inputs = [ids] if chances is None else [ids, chances]
        key = model, kinds, loops, ids.shape, len(inputs)
        if key not in self._graphs:
            work = partial(translate_ids, model, codec, kinds, loops, drop_ended=False)
            self._graphs[key] = _Graph(work, inputs, self._pool)
        return self._graphs[key].replay(inputs)


class _Graph:
    def __init__(self, work: Callable[..., Tensor], inputs: list[Tensor], pool: Any) -> None:
        self._inputs, self._graph = [each.clone() for each in inputs], torch.cuda.CUDAGraph()
        # Autocast's cached weights would be recorded as they are now, and never follow training.
        with torch.autocast("cuda", enabled=torch.is_autocast_enabled("cuda"), cache_enabled=False):
            work(*self._inputs)  # what is made on first use must be made outside the graph
            with torch.cuda.graph(self._graph, pool, capture_error_mode="thread_local"):
                self._output = work(*self._inputs)

    def replay(self, inputs: list[Tensor]) -> Tensor:
        for recorded, given in zip(self._inputs, inputs, strict=True):
            recorded.copy_(given)
        self._graph.replay()
        return self._output.clone()
