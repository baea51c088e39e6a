"""What jobs leave behind: their MLflow record, and a registered version."""

from collections.abc import Callable
from pathlib import Path

from shiyun.cluster.job import Job, Unfinished
from shiyun.core.config import RunConfig
from shiyun.core.model_folder import read_manifest
from shiyun.core.task import Report
from shiyun.tracking import registry
from shiyun.tracking.runs import Run
from shiyun.workflows.promote import Promotion, copy_model, promote
from shiyun.workflows.work import Finished


class Recorder:
    """Keeps the run of each of `count` jobs, by the job's name, and their progress."""

    def __init__(self, count: int, advance: Callable[[float], None]) -> None:
        self.runs: dict[str, Run] = {}
        self.unfinished: dict[str, Unfinished] = {}
        self._count, self._advance = count, advance
        self._done: dict[str, float] = {}

    def reported(self, job: Job, report: Report) -> None:
        self.runs[job.name].log_metrics(report.metrics, report.step)
        self._done[job.name] = report.done
        self._advance(sum(self._done.values()) / self._count)

    def ended(self, job: Job, unfinished: Unfinished | None) -> None:
        self.close(job.name, unfinished)

    def close(self, name: str, unfinished: Unfinished | None) -> None:
        """One that failed is tried again by `--resume`."""
        self._done[name] = 1
        if unfinished is None:
            self.runs[name].end(settled=True)
            return
        self.unfinished[name], stopped = unfinished, unfinished.status == "stopped"
        self.runs[name].end("KILLED" if stopped else "FAILED", unfinished.cause, settled=stopped)


def record_result(run: Run, result: Finished) -> None:
    for split, card in result.scores:
        if card:
            run.log_scorecard(split, card)
    run.log_folder(result.model, registry.MODEL_ARTIFACT)


def submit(run: Run, config: RunConfig, result: Finished, out: Path | None) -> Promotion:
    """Register a finished model, let it challenge the champion, and copy it to `out` if asked."""
    valid = result.scores.valid
    tags = {"profile": config.profile, valid.measure: f"{valid.metrics[valid.measure]:.2f}"}
    tags["task"] = read_manifest(result.model).task
    promotion = promote(registry.register(config.name, run.id, tags))
    run.tag("promotion", str(promotion))
    if out:
        copy_model(result.model, out)
    return promotion
