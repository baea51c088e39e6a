"""What a job has saved to carry on from: its last checkpoint, and its best few."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from shiyun.core.storage import Place

BEST_KEPT = 2


@dataclass(frozen=True)
class Checkpoints:
    """Each is a folder named by its step, and by its validation loss if it has one."""

    place: Place

    def latest(self, scratch: Path) -> Path | None:
        saved = self.place.children()
        return saved[-1].fetch(scratch) if saved else None

    @contextmanager
    def saving(self, step: int, loss: float | None = None) -> Iterator[Path]:
        """Yield a folder to fill. Older checkpoints go only once this one is whole."""
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
            name = f"{step:09d}" + ("" if loss is None else f"_{loss:.4f}")
            (self.place / name).put(Path(scratch))
        saved = self.place.children()
        scored = [each for each in saved if "_" in each.name]
        best = sorted(scored, key=lambda each: float(each.name.partition("_")[2]))[:BEST_KEPT]
        for each in saved[:-1]:
            if each not in best:
                each.remove()
