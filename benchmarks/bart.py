"""The peer of the quatrain model: transformers' Bart, of the same shape and vocabulary."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import BartConfig, BartForConditionalGeneration

from shiyun.quatrain.config import Shape
from shiyun.quatrain.vocabulary import END_ID, FILLER_ID, START, Vocabulary


def bart(shape: Shape, vocabulary: Vocabulary) -> Any:
    torch.manual_seed(0)
    start = int(vocabulary.ids(START)[0])
    config = BartConfig(
        vocab_size=len(vocabulary),
        d_model=shape.width,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        encoder_ffn_dim=shape.feed_forward,
        decoder_ffn_dim=shape.feed_forward,
        activation_function="relu",
        dropout=0.0,
        max_position_embeddings=512,
        pad_token_id=FILLER_ID,
        bos_token_id=start,
        decoder_start_token_id=start,
        eos_token_id=END_ID,
    )
    network = BartForConditionalGeneration(config)
    network.generation_config.forced_eos_token_id = None
    return network


def generate(network: Any, ids: Tensor, length: int, **options: Any) -> Tensor:
    """Exactly `length` tokens for each row."""
    ids = ids.to(network.device)
    bounds = {"min_new_tokens": length, "max_new_tokens": length}
    return network.generate(ids, attention_mask=ids != FILLER_ID, **bounds, **options)[:, 1:]


def write(
    network: Any, vocabulary: Vocabulary, texts: Sequence[str], length: int, beam: int
) -> list[str]:
    return vocabulary.decode(generate(network, vocabulary.encode(texts), length, num_beams=beam))
