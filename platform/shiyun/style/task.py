"""The style task, as the platform sees it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from shiyun.core.config import RunConfig
from shiyun.core.hardware import best_device
from shiyun.core.task import Entry, Scorecard, Stage, Task, Worker
from shiyun.scoring.ranking import mean_of_sums
from shiyun.style import evaluation, storage
from shiyun.style.base_models import BASE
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

    def given(self, config: StyleConfig) -> Mapping[str, Path]:
        folder = Path(config.model.base)
        return {BASE: folder} if folder.is_dir() else {}

    def stages(self, config: StyleConfig, corpus: StyleCorpus) -> Sequence[Stage]:
        from shiyun.style.training import stages

        return stages(config, corpus)

    def train(self, config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
        from shiyun.style.training import train

        train(config, corpus, folder, worker)

    def load(self, folder: Path, device: str | None = None) -> Composer:
        return Composer(storage.load(folder, device or best_device()), name=str(folder))

    def validate(self, model: Composer, config: StyleConfig, corpus: StyleCorpus) -> Scorecard:
        return evaluation.scorecard(model, corpus.valid, lexicon(corpus.lexicon))

    def test(self, model: Composer, config: StyleConfig, corpus: StyleCorpus) -> Scorecard:
        return evaluation.scorecard(model, corpus.test, lexicon(corpus.lexicon), corpus.contrast)

    def faults(self, model: Composer) -> list[str]:
        return evaluation.faults(model)

    def contest(self, challenger: Composer, champion: Composer) -> tuple[Scorecard, Scorecard]:
        return evaluation.contest(challenger, champion)

    def score(self, summed_statistics: Sequence[float]) -> float:
        return mean_of_sums(summed_statistics)

    def report(self, entries: Sequence[Entry], corpus: StyleCorpus, folder: Path) -> str:
        return ""  # the test poems are for `compare_style` alone


TASK: Task = StyleTask()
