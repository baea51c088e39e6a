"""The one interface through which a task meets sweeping, tracking, promoting and serving."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from shiyun.core.config import RunConfig

if TYPE_CHECKING:
    from shiyun.core.checkpoints import Checkpoints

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
    # The folder of each stage that came before, and each that the driver gave, by name.
    stages: Mapping[str, Path] = field(default_factory=dict)
    checkpoints: Checkpoints | None = None


@dataclass(frozen=True)
class Stage:
    """Early work that runs can share. It is done once for its inputs and the stages before it.

    `run` takes what `Task.train` does.
    """

    name: str
    inputs: Mapping[str, Any]
    run: Callable[[Any, Any, Path, Worker], None]
    # `Task.train` can do without it, so it is done apart only if several runs share it.
    optional: bool = False
    # It leaves RECORD, which is logged with every run that uses it, and RECORD/SUMMARY to show.
    keeps_record: bool = False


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


@dataclass(frozen=True)
class Entry:
    """One arm of an experiment, as a report shows it."""

    label: str
    config: Any
    cards: Sequence[Scorecard]  # one for each seed, on the test data if there is any
    against: str | None


class Corpus(Protocol):
    """A task's prepared data. It travels to the workers whole."""

    @property
    def fingerprints(self) -> Mapping[str, str]:
        """Of each part, with `valid` and `test` among them."""


class Task(Protocol):
    name: str
    config: type[RunConfig]
    # The validation metrics that a ranking shows beside the deciding one.
    headline: Sequence[str]

    def prepare(self, config: Any) -> Corpus:
        """Fetch, clean and split the data. Runs in the driver."""

    def given(self, config: Any) -> Mapping[str, Path]:
        """Folders on the driver that training reads."""

    def stages(self, config: Any, corpus: Any) -> Sequence[Stage]:
        """What must be done, in order, before `train`."""

    def train(self, config: Any, corpus: Any, folder: Path, worker: Worker) -> None:
        """Train. The worker of rank 0 leaves a model in `folder`."""

    def load(self, folder: Path, device: str | None = None) -> Any:
        """Open a model folder, ready to write."""

    def validate(self, model: Any, config: Any, corpus: Any) -> Scorecard:
        """Score a model on the data that models are selected by."""

    def test(self, model: Any, config: Any, corpus: Any) -> Scorecard | None:
        """Score a model on the data that results are reported on, if there is any."""

    def faults(self, model: Any) -> list[str]:
        """Check afresh for what bars a model from being champion."""

    def contest(self, challenger: Any, champion: Any) -> tuple[Scorecard, Scorecard]:
        """Score two models afresh, on the same held-out data."""

    def score(self, summed_statistics: Sequence[float]) -> float:
        """The deciding score, from the column sums of a scorecard's statistics."""

    def report(self, entries: Sequence[Entry], corpus: Any, folder: Path) -> str:
        """What a sweep's report says besides its ranking, as Markdown. Plots go in `folder`."""
