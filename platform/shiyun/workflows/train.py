"""One tracked run, on Ray Train."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shiyun.cluster.connection import allot, connected
from shiyun.cluster.trial import Finished, Scores, train_and_score
from shiyun.core.config import Settings
from shiyun.core.files import require_vacant
from shiyun.tasks import task_named
from shiyun.tracking.runs import tracked_run
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import record_outcome, run_storage, run_tracked, submit
from shiyun.workflows.staging import run_stages
from shiyun.workflows.votes import with_study_files


@dataclass(frozen=True)
class TrainResult:
    run_id: str
    scores: Scores
    promotion: Promotion


def train(task_name: str, settings: Settings, out: Path | None = None) -> TrainResult:
    task = task_named(task_name)
    config = task.config.resolve(with_study_files(settings))
    if out:
        require_vacant(out)
    corpus = task.prepare(config)
    with connected(), run_storage() as storage:
        allot(config.scaling, runs=1)  # refuses what cannot be placed, before a run is opened
        title = f"train {config.profile}"
        with tracked_run(config.name, title, config.settings(), corpus.fingerprints) as run:
            (stages,) = run_stages(task, [config], corpus, run, storage)
            job, title = partial(train_and_score, task, config), f"Training {config.name}"
            folder, step = run_tracked(job, corpus, stages, config.scaling, storage, run, title)
            outcome = Finished.read(folder)
            record_outcome(run, outcome, step)
            return TrainResult(run.id, outcome.scores, submit(run, config, outcome, out))
