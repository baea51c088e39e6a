"""MLflow runs. Only a driver writes them, through its journal, and it leaves none open."""

import re
import socket
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from os import getpid
from pathlib import Path
from typing import Any
from uuid import UUID, uuid4, uuid5

from mlflow.entities import Metric

from shiyun.core.daemon import ProcessId
from shiyun.core.errors import UserError
from shiyun.core.task import Scorecard
from shiyun.tracking.entries import apply, mlflow_id
from shiyun.tracking.journal import Journal
from shiyun.tracking.provenance import provenance
from shiyun.tracking.store import client, experiment_id, plain_errors
from shiyun.tracking.uri import without_secrets

_HOST, _DRIVER = "shiyun.host", "shiyun.driver"
_LONGEST_TAG = 5000


class Run:
    """With the journal of an earlier driver, it is that driver's run, and so are its children."""

    def __init__(
        self,
        journal: Journal,
        experiment: str,
        name: str,
        params: Mapping[str, Any],
        tags: Mapping[str, str],
        parent: str | None = None,
    ) -> None:
        self._journal, self._experiment, self._tags = journal, experiment, tags
        self._key = str(uuid5(UUID(parent), name)) if parent else journal.recall("key")
        self._children: list[Run] = []
        self._open = not self.recall("settled")
        if self._open:
            texts = {key: without_secrets(str(value)) for key, value in params.items()}
            self._add(open=name, experiment=experiment, parent=parent, params=texts, tags=tags)

    @property
    def id(self) -> str:
        """This waits until MLflow has all that was logged."""
        self._journal.flush()
        return str(mlflow_id(self._journal, self._key))

    @property
    def page(self) -> str:
        """Where the run is in the MLflow UI, after the UI's own address."""
        return f"/#/experiments/{self._experiment}/runs/{self.id}?workflowType=machine_learning"

    @property
    def latest(self) -> dict[str, tuple[int, float]]:
        """The last step and value of each metric."""
        return dict(self.recall("latest") or {})

    def child(self, name: str, params: Mapping[str, Any], corpus: Mapping[str, str]) -> Run:
        tags = {**self._tags, **_corpus_tags(corpus)}
        self._children.append(Run(self._journal, self._experiment, name, params, tags, self._key))
        return self._children[-1]

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Steps that are done again after a fault are not logged again."""
        latest = self.latest
        if new := {k: v for k, v in metrics.items() if k not in latest or step > latest[k][0]}:
            self._add(metrics=new, step=step)
            self.remember("latest", latest | {name: (step, value) for name, value in new.items()})

    def log_scorecard(self, split: str, card: Scorecard) -> None:
        if f"{split}/{card.measure}" not in (latest := self.latest):
            step = max((step for step, _ in latest.values()), default=0)
            columns = {name: [sample[name] for sample in card.samples] for name in card.samples[0]}
            self._add(table=columns, name=f"samples/{split}.json")
            self.log_metrics({f"{split}/{name}": each for name, each in card.metrics.items()}, step)

    def log_folder(self, folder: Path, name: str) -> None:
        """The folder must stay until the run is over."""
        self._add(folder=str(folder.absolute()), name=name)

    def tag(self, name: str, value: str) -> None:
        self._add(tag=name, value=without_secrets(value)[:_LONGEST_TAG])

    def describe(self, markdown: str) -> None:
        self.tag("mlflow.note.content", markdown)

    def remember(self, name: str, value: Any) -> None:
        """For a driver that resumes this run. MLflow is not told."""
        self._journal.remember(f"{name} {self._key}", value)

    def recall(self, name: str) -> Any:
        return self._journal.recall(f"{name} {self._key}")

    def end(self, status: str = "FINISHED", cause: str = "", settled: bool = False) -> None:
        """End this run, and any child still open. One that is `settled` is never opened again."""
        for child in self._children:
            child.end("KILLED", "its sweep ended first")
        if self._open:
            if cause:
                self.tag("cause", cause)
            self._add(end=status)
            self.remember("settled", settled and {"status": status, "cause": cause})
            self._open = False

    def _add(self, **entry: Any) -> None:
        self._journal.add(run=self._key, time=_now(), **entry)


@contextmanager
def tracked_run(
    experiment_name: str,
    name: str,
    params: Mapping[str, Any],
    corpus: Mapping[str, str],
    journal_folder: Path | None = None,
) -> Iterator[Run]:
    """`corpus` is its fingerprints. A folder that holds a journal resumes that journal's run."""
    close_abandoned_runs()
    experiment, tags = experiment_id(experiment_name), _corpus_tags(corpus) | provenance()
    tags |= {_HOST: socket.gethostname(), _DRIVER: ProcessId.of(getpid()).model_dump_json()}
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Journal((journal_folder or Path(scratch)) / "journal.db", apply)) as journal,
    ):
        journal.remember("key", journal.recall("key") or str(uuid4()))
        run = Run(journal, experiment, name, params, tags)
        try:
            yield run
        except BaseException as error:
            if isinstance(error, Exception):
                run.end("FAILED", str(error) if isinstance(error, UserError) else repr(error))
            else:
                run.end("KILLED", "interrupted")
            with suppress(UserError):
                journal.flush(patient=False)
            raise
        run.end()
        journal.flush()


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


@plain_errors()
def add_to_run(run_id: str, metrics: Mapping[str, float], step: int) -> None:
    """Later findings about a finished run, unless it has been deleted."""
    if client().get_run(run_id).info.lifecycle_stage == "active":
        client().log_batch(run_id, [Metric(key, metrics[key], _now(), step) for key in metrics])


def metric_name(*parts: str) -> str:
    """MLflow refuses most punctuation."""
    return "/".join(re.sub(r"[^\w-]+", "-", part)[:70] for part in parts)


def _corpus_tags(fingerprints: Mapping[str, str]) -> dict[str, str]:
    return {f"corpus.{part}": digest for part, digest in fingerprints.items()}


def _now() -> int:
    return int(time.time() * 1000)
