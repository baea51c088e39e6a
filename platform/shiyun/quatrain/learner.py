"""A model in training, with all that it takes to carry on from a step."""

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from shiyun.core.hardware import trains_in_bf16
from shiyun.quatrain.codec import Codec, Kind, language_of
from shiyun.quatrain.compiling import compile_layers
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.exercise import Exercise
from shiyun.quatrain.graphs import Graphs
from shiyun.quatrain.initialise import corpus_ids, initialise_biases, initialise_embeddings
from shiyun.quatrain.model import Translator
from shiyun.quatrain.optimizer import Optimizer
from shiyun.quatrain.sampling import translate_ids
from shiyun.quatrain.vocabulary import FILLER_ID, UNKNOWN_ID, Vocabulary

_WEIGHTS, _OPTIMIZER, _POSITION = "weights.safetensors", "optimizer.safetensors", "position.json"
# A graph serves one shape, so lengths come in steps. A translation is far slower to record.
_EXERCISE_STEP, _TRANSLATION_STEP = 8, 32


@dataclass
class Learner:
    """Batches depend on the step alone, so there is no state of the data or of a generator."""

    model: Translator
    codec: Codec
    optimizer: Optimizer
    dtype: torch.dtype
    step: int
    graphs: Graphs | None = None

    @classmethod
    def start(
        cls, config: QuatrainConfig, corpus: QuatrainCorpus, device: str, saved: Path | None = None
    ) -> Learner:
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
        # An LSTM asks the GPU for its inputs' lengths, which a graph cannot do.
        recordable = model.device.type == "cuda" and config.model.layers == "transformer"
        graphs = Graphs(model) if config.train.compile and recordable else None
        return cls(model, codec, optimizer, dtype, step, graphs)

    def practise(self, exercise: Exercise, weight: float) -> Tensor:
        """The exercise's loss. `weight` times its gradient is added to the model's."""
        model, (source_kind, kind), objective = self.model, exercise.kinds, exercise.objective

        def work(scale: Tensor, sources: Tensor, targets: Tensor, *extras: Tensor) -> Tensor:
            with self.lowered():
                source = model.encode(sources, language_of(source_kind))
                scores = model.score(source, targets, self.codec.layout(kind))
                total = objective(scores, targets, *extras)
            (total * scale).backward()
            return total.detach()

        sources = self._filled(exercise.sources, _EXERCISE_STEP)
        targets = self._filled(exercise.targets, _EXERCISE_STEP if kind == "prose" else 1)
        inputs = torch.tensor(weight / exercise.count), sources, targets, *exercise.extras
        return self._run((objective, exercise.kinds), work, inputs) / exercise.count

    def translate(
        self, texts: Sequence[str], kinds: tuple[Kind, Kind], *chances: Tensor
    ) -> list[str]:
        work = partial(translate_ids, self.model, self.codec, kinds, drop_ended=not self.graphs)
        ids = self.codec.inputs(self.codec.readable(texts, kinds[0]))
        with self.lowered():
            written = self._run(kinds, work, (self._filled(ids, _TRANSLATION_STEP), *chances))
        return self.codec.texts(written, kinds[1])

    def lowered(self) -> torch.autocast:
        # Cached weights would be recorded in a graph as they are now, and never follow training.
        lowered = self.dtype != torch.float32
        return torch.autocast(self.model.device.type, self.dtype, lowered, not self.graphs)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_file(self.model.state_dict(), folder / _WEIGHTS)
        save_file(self.optimizer.state(), folder / _OPTIMIZER)
        (folder / _POSITION).write_text(json.dumps({"step": self.step}))

    def _run(self, key: Hashable, work: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Tensor:
        inputs = list(map(self.model.send, inputs))
        return self.graphs.run(key, work, inputs) if self.graphs else work(*inputs)

    def _filled(self, ids: Tensor, step: int) -> Tensor:
        missing = -ids.size(1) % step if self.graphs else 0
        return functional.pad(ids, (0, missing), value=FILLER_ID)


def _initialise(
    model: Translator, vocabulary: Vocabulary, config: QuatrainConfig, corpus: QuatrainCorpus
) -> None:
    verse, prose = corpus_ids(vocabulary, corpus.verse), corpus_ids(vocabulary, corpus.prose)
    initialise_biases(model, verse, prose)
    if config.train.embeddings == "contexts":
        initialise_embeddings(model, vocabulary, verse, prose)
    if prior := model.verse.head.pair_prior:
        prior.count((verse.flip(0) if config.model.backwards else verse) - UNKNOWN_ID)
