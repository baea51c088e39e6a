"""Several jobs, as Ray Tune trials."""

import io
import logging
import os
import pickle
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

import ray
from ray import tune
from ray.tune.search import Searcher

from shiyun.cluster.capacity import Allotment
from shiyun.cluster.early_stopping import Stopping, scheduler
from shiyun.cluster.job import RETRIES, Job, Unfinished
from shiyun.cluster.train import run_on_workers
from shiyun.core.storage import Place
from shiyun.core.task import Corpus, Report, Worker

_TUNE_SETTINGS = {
    "TUNE_FUNCTION_THREAD_TIMEOUT_S": "30",  # with less, reusing a stopped trial's actor can hang
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Ctrl-C must reach the code that closes the runs
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
}


class Observer(Protocol):
    """Told in the driver of each job."""

    def reported(self, job: Job, report: Report) -> None: ...
    def ended(self, job: Job, unfinished: Unfinished | None) -> None: ...


def run_trials(
    jobs: Iterator[tuple[Job, Corpus]],
    allotment: Allotment,
    scratch: Place,
    observer: Observer,
    stopping: Stopping = "never",
) -> None:
    """A job is taken when there is room for it, so it may depend on those that have ended."""
    os.environ.update(_TUNE_SETTINGS, TUNE_MAX_PENDING_TRIALS_PG=str(allotment.concurrent_runs))
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    alone = allotment.workers == 1
    # A trial that only drives Train workers must hold no CPU, or they would wait for it forever.
    resources = allotment.resources if alone else {"CPU": 0, "memory": 1e8}
    tuner = tune.Tuner(
        tune.with_resources(_trial, resources),
        tune_config=tune.TuneConfig(
            search_alg=_Dealer(jobs, allotment, scratch),
            num_samples=-1,
            # Stopping a trial would leave its Train workers running.
            scheduler=scheduler(stopping if alone else "never"),
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            name=f"tune-{uuid4().hex}",
            storage_path=scratch.path,
            storage_filesystem=scratch.system,
            failure_config=tune.FailureConfig(max_failures=RETRIES),
            callbacks=[_Relay(observer)],
            verbose=0,
        ),
    )
    # Tune prints a banner however quiet it is told to be.
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        try:
            tuner.fit()
        except tune.TuneError as error:
            raise error.__cause__ or error.__context__ or error from None  # the observer's own


@dataclass(frozen=True, repr=False)
class _Parcel:
    job: Job
    corpus: ray.ObjectRef
    allotment: Allotment
    scratch: Place

    def __deepcopy__(self, memo: Any) -> _Parcel:
        return self


def _trial(config: dict[str, _Parcel]) -> None:
    """An error is reported and not raised, so Tune retries only a trial whose process died."""
    os.environ.update(_TUNE_SETTINGS)
    parcel = config["parcel"]
    job, corpus, allotment, unfinished = parcel.job, ray.get(parcel.corpus), parcel.allotment, None
    try:
        if allotment.workers == 1:
            worker = Worker(_report, device="cuda" if allotment.gpus else "cpu")
            job.carry_out(corpus, worker, allotment.cpus)
        else:
            unfinished = run_on_workers(job, corpus, allotment, parcel.scratch, _report)
    except Exception as error:
        unfinished = Unfinished.because_of(error)
    tune.report({"unfinished": unfinished})


def _report(report: Report) -> None:
    tune.report({"report": report})


class _Dealer(Searcher):
    def __init__(
        self, jobs: Iterator[tuple[Job, Corpus]], allotment: Allotment, scratch: Place
    ) -> None:
        super().__init__()
        self._jobs, self._allotment, self._scratch, self._running = jobs, allotment, scratch, 0
        self._shipped: dict[int, tuple[Corpus, ray.ObjectRef]] = {}

    def suggest(self, trial_id: str) -> Any:
        if self._running >= self._allotment.concurrent_runs:
            return None
        if (dealt := next(self._jobs, None)) is None:
            return self.FINISHED
        job, corpus = dealt
        if id(corpus) not in self._shipped:
            self._shipped[id(corpus)] = corpus, ray.put(corpus)
        self._running += 1
        return {
            "parcel": _Parcel(job, self._shipped[id(corpus)][1], self._allotment, self._scratch)
        }

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self._running -= 1

    def save(self, checkpoint_path: str) -> None:
        """A sweep is resumed from its journal, so Tune need keep nothing."""
        Path(checkpoint_path).touch()

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, ()


class _Relay(tune.Callback):
    """Runs in the driver, so it hears of a trial's end even when the trial's process is gone."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune saves its callbacks with the experiment, and an observer holds open connections.
        return tune.Callback, ()

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if "report" in result:
            self._observer.reported(trial.config["parcel"].job, result["report"])

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        stopped = Unfinished("stopped", "stopped early, behind the others")
        self._observer.ended(
            trial.config["parcel"].job, trial.last_result.get("unfinished", stopped)
        )

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        # Tune has just written this file. Its own getters look in storage, where it is not yet.
        unfinished = Unfinished("lost", "A worker died.")
        if file := trial.pickled_error_file:
            unfinished = Unfinished.because_of(pickle.loads(Path(file).read_bytes()))
        self._observer.ended(trial.config["parcel"].job, unfinished)
