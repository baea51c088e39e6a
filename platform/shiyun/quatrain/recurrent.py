"""LSTM layers with attention, the paper's baseline. They stand where the Transformer's do."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from shiyun.quatrain.config import Shape
from shiyun.quatrain.layers import CrossAttention, LayerCache, Rotation


class RecurrentEncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.lstm = nn.LSTM(shape.width, shape.width // 2, batch_first=True, bidirectional=True)

    def forward(self, states: Tensor, turn: Rotation, mask: Tensor) -> Tensor:
        lengths = (mask == 0).flatten(1).sum(1).cpu()
        with torch.autocast(states.device.type, enabled=False):
            normed = self.norm(states.float())
            packed = pack_padded_sequence(normed, lengths, batch_first=True, enforce_sorted=False)
            read, _ = pad_packed_sequence(self.lstm(packed)[0], True, total_length=states.size(1))
        return states + read.to(states.dtype)


class RecurrentDecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.width)
        self.lstm = nn.LSTM(shape.width, shape.width, batch_first=True)
        self.cross_attention = CrossAttention(shape)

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
        # What was written is summed up in the hidden state and the cell, each [rows, width].
        carried = cache.written and (cache.written[0][None], cache.written[1][None])
        with torch.autocast(states.device.type, enabled=False):
            read, (hidden, cell) = self.lstm(self.norm(states.float()), carried)
        cache.written = hidden[0], cell[0]
        states = (states + read.to(states.dtype))[:, wanted]
        return states + self.cross_attention(states, source, source_mask, cache)
