"""Timing several sides fairly: each in a process of its own, taking turns."""

import resource
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from shiyun.core.tables import figure

# What a side can do, by name. Each gives the number of things that it did.
Works = Mapping[str, Callable[[], float]]

_works: Works = {}


@dataclass(frozen=True)
class Setting:
    model: str
    style: str
    profile: str
    repeats: int

    @cached_property
    def quatrain_folder(self) -> Path:
        return _folder(self.model, "quatrain")

    @cached_property
    def style_folder(self) -> Path:
        return _folder(self.style, "style")


@dataclass
class Figures:
    values: list[float] = field(default_factory=list)
    peak_mb: int | None = None

    @property
    def median(self) -> float:
        return median(self.values)

    def inverted(self) -> Figures:
        return Figures([1 / value for value in self.values], self.peak_mb)

    def __mul__(self, factor: float) -> Figures:
        return Figures([value * factor for value in self.values], self.peak_mb)

    def __str__(self) -> str:
        spread = f" ({figure(min(self.values))} to {figure(max(self.values))})"
        memory = f", {self.peak_mb} MB" if self.peak_mb else ""
        return figure(self.median) + spread * (len(self.values) > 1) + memory


@dataclass
class Row:
    """`ratio` is our median over the peer's. With `at_most`, lower is better."""

    work: str
    peer: str | None
    ours: Figures
    theirs: Figures | None = None
    target: float | None = None
    at_most: bool = False
    ratio: float | None = None
    met: bool | None = None

    def __post_init__(self) -> None:
        if self.theirs:
            self.ratio = self.ours.median / self.theirs.median
        if self.ratio is not None and self.target is not None:
            self.met = self.ratio <= self.target if self.at_most else self.ratio >= self.target

    def __str__(self) -> str:
        text = f"{self.work}: {self.ours}"
        if self.theirs:
            text += f"; {self.peer}: {self.theirs}; ratio {self.ratio:.2f}"
        if self.target:
            text += f", target {'≤' if self.at_most else '≥'} {self.target:g}: "
            text += "met" if self.met else "MISSED"
        return text


def race(sides: Mapping[str, Callable[[], Works]], repeats: int) -> dict[tuple[str, str], Figures]:
    """Things a second, by side and work, after a round of warming up."""
    rates: dict[tuple[str, str], Figures] = defaultdict(Figures)
    with ExitStack() as stack:
        # A spawned process would report its parent's peak memory as its own.
        pools = {
            side: stack.enter_context(ProcessPoolExecutor(1, get_context("forkserver")))
            for side in sides
        }
        names = {side: pools[side].submit(_set_up, sides[side]) for side in sides}
        turns = sorted((work, side) for side in sides for work in names[side].result())
        for round_number in range(1 + repeats):
            for work, side in turns:
                rate, rates[side, work].peak_mb = pools[side].submit(_timed, work).result()
                rates[side, work].values += [rate] * bool(round_number)
    return rates


def alone(work: Callable[[], object]) -> Figures:
    """The seconds that it takes once, and the peak memory of its process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return Figures([pool.submit(seconds, work).result()], pool.submit(_peak_mb).result())


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _set_up(side: Callable[[], Works]) -> list[str]:
    global _works
    _works = side()
    return list(_works)


def _timed(work: str) -> tuple[float, int]:
    started = time.perf_counter()
    count = _works[work]()
    return count / (time.perf_counter() - started), _peak_mb()


def _peak_mb() -> int:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak >> (20 if sys.platform == "darwin" else 10)


def _folder(model: str, task: str) -> Path:
    """With no champion yet, a model of the default size is trained for a few steps."""
    from shiyun.core.errors import NotFoundError
    from shiyun.core.task import Worker
    from shiyun.tasks import task_named
    from shiyun.workflows.loading import locate_model

    try:
        return locate_model(model)[1].absolute()
    except NotFoundError:
        if model != f"{task}@champion":
            raise
    few: dict[str, dict[str, object]] = {
        "quatrain": {"train.steps": 40, "train.warm_share": 1},
        "style": {"recipe": "pretrained", "adapt.paragraphs": 12, "adapt.poems": 8},
    }
    kind, scratch, done = task_named(task), Path(mkdtemp()), {}
    config = kind.config.resolve(few[task])
    corpus = kind.prepare(config)
    for stage in kind.stages(config, corpus):
        done[stage.name] = scratch / stage.name
        stage.run(config, corpus, scratch / stage.name, Worker())
    kind.train(config, corpus, scratch / "model", Worker(stages=done))
    return scratch / "model"
