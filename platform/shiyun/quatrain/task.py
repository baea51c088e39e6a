"""The quatrain task, as the platform sees it."""

from collections.abc import Sequence
from pathlib import Path

from shiyun.core.config import RunConfig
from shiyun.core.hardware import best_device
from shiyun.core.task import Scorecard, Stage, Task, Worker
from shiyun.quatrain import evaluation, storage
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus, prepare_corpus
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.training import train
from shiyun.quatrain.writer import QuatrainWriter
from shiyun.scoring.bleu import bleu_of_sums


class QuatrainTask:
    name = storage.TASK_NAME
    config: type[RunConfig] = QuatrainConfig
    headline: Sequence[str] = ("perplexity",)

    def prepare(self, config: QuatrainConfig) -> QuatrainCorpus:
        return prepare_corpus(config.data)

    def stages(self, config: QuatrainConfig, corpus: QuatrainCorpus) -> Sequence[Stage]:
        return ()

    def train(
        self, config: QuatrainConfig, corpus: QuatrainCorpus, folder: Path, worker: Worker
    ) -> None:
        model, codec = train(config, corpus, worker)
        if worker.rank == 0:
            memory = Memory.of(corpus.poems, corpus.halves, corpus.prose)
            trained = storage.Trained(model, codec, memory, corpus.valid)
            storage.save(trained, folder, config, corpus.fingerprints)

    def load(self, folder: Path, device: str | None = None) -> QuatrainWriter:
        return QuatrainWriter(storage.load(folder, device or best_device()), name=str(folder))

    def validate(self, model: QuatrainWriter, corpus: QuatrainCorpus) -> Scorecard:
        return evaluation.scorecard(model, corpus.valid)

    def test(self, model: QuatrainWriter, corpus: QuatrainCorpus) -> Scorecard | None:
        return evaluation.scorecard(model, corpus.test) if corpus.test else None

    def faults(self, model: QuatrainWriter) -> list[str]:
        return []  # the search itself rules out a malformed poem

    def contest(
        self, challenger: QuatrainWriter, champion: QuatrainWriter
    ) -> tuple[Scorecard, Scorecard]:
        return evaluation.contest(challenger, champion)

    def score(self, summed_statistics: Sequence[float]) -> float:
        return bleu_of_sums(summed_statistics).score


TASK: Task = QuatrainTask()
