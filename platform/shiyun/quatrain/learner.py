"""A model in training, with all that it takes to carry on from a step."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from shiyun.core.hardware import trains_in_bf16
from shiyun.quatrain.acceleration import compile_layers
from shiyun.quatrain.codec import Codec
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.initialise import corpus_ids, initialise_biases, initialise_embeddings
from shiyun.quatrain.model import Translator
from shiyun.quatrain.optimizer import Optimizer
from shiyun.quatrain.vocabulary import UNKNOWN_ID, Vocabulary

_WEIGHTS, _OPTIMIZER, _POSITION = "weights.safetensors", "optimizer.safetensors", "position.json"


@dataclass
class Learner:
    """Batches depend on the step alone, so there is no state of the data or of a generator."""

    model: Translator
    codec: Codec
    optimizer: Optimizer
    dtype: torch.dtype
    step: int

    @classmethod
    def start(
        cls, config: QuatrainConfig, corpus: QuatrainCorpus, device: str, saved: Path | None = None
    ) -> "Learner":
        torch.manual_seed(config.seed)
        vocabulary = Vocabulary.count(corpus.poems, corpus.prose, config.data.characters)
        model = Translator(config.model, vocabulary)
        if saved:
            model.load_state_dict(load_file(saved / _WEIGHTS))
        else:
            _initialise(model, vocabulary, config, corpus)
        model.to(device)
        if config.train.compile:
            compile_layers(model)
        lowered = trains_in_bf16(config.train.precision, model.device)
        dtype = torch.bfloat16 if lowered else torch.float32
        optimizer, step = Optimizer(model, config.train, dtype), 0
        if saved:
            optimizer.restore(load_file(saved / _OPTIMIZER, device=device))
            step = json.loads((saved / _POSITION).read_bytes())["step"]
        codec = Codec(vocabulary, config.padding, config.model.backwards)
        return cls(model, codec, optimizer, dtype, step)

    def lowered(self) -> torch.autocast:
        return torch.autocast(self.model.device.type, self.dtype, self.dtype != torch.float32)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_file(self.model.state_dict(), folder / _WEIGHTS)
        save_file(self.optimizer.state(), folder / _OPTIMIZER)
        (folder / _POSITION).write_text(json.dumps({"step": self.step}))


def _initialise(
    model: Translator, vocabulary: Vocabulary, config: QuatrainConfig, corpus: QuatrainCorpus
) -> None:
    verse, prose = corpus_ids(vocabulary, corpus.verse), corpus_ids(vocabulary, corpus.prose)
    initialise_biases(model, verse, prose)
    if config.train.embeddings == "contexts":
        initialise_embeddings(model, vocabulary, verse, prose)
    if prior := model.verse.head.pair_prior:
        prior.count((verse.flip(0) if config.model.backwards else verse) - UNKNOWN_ID)
