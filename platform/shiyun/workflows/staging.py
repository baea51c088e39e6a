"""Doing the stages that runs share, each once, and making the jobs that build on them."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from filelock import FileLock

from shiyun.cluster.capacity import allot
from shiyun.cluster.job import Job, Unfinished
from shiyun.cluster.tune import run_trials
from shiyun.core.config import RunConfig
from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.core.progress import note, progress
from shiyun.core.stages import stage_places
from shiyun.core.storage import Place, chosen_storage
from shiyun.core.task import RECORD, SUMMARY, Corpus, Stage, Task
from shiyun.corpora.splits import fingerprint
from shiyun.workflows.recording import Recorder
from shiyun.workflows.work import train_and_score
from shiyun.workflows.workspace import Workspace


class _Need(NamedTuple):
    stage: Stage
    place: Place
    config: RunConfig
    corpus: Corpus


class Staging:
    def __init__(self, task: Task, workspace: Workspace) -> None:
        self._task, self._workspace = task, workspace
        self._failures: dict[str, Unfinished] = {}  # by the name of the stage's place
        self._kinds_done: set[str] = set()
        self._noted: set[str] = set()

    def run(self, trials: Iterable[tuple[RunConfig, Corpus]], only_shared: bool = False) -> None:
        """Each stage is a child run. Those at one depth run side by side."""
        for depth in zip_longest(*(self._needs(config, corpus) for config, corpus in trials)):
            needs = [need for need in depth if need and not self.failure(need.config, need.corpus)]
            users = Counter(need.place.name for need in needs)
            wanted = {
                need.place.name: need
                for need in needs
                if users[need.place.name] > 1 or not (need.stage.optional or only_shared)
            }
            with ExitStack() as locks:
                for name in sorted(wanted):
                    locks.enter_context(FileLock(state_folder("locks") / f"{name}.lock"))
                if missing := [need for need in wanted.values() if not need.place.exists()]:
                    self._do(missing, several=len(wanted) > 1)

    def failure(self, config: RunConfig, corpus: Corpus) -> Unfinished | None:
        names = (need.place.name for need in self._needs(config, corpus))
        return next((self._failures[name] for name in names if name in self._failures), None)

    def job(self, name: str, config: RunConfig, corpus: Corpus) -> Job:
        """It does for itself any stage that has not been done."""
        if failure := self.failure(config, corpus):
            raise UserError(failure.cause)
        done = self._done(config, corpus)
        needs = self._needs(config, corpus)
        own = [need.stage for need in needs if not (need.stage.name in done or need.stage.optional)]
        return self._workspace.job(name, partial(train_and_score, self._task, config, own), done)

    def _needs(self, config: RunConfig, corpus: Corpus) -> list[_Need]:
        placed = stage_places(self._task.name, self._task.stages(config, corpus))
        return [_Need(stage, place, config, corpus) for stage, place in placed]

    def _done(self, config: RunConfig, corpus: Corpus) -> dict[str, Place]:
        done = self._given(config)
        for need in self._needs(config, corpus):
            if need.place.exists():
                self._note(need)
                done[need.stage.name] = need.place
        return done

    def _given(self, config: RunConfig) -> dict[str, Place]:
        """The driver's own folders, copied to where other nodes can read them."""
        places = {}
        for name, folder in self._task.given(config).items():
            copy = self._workspace.place / f"given-{fingerprint([str(folder)])}"
            if chosen_storage() and not copy.exists():
                copy.put(folder)
            places[name] = copy if chosen_storage() else Place.at(folder)
        return places

    def _do(self, needs: list[_Need], several: bool) -> None:
        workspace, kind = self._workspace, needs[0].stage.name
        allotment = allot(needs[0].config.scaling, len(needs))
        with progress(f"Stage {kind}" + f", {len(needs)} times" * (len(needs) > 1)) as advance:
            recorder, jobs = Recorder(len(needs), advance), []
            for stage, place, config, corpus in needs:
                name, work = place.name, partial(stage.run, config)
                self._kinds_done.add(stage.name)
                title = f"stage {name if several else stage.name}"
                recorder.runs[name] = workspace.run.child(
                    title, config.settings(), corpus.fingerprints
                )
                jobs.append((workspace.job(name, work, self._done(config, corpus), place), corpus))
            run_trials(iter(jobs), allotment, workspace.place, recorder)
        self._failures |= recorder.unfinished

    def _note(self, need: _Need) -> None:
        """Record a stage, once, with the run that uses it."""
        run, name = self._workspace.run, need.place.name
        if name in self._noted:
            return
        self._noted.add(name)
        if need.stage.name not in self._kinds_done:
            note(f"Stage {need.stage.name}: done before")
        summary = "used"
        if need.stage.keeps_record:
            record = need.place.fetch(self._workspace.folder) / RECORD
            summary = (record / SUMMARY).read_text("utf-8")
            run.log_folder(record, f"stages/{name}")
            note(f"  {summary}")
        run.tag(f"stage.{name}", summary)
