"""What a worker does for one run, and what it leaves: a model and its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel

from shiyun.core.config import RunConfig
from shiyun.core.task import Corpus, Scorecard, Stage, Task, Worker

_MODEL, _SCORES = "model", "scores.json"


class Scores(BaseModel):
    valid: Scorecard
    test: Scorecard | None


@dataclass(frozen=True)
class Finished:
    model: Path
    scores: Scores

    @classmethod
    def read(cls, folder: Path) -> Finished:
        return cls(folder / _MODEL, Scores.model_validate_json((folder / _SCORES).read_bytes()))


def train_and_score(
    task: Task,
    config: RunConfig,
    own_stages: Sequence[Stage],
    corpus: Corpus,
    folder: Path,
    worker: Worker,
) -> None:
    """The scores are of the model as saved and reloaded."""
    for stage in own_stages:
        made = folder.with_name(stage.name)
        stage.run(config, corpus, made, Worker(device=worker.device, stages=worker.stages))
        worker = replace(worker, stages={**worker.stages, stage.name: made})
    task.train(config, corpus, folder / _MODEL, worker)
    if worker.rank == 0:
        model = task.load(folder / _MODEL, worker.device)
        scores = Scores(
            valid=task.validate(model, config, corpus), test=task.test(model, config, corpus)
        )
        (folder / _SCORES).write_text(scores.model_dump_json(), encoding="utf-8")
