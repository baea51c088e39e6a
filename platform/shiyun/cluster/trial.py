"""One training run as a Ray worker sees it, and what comes back from it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel

from shiyun.core.config import RunConfig
from shiyun.core.errors import UserError
from shiyun.core.task import Corpus, Report, Scorecard, Task, Worker

OnReport = Callable[[Report], None]
# Work for Ray's workers. The one of rank 0 makes the folder, and leaves the result in it.
Job = Callable[[Corpus, Path, Worker], None]

_MODEL, _SCORES = "model", "scores.json"


class Scores(BaseModel):
    valid: Scorecard
    test: Scorecard | None


@dataclass(frozen=True)
class Finished:
    model: Path
    scores: Scores

    @classmethod
    def read(cls, checkpoint: str | Path) -> "Finished":
        folder = Path(checkpoint)
        return cls(folder / _MODEL, Scores.model_validate_json((folder / _SCORES).read_bytes()))


@dataclass(frozen=True)
class Unfinished:
    status: Literal["stopped", "failed"]
    cause: str

    @classmethod
    def failed(cls, error: BaseException | None) -> "Unfinished":
        """The first cause, without the wrappers and tracebacks that Ray adds."""
        while inner := getattr(error, "cause", None) or _first_worker_failure(error):
            error = inner
        if isinstance(error, UserError):
            return cls("failed", str(error))
        return cls("failed", f"{type(error).__name__}: {error}")


Outcome = Finished | Unfinished


def train_and_score(
    task: Task, config: RunConfig, corpus: Corpus, folder: Path, worker: Worker
) -> None:
    """The scores are of the model as saved and reloaded."""
    task.train(config, corpus, folder / _MODEL, worker)
    if worker.rank == 0:
        model = task.load(folder / _MODEL, worker.device)
        scores = Scores(valid=task.validate(model, corpus), test=task.test(model, corpus))
        (folder / _SCORES).write_text(scores.model_dump_json(), encoding="utf-8")


@contextmanager
def carry_out(job: Job, corpus: Corpus, worker: Worker, cpus: int) -> Iterator[Path | None]:
    """Yield the job's folder on rank 0."""
    torch.set_num_threads(cpus)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        job(corpus, folder, worker)
        yield folder if worker.rank == 0 else None


def _first_worker_failure(error: BaseException | None) -> BaseException | None:
    return next(iter(getattr(error, "worker_failures", {}).values()), None)
