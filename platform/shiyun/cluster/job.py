"""Work as a Ray worker sees it, and why it may not finish."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import ray.exceptions
import torch

from shiyun.core.checkpoints import Checkpoints
from shiyun.core.errors import UserError
from shiyun.core.storage import Place
from shiyun.core.task import Corpus, Report, Worker

# How often a job is started again, from its last checkpoint, after losing a worker.
RETRIES = 2

OnReport = Callable[[Report], None]
# The worker of rank 0 makes the folder, and leaves the result in it.
Work = Callable[[Corpus, Path, Worker], None]


@dataclass(frozen=True)
class Job:
    """It reads and writes nothing but shared storage."""

    name: str
    work: Work
    stages: Mapping[str, Place]
    result: Place
    checkpoints: Place

    def carry_out(self, corpus: Corpus, worker: Worker, cpus: int) -> None:
        torch.set_num_threads(cpus)
        with tempfile.TemporaryDirectory() as temporary:
            scratch = Path(temporary)
            stages = {name: place.fetch(scratch) for name, place in self.stages.items()}
            worker = replace(worker, stages=stages, checkpoints=Checkpoints(self.checkpoints))
            self.work(corpus, scratch / "result", worker)
            if worker.rank == 0:
                if not self.result.exists():  # another driver may have done a stage meanwhile
                    self.result.put(scratch / "result")
                self.checkpoints.remove()


@dataclass(frozen=True)
class Unfinished:
    # One that is lost had its process or its node die, so it may finish if it is tried again.
    status: Literal["stopped", "failed", "lost"]
    cause: str

    @classmethod
    def because_of(cls, error: BaseException | None) -> Unfinished:
        """The first cause, without the wrappers and tracebacks that Ray adds."""
        while inner := _wrapped(error):
            error = inner
        message = next(iter(str(error).splitlines()), "")
        if isinstance(error, UserError):
            return cls("failed", str(error))
        if isinstance(error, _OUT_OF_MEMORY) or "can't allocate memory" in message:
            return cls("failed", f"It ran out of memory. Try a smaller batch or model. {message}")
        if isinstance(error, ray.exceptions.RayError) or "/gloo/" in message or "NCCL" in message:
            return cls("lost", f"A worker died: {message}")
        return cls("failed", f"{type(error).__name__}: {message}")


_OUT_OF_MEMORY = (MemoryError, torch.OutOfMemoryError, ray.exceptions.OutOfMemoryError)


def _wrapped(error: BaseException | None) -> BaseException | None:
    failures = getattr(error, "worker_failures", {}).values()
    inner = getattr(error, "cause", None) or getattr(error, "health_check_failure", None)
    return inner if isinstance(inner, BaseException) else next(iter(failures), None)
