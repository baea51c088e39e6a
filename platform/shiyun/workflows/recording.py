"""What a training run leaves behind: its MLflow record, and a registered version."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from shiyun.cluster.connection import allot
from shiyun.cluster.train import run_on_workers
from shiyun.cluster.trial import Finished, Job, Outcome, Unfinished
from shiyun.core.config import RunConfig, Scaling
from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.core.model_folder import read_manifest
from shiyun.core.progress import progress
from shiyun.core.task import Corpus, Report
from shiyun.tracking import registry
from shiyun.tracking.runs import Run
from shiyun.workflows.promote import Promotion, copy_model, promote


@contextmanager
def run_storage() -> Iterator[Path]:
    """Ray's working folder for a run. What is worth keeping goes from there to MLflow."""
    with tempfile.TemporaryDirectory(dir=state_folder("runs"), ignore_cleanup_errors=True) as path:
        yield Path(path)


def run_tracked(
    job: Job,
    corpus: Corpus,
    stages: Mapping[str, Path],
    scaling: Scaling,
    storage: Path,
    run: Run,
    title: str,
) -> tuple[Path, int]:
    """Do one job with the whole cluster, logging to `run`. Gives its folder and its last step."""
    step = 0

    def on_report(report: Report) -> None:
        nonlocal step
        step = report.step
        run.log_metrics(report.metrics, step)
        advance(report.done)

    with progress(title) as advance:
        result = run_on_workers(job, corpus, stages, allot(scaling, runs=1), storage, on_report)
    if isinstance(result, Unfinished):
        run.end("FAILED", result.cause)
        raise UserError(result.cause)
    return result, step


def record_outcome(run: Run, outcome: Outcome, step: int) -> None:
    if isinstance(outcome, Unfinished):
        run.end("FAILED" if outcome.status == "failed" else "KILLED", outcome.cause)
        return
    run.log_scorecard("valid", outcome.scores.valid, step)
    if outcome.scores.test:
        run.log_scorecard("test", outcome.scores.test, step)
    run.log_folder(outcome.model, registry.MODEL_ARTIFACT)
    run.end()


def submit(run: Run, config: RunConfig, result: Finished, out: Path | None) -> Promotion:
    """Register a finished model, copy it to `out` if asked, and let it challenge the champion."""
    valid = result.scores.valid
    tags = {"profile": config.profile, valid.measure: f"{valid.metrics[valid.measure]:.2f}"}
    tags["task"] = read_manifest(result.model).task
    version = registry.register(config.name, run.id, tags)
    if out:
        copy_model(result.model, out)
    promotion = promote(version)
    run.tag("promotion", str(promotion))
    return promotion
