"""Running a plan's trials on Ray Tune, each as a child run."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean

from shiyun.cluster.capacity import allot
from shiyun.cluster.early_stopping import Stopping
from shiyun.cluster.job import Job, Unfinished
from shiyun.cluster.tune import run_trials
from shiyun.core.config import RunConfig
from shiyun.core.errors import UserError
from shiyun.core.progress import note, progress
from shiyun.core.task import Corpus
from shiyun.workflows.plan import Plan
from shiyun.workflows.question import Arm, label_of
from shiyun.workflows.recording import Recorder, record_result
from shiyun.workflows.search import Search
from shiyun.workflows.staging import Staging
from shiyun.workflows.work import Finished
from shiyun.workflows.workspace import Workspace, workspace


@contextmanager
def trained(plan: Plan, title: str, stop_early: bool = False) -> Iterator[Trials]:
    """Run every trial. Their models and their open parent run last until the block ends."""
    first, question = plan.first, plan.question
    configs = [c for arm in plan.arms.items() for c in plan.trials_of(*arm).values()]
    params = {**first.settings(), **plan.space, "seeds": plan.options.seeds}
    each_trial = [(c.model_dump(exclude={"scaling"}), plan.corpus(c).fingerprints) for c in configs]
    identity = question.trials, each_trial
    corpus = plan.corpus(first).fingerprints
    with workspace(title, first, params, corpus, plan.options.resume, identity) as space:
        staging = Staging(plan.task, space)
        staging.run(((c, plan.corpus(c)) for c in configs), only_shared=bool(question.trials))
        stopping: Stopping = "never"
        if stop_early and plan.options.seeds == 1:
            stopping = "asha" if question.trials else "clear losers"
        allotment = allot(first.scaling, plan.trial_count)
        heading = f"Sweeping {plan.trial_count} trials, {allotment.concurrent_runs} at a time"
        with progress(heading) as advance:
            trials = Trials(plan, space, staging, advance)
            run_trials(trials.jobs(), allotment, space.place, trials, stopping)
        yield trials


class Trials(Recorder):
    """Arms go by their labels, and trials by their names. With one seed, those are the same."""

    def __init__(
        self, plan: Plan, space: Workspace, staging: Staging, advance: Callable[[float], None]
    ) -> None:
        super().__init__(plan.trial_count, advance)
        self.plan, self.workspace, self._staging = plan, space, staging
        self._search = Search(plan, space.run) if plan.question.trials else None
        self.arms: dict[str, Arm] = {}
        self.configs: dict[str, dict[str, RunConfig]] = {}  # by arm, then by trial
        self.finished: dict[str, Finished] = {}

    def jobs(self) -> Iterator[tuple[Job, Corpus]]:
        """What is still to do. What an earlier driver saw end is only taken note of."""
        for label, arm in self._search.arms() if self._search else self.plan.arms.items():
            self.arms[label], self.configs[label] = arm, {}
            try:
                self.configs[label] = self.plan.trials_of(label, arm)
            except UserError as error:  # a search may draw settings that do not fit together
                self.unfinished[label] = Unfinished("failed", str(error))
                self._tell_search(label)
            for name, config in self.configs[label].items():
                corpus = self.plan.corpus(config)
                run = self.workspace.run.child(name, config.settings(), corpus.fingerprints)
                self.runs[name], ending = run, run.recall("settled")
                if ending and ending["status"] == "KILLED":
                    self.close(name, Unfinished("stopped", ending["cause"]))
                elif failure := self._staging.failure(config, corpus):
                    self.close(name, failure)
                elif (job := self._staging.job(name, config, corpus)).result.exists():
                    self.ended(job, None)
                else:
                    yield job, corpus

    def ended(self, job: Job, unfinished: Unfinished | None) -> None:
        if unfinished is None:
            result = Finished.read(job.result.fetch(self.workspace.folder))
            if not self.runs[job.name].recall("settled"):
                record_result(self.runs[job.name], result)
            self.finished[job.name] = result
        self.close(job.name, unfinished)

    def close(self, name: str, unfinished: Unfinished | None) -> None:
        super().close(name, unfinished)
        note(f"  {name}: {unfinished.cause if unfinished else 'finished'}")
        if not unfinished:
            self.merit(name)  # a metric that is never logged shows now, and not at the end
        self._tell_search(next(label for label in self.configs if name in self.configs[label]))

    def sound(self, label: str) -> dict[str, Finished]:
        """An arm's trials that finished with no fault, so that they may win."""
        finished = {
            name: self.finished[name] for name in self.configs[label] if name in self.finished
        }
        return {name: each for name, each in finished.items() if not each.scores.valid.faults}

    def merit(self, name: str) -> float:
        """What a finished trial is selected by. Higher is better."""
        question, latest = self.plan.question, self.runs[name].latest
        metric = question.metric or f"valid/{self.finished[name].scores.valid.measure}"
        if metric not in latest:
            if name in self.configs.get(label_of(question.baseline or {}), ()):
                return -math.inf  # a baseline may lack the very thing that is measured
            logged = ", ".join(each for each in sorted(latest) if not each.startswith("test/"))
            raise UserError(f"{name} logged no {metric}. Choose one of {logged}, and --resume.")
        return latest[metric][1] * (-1 if question.goal == "min" else 1)

    def arm_merit(self, label: str) -> float | None:
        return fmean(map(self.merit, sound)) if (sound := self.sound(label)) else None

    def _tell_search(self, label: str) -> None:
        if self._search and self.configs[label].keys() <= {*self.finished, *self.unfinished}:
            self._search.tell(label, self.arm_merit(label))
