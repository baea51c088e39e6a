"""Several runs, as Ray Tune trials."""

import io
import logging
import os
import pickle
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ray import tune

from shiyun.cluster.connection import Allotment
from shiyun.cluster.early_stopping import StopClearLosers
from shiyun.cluster.train import run_on_workers
from shiyun.cluster.trial import Finished, Job, Outcome, Unfinished, carry_out
from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.task import Corpus, Report, Worker

_TUNE_SETTINGS = {
    "TUNE_FUNCTION_THREAD_TIMEOUT_S": "30",  # with less, reusing a stopped trial's actor can hang
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the code that closes the runs
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}


class Observer(Protocol):
    """Told in the driver of each trial, by its place among them."""

    def started(self, trial: int) -> None: ...
    def reported(self, trial: int, report: Report) -> None: ...
    def ended(self, trial: int, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class Trial:
    point: Settings  # what sets it apart from the others
    job: Job
    stages: Mapping[str, Path]


def run_trials(
    trials: Sequence[Trial], corpus: Corpus, allotment: Allotment, storage: Path, observer: Observer
) -> None:
    """As many at a time as the cluster holds."""
    os.environ.update(_TUNE_SETTINGS)
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    points, alone = [dict(each.point) for each in trials], allotment.workers == 1

    def trial(chosen: dict[str, Any], corpus: Corpus) -> None:
        os.environ.update(_TUNE_SETTINGS)
        mine = trials[points.index(chosen["point"])]
        if alone:
            _train_here(mine, corpus, allotment)
        else:
            _train_on_workers(mine, corpus, allotment, storage)

    # A trial that only drives Train workers must hold no CPU, or they would wait for it forever.
    resources = allotment.resources if alone else {"CPU": 0, "memory": 1e8}
    # Tune prints a banner however quiet it is told to be.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        tune.Tuner(
            tune.with_resources(tune.with_parameters(trial, corpus=corpus), resources),
            param_space={"point": tune.grid_search(points)},
            tune_config=tune.TuneConfig(
                scheduler=StopClearLosers() if alone else None,
                max_concurrent_trials=allotment.concurrent_runs,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="sweep",
                storage_path=str(storage),
                callbacks=[_Relay(points, observer)],
                verbose=0,
            ),
        ).fit()


def _train_here(trial: Trial, corpus: Corpus, allotment: Allotment) -> None:
    worker = Worker(_report, device="cuda" if allotment.gpus else "cpu", stages=trial.stages)
    with carry_out(trial.job, corpus, worker, allotment.cpus) as folder:
        assert folder is not None
        tune.report({}, checkpoint=tune.Checkpoint.from_directory(folder))


def _train_on_workers(trial: Trial, corpus: Corpus, allotment: Allotment, storage: Path) -> None:
    result = run_on_workers(trial.job, corpus, trial.stages, allotment, storage, _report)
    if isinstance(result, Unfinished):
        raise UserError(result.cause)
    tune.report({}, checkpoint=tune.Checkpoint.from_directory(result))


def _report(report: Report) -> None:
    tune.report({"report": report})


class _Relay(tune.Callback):
    """Runs in the driver, so it hears of a trial's end even when the trial's process is gone."""

    def __init__(self, points: Sequence[Settings], observer: Observer) -> None:
        self._points, self._observer = points, observer

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune saves its callbacks with the experiment, and an observer holds open connections.
        return tune.Callback, ()

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._observer.started(self._points.index(trial.config["point"]))

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if "report" in result:
            self._observer.reported(self._points.index(trial.config["point"]), result["report"])

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        outcome: Outcome = Unfinished("stopped", "stopped early, clearly behind")
        if trial.checkpoint:
            outcome = Finished.read(trial.checkpoint.path)
        self._observer.ended(self._points.index(trial.config["point"]), outcome)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        # Tune has just written this file. Its own getters look in storage, where it is not yet.
        file = trial.pickled_error_file
        error = pickle.loads(Path(file).read_bytes()) if file else UserError("Tune lost the trial.")
        self._observer.ended(self._points.index(trial.config["point"]), Unfinished.failed(error))
