"""One tracked run, on Ray Train."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shiyun.cluster.capacity import allot
from shiyun.cluster.train import run_on_workers
from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import require_vacant
from shiyun.core.progress import progress
from shiyun.tasks import task_named
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import Recorder, record_result, submit
from shiyun.workflows.staging import Staging
from shiyun.workflows.votes import with_study_files
from shiyun.workflows.work import Finished, Scores
from shiyun.workflows.workspace import workspace


@dataclass(frozen=True)
class TrainResult:
    run_id: str
    scores: Scores
    promotion: Promotion


def train(
    task_name: str, settings: Settings, out: Path | None = None, resume: bool = False
) -> TrainResult:
    task = task_named(task_name)
    config = task.config.resolve(with_study_files(settings))
    if out:
        require_vacant(out)
    corpus, title = task.prepare(config), f"train {config.profile}"
    with workspace(title, config, config.settings(), corpus.fingerprints, resume) as space:
        staging = Staging(task, space)
        staging.run([(config, corpus)])
        job = staging.job(title, config, corpus)
        if not job.result.exists():
            with progress(f"Training {config.name}") as advance:
                recorder = Recorder(1, advance)
                recorder.runs[title] = space.run
                allotment, on_report = allot(config.scaling, 1), partial(recorder.reported, job)
                if unfinished := run_on_workers(job, corpus, allotment, space.place, on_report):
                    raise UserError(unfinished.cause)
        result = Finished.read(job.result.fetch(space.folder))
        record_result(space.run, result)
        return TrainResult(space.run.id, result.scores, submit(space.run, config, result, out))
