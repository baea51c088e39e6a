"""One tracked run, on Ray Train."""

from dataclasses import dataclass
from pathlib import Path

from shiyun.cluster.connection import allot, connected
from shiyun.cluster.train import run_on_workers
from shiyun.cluster.trial import Scores, Unfinished
from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import require_vacant
from shiyun.core.progress import progress
from shiyun.core.task import Report
from shiyun.tasks import task_named
from shiyun.tracking.runs import tracked_run
from shiyun.workflows.promote import Promotion
from shiyun.workflows.recording import record_outcome, run_storage, submit


@dataclass(frozen=True)
class TrainResult:
    run_id: str
    scores: Scores
    promotion: Promotion


def train(task_name: str, settings: Settings, out: Path | None = None) -> TrainResult:
    task = task_named(task_name)
    config = task.config.resolve(settings)
    if out:
        require_vacant(out)
    corpus = task.prepare(config)
    with connected(), run_storage() as storage:
        allotment = allot(config.scaling, runs=1)
        title = f"train {config.profile}"
        with tracked_run(config.name, title, config.settings(), corpus.fingerprints) as run:
            step = 0

            def on_report(report: Report) -> None:
                nonlocal step
                step = report.step
                run.log_metrics(report.metrics, step)
                advance(report.done)

            with progress(f"Training {config.name} ({config.profile})") as advance:
                outcome = run_on_workers(task, config, corpus, allotment, storage, on_report)
            record_outcome(run, outcome, step)
            if isinstance(outcome, Unfinished):
                raise UserError(outcome.cause)
            return TrainResult(run.id, outcome.scores, submit(run, config, outcome, out))
