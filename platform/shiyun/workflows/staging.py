"""Doing the stages that runs share, each once."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from filelock import FileLock

from shiyun.core.config import RunConfig
from shiyun.core.files import state_folder
from shiyun.core.progress import note
from shiyun.core.stages import stage_folders
from shiyun.core.task import RECORD, SUMMARY, Corpus, Task
from shiyun.tracking.runs import Run
from shiyun.workflows.recording import run_tracked


def run_stages(
    task: Task, configs: Sequence[RunConfig], corpus: Corpus, parent: Run, storage: Path
) -> list[dict[str, Path]]:
    """For each config, the folder of each of its stages. One that must be done is a child run."""
    all_done: list[dict[str, Path]] = []
    for config in configs:
        done: dict[str, Path] = {}
        for stage, folder in stage_folders(task.stages(config, corpus)):
            if not any(folder in earlier.values() for earlier in all_done):
                with FileLock(state_folder("locks") / f"{folder.name}.lock"):
                    if folder.exists():
                        note(f"Stage {stage.name}: done before")
                    else:
                        title, job = f"Stage {stage.name}", partial(stage.run, config)
                        run = parent.child(title.lower(), config.settings())
                        made, _ = run_tracked(
                            job, corpus, done, config.scaling, storage, run, title
                        )
                        made.rename(folder)
                        run.end()
                _record(parent, folder)
            done[stage.name] = folder
        all_done.append(done)
    return all_done


def _record(run: Run, folder: Path) -> None:
    summary = folder / RECORD / SUMMARY
    if summary.exists():
        run.log_folder(folder / RECORD, f"stages/{folder.name}")
        note(f"  {summary.read_text('utf-8')}")
    run.tag(f"stage.{folder.name}", summary.read_text("utf-8") if summary.exists() else "used")
