"""Two Ray Train workers against one, on the same global batch."""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.race import Figures, Row, Setting
from benchmarks.stack import own_home
from benchmarks.training import corpus_for
from shiyun.cluster.capacity import allot
from shiyun.cluster.connection import connected
from shiyun.cluster.job import Job
from shiyun.cluster.train import run_on_workers
from shiyun.core.config import Scaling
from shiyun.core.storage import Place
from shiyun.core.task import Worker
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.training import train

# Until the first of these steps, memory is still being taken from the system.
_FIRST, _LAST = 30, 70


def measure(setting: Setting) -> Iterator[Row]:
    few = {"train.steps": _LAST + 1, "train.warm_share": 1, "train.validations": 1}
    config = QuatrainConfig.resolve({"profile": setting.profile, **few})
    rates = {2: Figures(), 1: Figures()}
    with own_home() as home, connected():
        corpus, place = corpus_for(setting.profile), Place.at(home)
        for workers in [*rates] * setting.repeats:
            job = Job("", partial(_timed_steps, config), {}, place / "result", place / "unused")
            job.result.remove()
            allotment = replace(allot(Scaling(workers=workers), 1), cpus=1)
            if failure := run_on_workers(job, corpus, allotment, place, lambda report: None):
                raise RuntimeError(failure.cause)
            rates[workers].values.append(float((home / "result/rate").read_text()))
    yield Row("two workers of one core, steps a second", "one", rates[2], rates[1], 1.7)


def _timed_steps(
    config: QuatrainConfig, corpus: QuatrainCorpus, folder: Path, worker: Worker
) -> None:
    clock: dict[int, float] = {}
    train(
        config, corpus, replace(worker, report=lambda r: clock.update({r.step: time.monotonic()}))
    )
    folder.mkdir()
    (folder / "rate").write_text(str((_LAST - _FIRST) / (clock[_LAST] - clock[_FIRST])))
