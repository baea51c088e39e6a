"""Compiling the layers, for training only."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from shiyun.quatrain.layers import DecoderLayer, EncoderLayer
from shiyun.quatrain.model import Translator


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
