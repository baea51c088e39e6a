"""Where a run keeps its work until it has finished, so that `--resume` can take it up."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from shiyun.cluster.capacity import allot, require_shared
from shiyun.cluster.connection import connected
from shiyun.cluster.job import Job, Work
from shiyun.core.config import RunConfig, Settings
from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.core.progress import note
from shiyun.core.storage import Place, storage
from shiyun.corpora.splits import fingerprint
from shiyun.tracking.runs import Run, tracked_run


@dataclass(frozen=True)
class Workspace:
    run: Run
    folder: Path  # on the driver: the journal, and copies from storage
    place: Place  # in shared storage: checkpoints and results

    def job(
        self, name: str, work: Work, stages: Mapping[str, Place], result: Place | None = None
    ) -> Job:
        own = self.place / fingerprint([name])
        return Job(name, work, stages, result or own / "result", own / "checkpoints")


@contextmanager
def workspace(
    title: str,
    config: RunConfig,
    params: Settings,
    corpus: Mapping[str, str],
    resume: bool,
    identity: object = None,
) -> Iterator[Workspace]:
    """A run resumes one with the same title, settings, corpus and `identity`."""
    # More or fewer workers give the same updates, so a run may go on with what is at hand.
    settings = [item for item in params.items() if not item[0].startswith("scaling.")]
    key = fingerprint(map(repr, [version("shiyun"), title, settings, corpus, identity]))
    with ExitStack() as stack:
        earlier = _unfinished(key, stack)
        if resume and not earlier:
            raise UserError("There is no unfinished run with these settings and data to resume.")
        if earlier and not resume:
            note("A run with these settings is unfinished. This is a new one: see --resume.")
        name = earlier[-1] if resume else f"{key}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        stack.enter_context(_lock(name))
        stack.enter_context(connected())
        allot(config.scaling, runs=1)  # refuses what cannot be placed, before a run is opened
        place = storage() / "runs" / name
        require_shared(place / "probe")
        folder = state_folder(f"runs/{name}")
        try:
            with tracked_run(config.name, title, params, corpus, folder) as run:
                yield Workspace(run, folder, place)
        except KeyboardInterrupt:
            note("Stopped. The same command with --resume carries on from here.")
            raise
        for each in {name, *earlier}:
            (storage() / "runs" / each).remove()
            shutil.rmtree(state_folder("runs") / each, ignore_errors=True)


def _unfinished(key: str, stack: ExitStack) -> list[str]:
    """Those that no living driver holds, oldest first. They are held from now on."""
    names = []
    for folder in sorted(state_folder("runs").glob(f"{key}-*")):
        with suppress(Timeout):
            stack.enter_context(_lock(folder.name))
            names.append(folder.name)
    return names


def _lock(name: str) -> FileLock:
    return FileLock(state_folder("locks") / f"run-{name}.lock", timeout=0, is_singleton=True)
