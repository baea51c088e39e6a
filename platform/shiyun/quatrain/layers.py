"""Pre-norm Transformer layers with rotary positions."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiyun.quatrain.config import Shape
from shiyun.quatrain.products import Matrix

# The cosines and signed sines of each position's angles, both [positions, 1, 1, head width].
Rotation = tuple[Tensor, Tensor]


@functools.cache  # a CUDA graph points into what it has been given
@torch.inference_mode(False)  # or training could not use what decoding has cached
def positions(
    start: int, stop: int, head_width: int, dtype: torch.dtype, device: torch.device
) -> tuple[Rotation, Tensor]:
    """The rotation of these positions, and the mask that hides the later ones from each."""
    half = head_width // 2
    frequencies = 1000 ** -(torch.arange(half, device=device) / half)
    angles = (torch.arange(start, stop, device=device)[:, None] * frequencies)[:, None, None]
    cosines, sines = angles.cos().to(dtype), angles.sin().to(dtype)
    turn = torch.cat([cosines, cosines], -1), torch.cat([-sines, sines], -1)
    earlier = torch.ones(stop - start, stop, dtype=torch.bool, device=device).tril(start)
    return turn, attention_mask(earlier, dtype)


def attention_mask(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """What to add to attention scores so that only the `visible` positions count."""
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, -torch.inf)


@dataclass
class LayerCache:
    """What a decoder layer has worked out already. Each is [rows, heads, positions, head width]."""

    source: tuple[Tensor, Tensor] | None = None
    written: tuple[Tensor, Tensor] | None = None


class Pointed(NamedTuple):
    """What the copy head has worked out about an input."""

    keys: Tensor  # [batch, inputs, pointer width]
    columns: Tensor  # [batch, 1, inputs], in the head that is writing
    barred: Tensor  # [batch, 1, inputs], true where a character cannot be copied
    firsts: Tensor  # [batch, 1, inputs], the first place of each one's character


@dataclass
class Source:
    """An encoded input, and what decoding from it has cached."""

    ids: Tensor  # [batch, inputs]
    states: Tensor  # [batch, inputs, width]
    mask: Tensor  # [batch, 1, 1, inputs], which hides the filler
    caches: list[LayerCache]
    pointed: Pointed | None = None
    decoded: int = 0

    def follow(self, rows: Tensor) -> None:
        """Carry on from these rows of what was written, as when beams are re-chosen."""
        for cache in self.caches:
            cache.written = _rows(cache.written, rows)

    def keep(self, rows: Tensor) -> Source:
        """Only these inputs, each with one hypothesis, as when the others have ended."""
        caches = [LayerCache(_rows(c.source, rows), _rows(c.written, rows)) for c in self.caches]
        pointed = self.pointed and Pointed(*(part[rows] for part in self.pointed))
        return Source(
            self.ids[rows], self.states[rows], self.mask[rows], caches, pointed, self.decoded
        )


def _rows(pair: tuple[Tensor, Tensor] | None, rows: Tensor) -> tuple[Tensor, Tensor] | None:
    return pair and (pair[0].index_select(0, rows), pair[1].index_select(0, rows))


class SelfAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.queries_keys = Matrix(shape.width, 2 * shape.width)
        self.values = Matrix(shape.width, shape.width)
        self.output = _silent_linear(shape.width, shape.width)

    def forward(
        self, states: Tensor, turn: Rotation, mask: Tensor, cache: LayerCache | None = None
    ) -> Tensor:
        normed = self.norm(states)
        both = self.queries_keys(normed).unflatten(-1, (2, self.heads, -1))
        both = torch.addcmul(both * turn[0], both.roll(both.size(-1) // 2, -1), turn[1])
        queries, keys = (part.transpose(1, 2) for part in both.unbind(2))
        values = _split_heads(self.values(normed), self.heads)
        if cache is not None:
            if cache.written is not None:
                keys = torch.cat([cache.written[0], keys], 2)
                values = torch.cat([cache.written[1], values], 2)
            cache.written = keys, values
        return self.output(_attend(queries, keys, values, mask))


class CrossAttention(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.norm = nn.LayerNorm(shape.width)
        self.queries = Matrix(shape.width, shape.width)
        self.keys = Matrix(shape.width, shape.width)
        self.values = Matrix(shape.width, shape.width)
        self.output = _silent_linear(shape.width, shape.width)

    def forward(self, states: Tensor, source: Tensor, mask: Tensor, cache: LayerCache) -> Tensor:
        if cache.source is None:
            cache.source = (
                _split_heads(self.keys(source), self.heads).contiguous(),
                _split_heads(self.values(source), self.heads).contiguous(),
            )
        # The beams of one source query it together, so its keys are never copied for each.
        queries = self.queries(self.norm(states)).view(len(source), -1, states.size(-1))
        attended = _attend(_split_heads(queries, self.heads), *cache.source, mask)
        return self.output(attended).view_as(states)


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.feed_forward = _feed_forward(shape)

    def forward(self, states: Tensor, turn: Rotation, mask: Tensor) -> Tensor:
        states = states + self.attention(states, turn, mask)
        return states + self.feed_forward(states)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.attention = SelfAttention(shape)
        self.cross_attention = CrossAttention(shape)
        self.feed_forward = _feed_forward(shape)

    def forward(
        self,
        states: Tensor,
        turn: Rotation,
        causal_mask: Tensor,
        source: Tensor,
        source_mask: Tensor,
        cache: LayerCache,
        wanted: Tensor | slice,
    ) -> Tensor:
        """The new states of the `wanted` positions. The others are only attended to."""
        states = (states + self.attention(states, turn, causal_mask, cache))[:, wanted]
        states = states + self.cross_attention(states, source, source_mask, cache)
        return states + self.feed_forward(states)


def _feed_forward(shape: Shape) -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(shape.width),
        Matrix(shape.width, shape.feed_forward),
        nn.ReLU(inplace=True),
        _silent_linear(shape.feed_forward, shape.width),
    )


def _silent_linear(inputs: int, outputs: int) -> Matrix:
    """Starts at zero, so that each layer starts as the identity."""
    linear = Matrix(inputs, outputs)
    nn.init.zeros_(linear.weight)
    return linear


def _split_heads(states: Tensor, heads: int) -> Tensor:
    return states.unflatten(-1, (heads, -1)).transpose(1, 2)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
    if queries.is_cpu:
        # On a CPU the fused kernel is up to four times slower than these products.
        queries, keys, values = queries.contiguous(), keys.contiguous(), values.contiguous()
        # And bf16 is multiplied by a row ten times faster than by a bare number.
        scale = queries.new_full(queries.shape[-1:], queries.size(-1) ** -0.5)
        attended = (queries * scale @ keys.mT + mask).softmax(-1) @ values
    else:
        attended = functional.scaled_dot_product_attention(queries, keys, values, mask)
    return attended.transpose(1, 2).flatten(2)
