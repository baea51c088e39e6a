"""What a sweep costs beside its trials run bare, and what a shared stage saves."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import yaml

from benchmarks.race import Figures, Row, Setting, seconds
from benchmarks.stack import own_home, shiyun
from shiyun.core.task import Worker
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.task import TASK
from shiyun.workflows.work import train_and_score

SPACES: dict[str, list[object]] = {
    "padding": ["none", "2-2-3", "2-3-2", "3-2-2"],
    "tau": [0, 0.1, 0.15, 0.2, 0.3, 0.4],
}


def measure(setting: Setting) -> Iterator[Row]:
    """A sweep takes minutes, so it is timed once."""
    with own_home() as home:
        shiyun("data", "fetch")
        # First, or it would start from the stage that the τ sweep keeps.
        one = seconds(lambda: shiyun("train", "quatrain", "name=one", f"profile={setting.profile}"))
        took = {key: seconds(partial(_sweep, setting, key, home)) for key in SPACES}
        trials = [{"profile": setting.profile, "padding": each} for each in SPACES["padding"]]
        at_once = min(len(trials), os.cpu_count() or 1)
        with ProcessPoolExecutor(at_once, get_context("spawn")) as pool:
            alone = partial(_bare, threads=(os.cpu_count() or 1) // at_once)
            bare = seconds(lambda: list(pool.map(alone, trials)))
    work = "the padding sweep, seconds"
    yield Row(work, "its trials, bare", Figures([took["padding"]]), Figures([bare]), 1.1, True)
    for peer, each in (
        ("six bare runs, from those four", bare / len(trials)),
        ("six of `shiyun train`, from one", one),
    ):
        six = Figures([each * len(SPACES["tau"])])
        yield Row("a six-value τ sweep, seconds", peer, Figures([took["tau"]]), six, 0.5, True)


def _sweep(setting: Setting, key: str, home: Path) -> None:
    question = {"task": "quatrain", "base": {"name": key}, "space": {key: SPACES[key]}}
    (home / "sweep.yaml").write_text(yaml.safe_dump(question))
    shiyun("sweep", home / "sweep.yaml", f"profile={setting.profile}")


def _bare(settings: dict[str, object], threads: int) -> None:
    torch.set_num_threads(threads)
    config = QuatrainConfig.resolve(settings)
    with TemporaryDirectory() as folder:
        train_and_score(TASK, config, [], TASK.prepare(config), Path(folder), Worker())
