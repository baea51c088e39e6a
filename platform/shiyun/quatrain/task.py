"""The quatrain task, as the platform sees it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from shiyun.core.config import RunConfig
from shiyun.core.hardware import best_device
from shiyun.core.task import Entry, Scorecard, Stage, Task, Worker
from shiyun.quatrain import evaluation, storage
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus, prepare_corpus
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.training import train, warm_start_stage
from shiyun.quatrain.writer import QuatrainWriter
from shiyun.scoring.bleu import bleu_score


class QuatrainTask:
    name = storage.TASK_NAME
    config: type[RunConfig] = QuatrainConfig
    headline: Sequence[str] = ("perplexity",)

    def prepare(self, config: QuatrainConfig) -> QuatrainCorpus:
        return prepare_corpus(config.data)

    def given(self, config: QuatrainConfig) -> Mapping[str, Path]:
        return {}

    def stages(self, config: QuatrainConfig, corpus: QuatrainCorpus) -> Sequence[Stage]:
        return [warm_start_stage(config, corpus)] if config.train.warm_steps else []

    def train(
        self, config: QuatrainConfig, corpus: QuatrainCorpus, folder: Path, worker: Worker
    ) -> None:
        learner = train(config, corpus, worker)
        if worker.rank == 0:
            other_verse = [*corpus.halves, *(pair.poem for pair in corpus.pairs)]
            memory = Memory.of(corpus.poems, other_verse, corpus.prose)
            trained = storage.Trained(learner.model, learner.codec, memory, corpus.valid)
            storage.save(trained, folder, config, corpus.fingerprints)

    def load(self, folder: Path, device: str | None = None) -> QuatrainWriter:
        return QuatrainWriter(storage.load(folder, device or best_device()), name=str(folder))

    def validate(
        self, model: QuatrainWriter, config: QuatrainConfig, corpus: QuatrainCorpus
    ) -> Scorecard:
        return evaluation.scorecard_both_ways(model, corpus.valid, config.decoding == "plain")

    def test(
        self, model: QuatrainWriter, config: QuatrainConfig, corpus: QuatrainCorpus
    ) -> Scorecard | None:
        plain = config.decoding == "plain"
        return evaluation.scorecard_both_ways(model, corpus.test, plain) if corpus.test else None

    def faults(self, model: QuatrainWriter) -> list[str]:
        return []  # the search itself rules out a malformed poem

    def contest(
        self, challenger: QuatrainWriter, champion: QuatrainWriter
    ) -> tuple[Scorecard, Scorecard]:
        return evaluation.contest(challenger, champion)

    def score(self, summed_statistics: Sequence[float]) -> float:
        return bleu_score(summed_statistics)

    def report(self, entries: Sequence[Entry], corpus: QuatrainCorpus, folder: Path) -> str:
        from shiyun.quatrain.report import write_report  # matplotlib is slow to load

        return write_report(entries, corpus, folder)


TASK: Task = QuatrainTask()
