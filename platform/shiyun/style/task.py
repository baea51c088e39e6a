"""The style task, as the platform sees it."""

from collections.abc import Sequence
from pathlib import Path

from shiyun.core.config import RunConfig
from shiyun.core.hardware import best_device
from shiyun.core.task import Scorecard, Stage, Task, Worker
from shiyun.style import evaluation, storage
from shiyun.style.composer import Composer
from shiyun.style.config import StyleConfig
from shiyun.style.data import StyleCorpus, prepare_corpus
from shiyun.text.images import lexicon


class StyleTask:
    """Training is imported when it is needed: TRL takes seconds to load, and serving needs none."""

    name = storage.TASK_NAME
    config: type[RunConfig] = StyleConfig
    headline: Sequence[str] = (
        "perplexity",
        "distinct_across",
        "kl",
        "reward_accuracy",
        "reward_margin",
    )

    def prepare(self, config: StyleConfig) -> StyleCorpus:
        return prepare_corpus(config)

    def stages(self, config: StyleConfig, corpus: StyleCorpus) -> Sequence[Stage]:
        from shiyun.style.training import stages

        return stages(config, corpus)

    def train(self, config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
        from shiyun.style.training import train

        train(config, corpus, folder, worker)

    def load(self, folder: Path, device: str | None = None) -> Composer:
        return Composer(storage.load(folder, device or best_device()), name=str(folder))

    def validate(self, model: Composer, corpus: StyleCorpus) -> Scorecard:
        return evaluation.scorecard(model, corpus.valid, lexicon(corpus.lexicon))

    def test(self, model: Composer, corpus: StyleCorpus) -> Scorecard:
        return evaluation.scorecard(model, corpus.test, lexicon(corpus.lexicon), corpus.contrast)

    def faults(self, model: Composer) -> list[str]:
        return evaluation.faults(model)

    def contest(self, challenger: Composer, champion: Composer) -> tuple[Scorecard, Scorecard]:
        return evaluation.contest(challenger, champion)

    def score(self, summed_statistics: Sequence[float]) -> float:
        total, poems = summed_statistics
        return total / poems


TASK: Task = StyleTask()
