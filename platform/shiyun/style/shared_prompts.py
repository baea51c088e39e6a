"""Completions of one prompt, computed in one row, so that the prompt is computed once.

A caller keeps only a prompt's last token before each completion, and gives the rest as `contexts`.
Its rows are each prompt's first completion, then each one's second, and so on, padded on the right.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

# These take any mask and any positions. A recurrent layer, for one, would ignore both.
_MODEL_TYPES = {"bert", "llama", "qwen2", "qwen3"}
_PADDING = -1


def set_aside(network: Any, prompts: Sequence[list[int]]) -> tuple[list[list[int]], dict[str, Any]]:
    """What stays of each prompt, and the argument that gives `network` the rest."""
    config = network.config
    if config.model_type not in _MODEL_TYPES or getattr(config, "sliding_window", None):
        return list(prompts), {}
    rest = [torch.tensor(prompt[:-1], dtype=torch.long) for prompt in prompts]
    contexts = pad_sequence(rest, batch_first=True, padding_value=_PADDING).to(network.device)
    return [prompt[-1:] for prompt in prompts], {"contexts": contexts}


@contextmanager
def taking_contexts(network: Any) -> Iterator[None]:
    backbone = network.base_model
    backbone.forward = partial(_forward, backbone.forward, backbone.dtype)
    try:
        yield
    finally:
        del backbone.forward


def _forward(
    plain: Callable[..., Any],
    dtype: torch.dtype,
    input_ids: Tensor,
    contexts: Tensor | None = None,
    **more: Any,
) -> Any:
    if contexts is None:
        return plain(input_ids, **more)
    # A row's last token predicts nothing.
    sides, device = input_ids[:, :-1].split(len(contexts)), input_ids.device
    start, length = contexts.size(1), sides[0].size(1)
    given, places = contexts != _PADDING, torch.arange(max(start, length), device=device)
    # Padding is given place 0, since its own might be past the last that the model has.
    real = more["attention_mask"][:, :-1].split(len(contexts))
    positions = [(given.sum(1, keepdim=True) + places[:length]) * each for each in real]
    if torch.is_autocast_enabled(device.type):
        dtype = torch.get_autocast_dtype(device.type)
    more["attention_mask"] = _mask(given, len(sides), length, dtype)
    more["position_ids"] = torch.cat([places[:start] * given, *positions], 1)
    output = plain(torch.cat([contexts * given, *sides], 1), **more)
    states = torch.cat(output.last_hidden_state[:, start:].split(length, 1))
    output.last_hidden_state = functional.pad(states, (0, 0, 0, 1))
    return output


def _mask(given: Tensor, sides: int, length: int, dtype: torch.dtype) -> Tensor:
    """Each token sees its context, and its own completion up to itself."""
    blocks = [given.new_ones(size, size).tril() for size in (given.size(1), *[length] * sides)]
    visible = torch.block_diag(*blocks).repeat(len(given), 1, 1, 1)
    visible[..., given.size(1) :, : given.size(1)] = given[:, None, None]
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)
