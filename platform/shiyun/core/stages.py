"""Where each stage of a run is kept, so that it is done once."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from shiyun.core.storage import Place, storage
from shiyun.core.task import Stage

# What a stage leaves depends on these packages alone.
_SHARED_PACKAGES = ("core", "text", "corpora", "scoring")


def stage_places(task: str, stages: Sequence[Stage]) -> Iterator[tuple[Stage, Place]]:
    """A place's name covers its stage's inputs, those of the stages before, and the task's code."""
    key, kept = hashlib.sha256(_code_digest(task)), storage() / "stages"
    for stage in stages:
        key.update(json.dumps([stage.name, stage.inputs], sort_keys=True).encode())
        yield stage, kept / f"{stage.name}-{key.hexdigest()[:16]}"


@cache
def _code_digest(task: str) -> bytes:
    """Bundled data and stored formats too, so that an edit or an upgrade leaves nothing stale."""
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for name in (*_SHARED_PACKAGES, task):
        for file in sorted((package / name).rglob("*")):
            if file.suffix in (".py", ".txt", ".jsonl"):
                digest.update(file.read_bytes())
    return digest.digest()
