"""The translator: an encoder and a decoder for each language, over shared embeddings."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from shiyun.quatrain.config import Shape
from shiyun.quatrain.copy_head import CopyHead
from shiyun.quatrain.layers import DecoderLayer, EncoderLayer, LayerCache, attention_mask, rotation
from shiyun.quatrain.layout import SLOTS, Language, Layout
from shiyun.quatrain.pair_prior import PairPrior
from shiyun.quatrain.vocabulary import FILLER_ID, UNKNOWN_ID, Vocabulary

IMPOSSIBLE = -1e9
_PROGRESS_STEPS = 32


@dataclass
class Source:
    """An encoded input, and what decoding from it has cached."""

    ids: Tensor  # [batch, inputs]
    states: Tensor  # [batch, inputs, width]
    mask: Tensor  # [batch, 1, 1, inputs], which hides the filler
    caches: list[LayerCache]
    pointer_keys: Tensor | None = None
    decoded: int = 0

    def follow(self, rows: Tensor) -> None:
        """Carry on from these rows of what was written, as when beams are re-chosen."""
        for cache in self.caches:
            cache.written = _rows(cache.written, rows)

    def keep(self, rows: Tensor) -> "Source":
        """Only these inputs, each with one hypothesis, as when the others have ended."""
        caches = [LayerCache(_rows(c.source, rows), _rows(c.written, rows)) for c in self.caches]
        keys = None if self.pointer_keys is None else self.pointer_keys[rows]
        return Source(
            self.ids[rows], self.states[rows], self.mask[rows], caches, keys, self.decoded
        )


def _rows(pair: tuple[Tensor, Tensor] | None, rows: Tensor) -> tuple[Tensor, Tensor] | None:
    return pair and (pair[0].index_select(0, rows), pair[1].index_select(0, rows))


class Side(nn.Module):
    """What one language has to itself."""

    def __init__(self, shape: Shape, outputs: slice) -> None:
        super().__init__()
        self.outputs = outputs
        own_encoder, own_decoder = (
            range(layers - shape.shared_layers)
            for layers in (shape.encoder_layers, shape.decoder_layers)
        )
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in own_encoder)
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in own_decoder)
        self.progress = _small_embedding(_PROGRESS_STEPS, shape.width)
        self.norm = nn.LayerNorm(shape.width)
        self.projection = nn.Linear(shape.width, shape.width, bias=False)
        self.bias = nn.Parameter(torch.zeros(outputs.stop - outputs.start))
        self.copy_head = CopyHead(shape.width) if shape.copy_head else None
        self.pair_prior: PairPrior | None = None


class Translator(nn.Module):
    """The encoders share their last layers and the decoders their first, as in Lample et al."""

    def __init__(self, shape: Shape, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(len(vocabulary), shape.width)
        self.slots = _small_embedding(SLOTS, shape.width)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.shared_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.shared_layers))
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.prose = Side(shape, vocabulary.prose_ids)
        self.verse = Side(shape, vocabulary.verse_ids)
        if shape.pair_prior:
            self.verse.pair_prior = PairPrior(shape.width, len(self.verse.bias))

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def side(self, language: Language) -> Side:
        return self.prose if language == "prose" else self.verse

    def encode(self, ids: Tensor, language: Language) -> Source:
        side = self.side(language)
        ids = ids.to(self.device)
        present = ids != FILLER_ID
        # How far through the text a character is says which line it belongs to.
        progress = (present.cumsum(1) - 1) * _PROGRESS_STEPS // present.sum(1, keepdim=True)
        states = _autocast(self.embedding(ids) + side.progress(progress))
        turn, mask = (
            rotation(0, states, self.shape),
            attention_mask(present[:, None, None], states.dtype),
        )
        for layer in (*side.encoder, *self.encoder):
            states = layer(states, turn, mask)
        caches = [LayerCache() for _ in range(self.shape.decoder_layers)]
        return Source(ids, self.encoder_norm(states), mask, caches)

    def decode(self, source: Source, ids: Tensor, layout: Layout, wanted: Tensor | slice) -> Tensor:
        """Feed the next `ids` [rows, positions], and return the states of the `wanted` ones."""
        side = self.side(layout.language)
        start, stop = source.decoded, source.decoded + ids.size(1)
        source.decoded = stop
        states = _autocast(self.embedding(ids) + self.slots(layout.slots(start, stop, self.device)))
        turn = rotation(start, states, self.shape)
        earlier = torch.ones(stop - start, stop, dtype=torch.bool, device=self.device).tril(start)
        causal = attention_mask(earlier, states.dtype)
        layers = (*self.decoder, *side.decoder)
        for layer, cache in zip(layers, source.caches, strict=True):
            needed = wanted if layer is layers[-1] else slice(None)
            states = layer(states, turn, causal, source.states, source.mask, cache, needed)
        return side.norm(states)

    def score(self, source: Source, targets: Tensor, layout: Layout) -> Tensor:
        """The log-probability [batch, outputs] of each target id, given those before it."""
        side = self.side(layout.language)
        targets = targets.to(self.device)
        inputs, predicting = layout.teacher_forcing(targets)
        states = self.decode(source, inputs, layout, predicting)
        target_columns = (targets[..., None] - side.outputs.start).clamp(min=0)
        own = target_columns[..., 0]
        previous = layout.previous(own) if side.pair_prior else None
        generated = self._generated(states, side, previous, own if self.training else None)
        if side.copy_head is None:
            return _pick(generated, target_columns)[..., 0]
        same = targets[..., None] == source.ids[:, None]
        last = functional.pad(same, (0, 0, 1, -1)).float()
        columns = _columns(source, side).expand_as(same)
        gathered = _pick(generated, torch.cat([target_columns, columns], -1))
        of_target, of_inputs = gathered[..., :1], gathered[..., 1:]
        copies = _copies(states, source, side, of_inputs, last.cumsum(1).clamp(max=1), last)
        chosen = torch.cat([of_target, copies.masked_fill(~same, IMPOSSIBLE)], -1).logsumexp(-1)
        return chosen - functional.softplus(copies.logsumexp(-1))

    def predict(self, source: Source, written: Tensor, layout: Layout) -> Tensor:
        """The log-probabilities [batch, beams, the side's outputs] of what follows `written`
        [batch, beams, ids]. Call it once for each id, as it extends the source's caches.
        """
        side = self.side(layout.language)
        ids = layout.next_inputs(written.flatten(0, 1))
        states = self.decode(source, ids, layout, slice(-1, None)).view(*written.shape[:2], -1)
        previous = None
        if side.pair_prior:
            previous = layout.previous(functional.pad(written - side.outputs.start, (0, 1)))[
                ..., -1
            ]
        generated = self._generated(states, side, previous, None).float()
        if side.copy_head is None:
            return generated
        same = written[..., None] == source.ids[:, None, None]
        used, last = same.any(2).float(), same[:, :, -1:].any(2).float()
        columns = _columns(source, side).expand_as(used)
        of_inputs = generated.gather(-1, columns)
        copies = _copies(states, source, side, of_inputs, used, last)
        # Only the input's characters gain weight, so the sums are over those columns alone.
        alike = (columns[:, :1].mT == columns[:, :1]).float()
        peak = copies.amax(-1, keepdim=True).clamp(min=0)
        with torch.autocast(self.device.type, enabled=False):
            gained = ((copies - peak).exp() @ alike).log() + peak
        generated.scatter_(-1, columns, torch.logaddexp(of_inputs, gained))
        return generated.sub_(functional.softplus(copies.logsumexp(-1, keepdim=True)))

    def _generated(
        self, states: Tensor, side: Side, previous: Tensor | None, own: Tensor | None
    ) -> Tensor:
        scaled = side.projection(states) * self.shape.width**-0.5
        logits = functional.linear(scaled, self.embedding.weight[side.outputs], side.bias)
        if side.pair_prior:
            logits = side.pair_prior(logits, states, previous, own)
        return logits.log_softmax(-1)


def _pick(scores: Tensor, columns: Tensor) -> Tensor:
    """`gather` on the last axis, whose own backward pass copies all of `scores` to fp32."""
    rows = torch.arange(0, scores.numel(), scores.size(-1), device=scores.device)
    return scores.take(columns + rows.view(*scores.shape[:-1], 1)).float()


def _copyable(source: Source, side: Side) -> Tensor:
    """[batch, 1, inputs]: the input positions whose character this side can write."""
    ids = source.ids[:, None]
    return (ids >= side.outputs.start) & (ids < side.outputs.stop) & (ids != UNKNOWN_ID)


def _columns(source: Source, side: Side) -> Tensor:
    return (source.ids[:, None] - side.outputs.start) * _copyable(source, side)


def _copies(
    states: Tensor, source: Source, side: Side, generated: Tensor, used: Tensor, last: Tensor
) -> Tensor:
    assert side.copy_head is not None
    if source.pointer_keys is None:
        source.pointer_keys = side.copy_head.keys(source.states)
    weights: Tensor = side.copy_head(states, source.pointer_keys, generated, used, last)
    return weights.masked_fill(~_copyable(source, side), IMPOSSIBLE)


def _small_embedding(count: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding


def _autocast(states: Tensor) -> Tensor:
    """Keep the residual stream in bf16 too, which saves a conversion around every product."""
    device = states.device.type
    lowered = torch.is_autocast_enabled(device)
    return states.to(torch.get_autocast_dtype(device)) if lowered else states
