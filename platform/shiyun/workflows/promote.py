"""Who becomes champion: only a sound model that beats the present one on the same data."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.files import atomically, require_vacant
from shiyun.core.model_folder import verify
from shiyun.tasks import open_model, task_of
from shiyun.tracking import registry
from shiyun.tracking.registry import Version


@dataclass(frozen=True)
class Promotion:
    model: str
    promoted: bool
    reason: str

    def __str__(self) -> str:
        return f"{self.model} is {'' if self.promoted else 'not '}the champion: {self.reason}."


def promote(version: Version, force: bool = False) -> Promotion:
    # One lock spans the contest and the change, or two winners could each beat the old champion.
    with registry.lock(version.name):
        folder = registry.fetch(version)
        task, challenger = task_of(folder), open_model(folder)
        present = registry.champion(version.name)
        if present == version:
            return Promotion(str(version), True, "it already was")
        if not force and (faults := task.faults(challenger)):
            return Promotion(str(version), False, "; ".join(faults))
        if present is None or force:
            registry.crown(version)
            return Promotion(str(version), True, "forced" if present else "there was none before")
        try:
            holder = registry.fetch(present)
            if task_of(holder) is not task:
                raise UserError("they do different tasks")
            ours, theirs = task.contest(challenger, open_model(holder))
        except UserError as error:
            reason = (
                f"it cannot be compared with {present} ({str(error).rstrip('.')}). "
                f"`shiyun models promote {version} --force` promotes it anyway"
            )
            return Promotion(str(version), False, reason)
        score, to_beat = ours.metrics[ours.measure], theirs.metrics[ours.measure]
        if score > to_beat:
            registry.crown(version)
        reason = (
            f"its {ours.measure} is {score:.2f} against {to_beat:.2f} for {present}, "
            f"both scored afresh on the same held-out data"
        )
        return Promotion(str(version), score > to_beat, reason)


def copy_model(folder: Path, destination: Path) -> None:
    require_vacant(destination)
    verify(folder)
    with atomically(destination.resolve()) as draft:
        shutil.copytree(folder, draft)
