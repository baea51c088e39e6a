"""What Ray costs and gives: a sweep against its trials run bare, and two workers against one."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import yaml

from benchmarks.race import Figures, Row, Setting, seconds
from benchmarks.stack import own_home, shiyun
from shiyun.cluster.capacity import allot
from shiyun.cluster.connection import connected
from shiyun.cluster.job import Job
from shiyun.cluster.train import run_on_workers
from shiyun.core.config import Scaling
from shiyun.core.storage import Place
from shiyun.core.task import Worker
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.task import TASK
from shiyun.quatrain.training import train
from shiyun.workflows.work import train_and_score

SPACES: dict[str, list[object]] = {
    "padding": ["none", "2-2-3", "2-3-2", "3-2-2"],
    "tau": [0, 0.1, 0.15, 0.2, 0.3, 0.4],
}


def measure(setting: Setting) -> Iterator[Row]:
    """A sweep takes minutes, so it is timed once."""
    with own_home() as home:
        yield _two_workers(setting, home)
        took = {key: seconds(partial(_sweep, setting, key, home)) for key in SPACES}
        trials = [{"profile": setting.profile, "padding": each} for each in SPACES["padding"]]
        at_once = min(len(trials), os.cpu_count() or 1)
        with ProcessPoolExecutor(at_once, get_context("spawn")) as pool:
            alone = partial(_bare, threads=(os.cpu_count() or 1) // at_once)
            bare = seconds(lambda: list(pool.map(alone, trials)))
    work = "the padding sweep, seconds"
    yield Row(work, "its trials, bare", Figures([took["padding"]]), Figures([bare]), 1.1, True)
    six = Figures([bare * len(SPACES["tau"]) / len(trials)])
    work = "a six-value τ sweep, seconds"
    yield Row(work, "six bare runs, from those four", Figures([took["tau"]]), six, 0.5, True)


def _sweep(setting: Setting, key: str, home: Path) -> None:
    question = {"task": "quatrain", "base": {"name": key}, "space": {key: SPACES[key]}}
    (home / "sweep.yaml").write_text(yaml.safe_dump(question))
    shiyun("sweep", home / "sweep.yaml", f"profile={setting.profile}")


def _bare(settings: dict[str, object], threads: int) -> None:
    torch.set_num_threads(threads)
    config = QuatrainConfig.resolve(settings)
    with TemporaryDirectory() as folder:
        train_and_score(TASK, config, [], TASK.prepare(config), Path(folder), Worker())


def _two_workers(setting: Setting, home: Path) -> Row:
    few = {"train.steps": 60, "train.warm_share": 1, "train.validations": 1}
    config = QuatrainConfig.resolve({"profile": setting.profile, **few})
    corpus, rates, place = TASK.prepare(config), {2: Figures(), 1: Figures()}, Place.at(home)
    with connected():
        for workers in [*rates] * setting.repeats:
            job = Job("", partial(_timed_steps, config), {}, place / "result", place / "unused")
            job.result.remove()
            allotment = replace(allot(Scaling(workers=workers), 1), cpus=1)
            if failure := run_on_workers(job, corpus, allotment, place, lambda report: None):
                raise RuntimeError(failure.cause)
            rates[workers].values.append(float((home / "result/rate").read_text()))
    return Row("two workers of one core, steps a second", "one", rates[2], rates[1], 1.7)


def _timed_steps(
    config: QuatrainConfig, corpus: QuatrainCorpus, folder: Path, worker: Worker
) -> None:
    clock: dict[int, float] = {}
    train(
        config, corpus, replace(worker, report=lambda r: clock.update({r.step: time.monotonic()}))
    )
    folder.mkdir()
    (folder / "rate").write_text(str(40 / (clock[50] - clock[10])))
