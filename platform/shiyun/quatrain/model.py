"""The translator: an encoder and a decoder for each language, over shared embeddings."""

import torch
from torch import Tensor, nn

from shiyun.quatrain.config import Shape
from shiyun.quatrain.head import Head
from shiyun.quatrain.layers import (
    DecoderLayer,
    EncoderLayer,
    LayerCache,
    Rotation,
    Source,
    attention_mask,
    positions,
)
from shiyun.quatrain.layout import SLOTS, Language, Layout
from shiyun.quatrain.recurrent import RecurrentDecoderLayer, RecurrentEncoderLayer
from shiyun.quatrain.vocabulary import FILLER_ID, Vocabulary

_PROGRESS_STEPS = 32


class Side(nn.Module):
    """What one language has to itself."""

    def __init__(self, shape: Shape, head: Head, own_positions: bool = True) -> None:
        super().__init__()
        self.encoder = _encoder(shape, shape.encoder_layers - shape.shared_layers)
        self.decoder = _decoder(shape, shape.decoder_layers - shape.shared_layers)
        self.progress = _small_embedding(_PROGRESS_STEPS, shape.width) if own_positions else None
        self.norm = nn.LayerNorm(shape.width)
        self.head = head


class Translator(nn.Module):
    """The encoders share their last layers and the decoders their first."""

    def __init__(self, shape: Shape, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(len(vocabulary), shape.width)
        self.slots = _small_embedding(SLOTS, shape.width)
        self.encoder = _encoder(shape, shape.shared_layers)
        self.decoder = _decoder(shape, shape.shared_layers)
        self.encoder_norm = nn.LayerNorm(shape.width)
        self.prose = Side(shape, Head(shape, vocabulary.prose_ids, pair_prior=False))
        verse_head = Head(shape, vocabulary.verse_ids, shape.pair_prior)
        self.verse = Side(shape, verse_head, own_positions=not shape.shared_positions)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    def send(self, tensor: Tensor) -> Tensor:
        """To the model's device, without waiting for what a GPU still has to do."""
        if tensor.is_cpu and self.device.type == "cuda":
            tensor = tensor.pin_memory()
        return tensor.to(self.device, non_blocking=True)

    def side(self, language: Language) -> Side:
        return self.prose if language == "prose" else self.verse

    def encode(self, ids: Tensor, language: Language) -> Source:
        side = self.side(language)
        ids = self.send(ids)
        present = ids != FILLER_ID
        # How far through the text a character is says which line it belongs to.
        progress = (present.cumsum(1) - 1) * _PROGRESS_STEPS // present.sum(1, keepdim=True)
        places = side.progress or self.prose.progress
        assert places
        states = _autocast(self.embedding(ids) + places(progress))
        turn, _ = self._positions(0, states)
        mask = attention_mask(present[:, None, None], states.dtype)
        for layer in (*side.encoder, *self.encoder):
            states = layer(states, turn, mask)
        caches = [LayerCache() for _ in range(self.shape.decoder_layers)]
        return Source(ids, self.encoder_norm(states), mask, caches)

    def score(self, source: Source, targets: Tensor, layout: Layout) -> Tensor:
        """The log-probability [batch, outputs] of each target id, given those before it."""
        targets = self.send(targets)
        inputs, predicting = layout.teacher_forcing(targets)
        states = self._decode(source, inputs, layout, predicting)
        head, previous = self.side(layout.language).head, layout.previous(targets[:, :-1])
        return head.score(states, self.embedding.weight, source, previous, targets)

    def predict(self, source: Source, written: Tensor, layout: Layout) -> Tensor:
        """The log-probabilities [batch, beams, columns] of what follows `written` [batch, beams,
        ids]. Call it once for each id, as it extends the source's caches.
        """
        inputs = layout.next_inputs(written.flatten(0, 1))
        states = self._decode(source, inputs, layout, slice(-1, None)).view(*written.shape[:2], -1)
        head, previous = self.side(layout.language).head, layout.previous(written)[..., -1]
        return head.predict(states, self.embedding.weight, source, previous, written)

    def _decode(
        self, source: Source, ids: Tensor, layout: Layout, wanted: Tensor | slice
    ) -> Tensor:
        """Feed the next `ids` [rows, positions], and return the states of the `wanted` ones."""
        side = self.side(layout.language)
        start, stop = source.decoded, source.decoded + ids.size(1)
        source.decoded = stop
        states = _autocast(self.embedding(ids) + self.slots(layout.slots(start, stop, self.device)))
        turn, causal = self._positions(start, states)
        layers = (*self.decoder, *side.decoder)
        for layer, cache in zip(layers, source.caches, strict=True):
            needed = wanted if layer is layers[-1] else slice(None)
            states = layer(states, turn, causal, source.states, source.mask, cache, needed)
        normed: Tensor = side.norm(states)
        return normed

    def _positions(self, start: int, states: Tensor) -> tuple[Rotation, Tensor]:
        head_width = self.shape.width // self.shape.heads
        return positions(start, start + states.size(1), head_width, states.dtype, states.device)


def _encoder(shape: Shape, count: int) -> nn.ModuleList:
    layer = RecurrentEncoderLayer if shape.layers == "lstm" else EncoderLayer
    return nn.ModuleList(layer(shape) for _ in range(count))


def _decoder(shape: Shape, count: int) -> nn.ModuleList:
    layer = RecurrentDecoderLayer if shape.layers == "lstm" else DecoderLayer
    return nn.ModuleList(layer(shape) for _ in range(count))


def _small_embedding(count: int, width: int) -> nn.Embedding:
    embedding = nn.Embedding(count, width)
    nn.init.normal_(embedding.weight, std=0.3)
    return embedding


def _autocast(states: Tensor) -> Tensor:
    """Keep the residual stream in bf16 too, which saves a conversion around every product."""
    device = states.device.type
    lowered = torch.is_autocast_enabled(device)
    return states.to(torch.get_autocast_dtype(device)) if lowered else states
