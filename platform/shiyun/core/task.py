"""The one interface through which a task meets sweeping, tracking, promoting and serving."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from shiyun.core.config import RunConfig

RECORD, SUMMARY = "record", "summary.txt"


@dataclass(frozen=True)
class Report:
    """What a training loop says as it goes. `valid/loss`, where present, drives early stopping."""

    step: int
    done: float
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Worker:
    """Where a training loop runs, and whom it tells. The defaults are a bare process."""

    report: Callable[[Report], None] = lambda report: None
    device: str = "cpu"
    rank: int = 0
    world_size: int = 1
    # The folder of each stage that came before, by name.
    stages: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """Early work that runs can share. It is done once for its inputs and the stages before it.

    `run` takes what `Task.train` does. If it leaves RECORD/SUMMARY, that is shown, and all of
    RECORD is logged with every run that uses the stage.
    """

    name: str
    inputs: Mapping[str, Any]
    run: Callable[[Any, Any, Path, Worker], None]


@dataclass(frozen=True)
class Scorecard:
    """How a model did on held-out examples.

    `metrics[measure]` decides between models, and higher is better. `statistics` has a row for
    each example, whose column sums give that score, so that it can be resampled.
    """

    measure: str
    metrics: dict[str, float]
    statistics: list[list[float]]
    samples: list[dict[str, str]]
    # Why the model must not be promoted, whatever its score.
    faults: list[str] = field(default_factory=list)


class Corpus(Protocol):
    """A task's prepared data. It travels to the workers whole."""

    @property
    def fingerprints(self) -> Mapping[str, str]: ...


class Task(Protocol):
    name: str
    config: type[RunConfig]
    # The validation metrics that a ranking shows beside the deciding one.
    headline: Sequence[str]

    def prepare(self, config: Any) -> Corpus:
        """Fetch, clean and split the data. Runs in the driver."""

    def stages(self, config: Any, corpus: Any) -> Sequence[Stage]:
        """What must be done, in order, before `train`."""

    def train(self, config: Any, corpus: Any, folder: Path, worker: Worker) -> None:
        """Train. The worker of rank 0 leaves a model in `folder`."""

    def load(self, folder: Path, device: str | None = None) -> Any:
        """Open a model folder, ready to write."""

    def validate(self, model: Any, corpus: Any) -> Scorecard:
        """Score a model on the data that models are selected by."""

    def test(self, model: Any, corpus: Any) -> Scorecard | None:
        """Score a model on the data that results are reported on, if there is any."""

    def faults(self, model: Any) -> list[str]:
        """Check afresh for what bars a model from being champion."""

    def contest(self, challenger: Any, champion: Any) -> tuple[Scorecard, Scorecard]:
        """Score two models afresh, on the same held-out data."""

    def score(self, summed_statistics: Sequence[float]) -> float:
        """The deciding score, from the column sums of a scorecard's statistics."""
