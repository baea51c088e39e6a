"""MLflow runs. Only a driver writes them, and it leaves none open."""

import re
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from os import getpid
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param

from shiyun.core.daemon import ProcessId
from shiyun.core.errors import UserError
from shiyun.core.task import Scorecard
from shiyun.tracking.store import client, experiment_id, plain_errors

_HOST, _DRIVER = "shiyun.host", "shiyun.driver"
_LIBRARIES = ("shiyun", "torch", "ray", "mlflow", "sacrebleu", "transformers", "trl")


class Run:
    def __init__(
        self, experiment: str, name: str, params: Mapping[str, Any], tags: Mapping[str, str]
    ) -> None:
        self._experiment, self._tags = experiment, tags
        self._children: list[Run] = []
        self._open = True
        self.id: str = client().create_run(experiment, run_name=name, tags=dict(tags)).info.run_id
        client().log_batch(self.id, params=[Param(key, str(params[key])) for key in params])

    @property
    def page(self) -> str:
        """Where the run is in the MLflow UI, after the UI's own address."""
        return f"/#/experiments/{self._experiment}/runs/{self.id}"

    def child(self, name: str, params: Mapping[str, Any]) -> "Run":
        run = Run(self._experiment, name, params, {**self._tags, "mlflow.parentRunId": self.id})
        self._children.append(run)
        return run

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        _log_metrics(self.id, metrics, step)

    def log_scorecard(self, split: str, card: Scorecard, step: int = 0) -> None:
        self.log_metrics({f"{split}/{name}": value for name, value in card.metrics.items()}, step)
        columns = {name: [sample[name] for sample in card.samples] for name in card.samples[0]}
        client().log_table(self.id, columns, f"samples/{split}.json")

    def log_folder(self, folder: Path, name: str) -> None:
        client().log_artifacts(self.id, str(folder), name)

    def tag(self, name: str, value: str) -> None:
        client().set_tag(self.id, name, value[:5000])

    def describe(self, markdown: str) -> None:
        self.tag("mlflow.note.content", markdown)

    def end(self, status: str = "FINISHED", cause: str | None = None) -> None:
        """End this run, and any child that is still open."""
        for child in self._children:
            child.end("KILLED", "its sweep ended first")
        if self._open:
            if cause:
                self.tag("cause", cause)
            client().set_terminated(self.id, status)
            self._open = False


@contextmanager
def tracked_run(
    experiment_name: str, name: str, params: Mapping[str, Any], fingerprints: Mapping[str, str]
) -> Iterator[Run]:
    with plain_errors():
        close_abandoned_runs()
        tags = {f"corpus.{part}": digest for part, digest in fingerprints.items()}
        tags |= _code_version()
        tags |= {_HOST: socket.gethostname(), _DRIVER: ProcessId.of(getpid()).model_dump_json()}
        run = Run(experiment_id(experiment_name), name, params, tags)
        try:
            yield run
        except Exception as error:
            run.end("FAILED", str(error) if isinstance(error, UserError) else repr(error))
            raise
        except BaseException:
            run.end("KILLED", "interrupted")
            raise
        run.end()


@plain_errors()
def close_abandoned_runs() -> None:
    """Close what drivers on this machine left open by being killed outright."""
    experiments = [experiment.experiment_id for experiment in client().search_experiments()]
    for run in client().search_runs(experiments, "attributes.status = 'RUNNING'"):
        tags = run.data.tags
        ours = tags.get(_HOST) == socket.gethostname()
        if ours and not ProcessId.model_validate_json(tags[_DRIVER]).find():
            client().set_tag(run.info.run_id, "cause", "its driver died")
            client().set_terminated(run.info.run_id, "KILLED")


def add_to_run(run_id: str, metrics: Mapping[str, float], step: int) -> None:
    """Later findings about a finished run, unless it has been deleted."""
    if client().get_run(run_id).info.lifecycle_stage == "active":
        _log_metrics(run_id, metrics, step)


def metric_name(*parts: str) -> str:
    """MLflow refuses most punctuation."""
    return "/".join(re.sub(r"[^\w-]+", "-", part)[:70] for part in parts)


def _log_metrics(run_id: str, metrics: Mapping[str, float], step: int) -> None:
    now = int(time.time() * 1000)
    client().log_batch(run_id, [Metric(key, metrics[key], now, step) for key in metrics])


def _code_version() -> dict[str, str]:
    tags = {f"version.{library}": version(library) for library in _LIBRARIES}
    # An installed copy may lie inside some other project's repository, so only a checkout is asked.
    checkout = Path(__file__).parents[3]
    if (checkout / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output(describe, cwd=checkout, stderr=subprocess.DEVNULL)
            tags["mlflow.source.git.commit"] = commit.decode().strip()
    return tags
