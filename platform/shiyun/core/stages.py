"""Where each stage of a run is kept, so that it is done once."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from shiyun.core.files import state_folder
from shiyun.core.model_folder import FORMAT_VERSION
from shiyun.core.task import Stage


def stage_folders(stages: Sequence[Stage]) -> Iterator[tuple[Stage, Path]]:
    """A folder's name covers its stage's inputs, those of the stages before, and the release."""
    key = hashlib.sha256(f"{version('shiyun')} {FORMAT_VERSION}".encode())
    for stage in stages:
        key.update(json.dumps([stage.name, stage.inputs], sort_keys=True).encode())
        yield stage, state_folder("stages") / f"{stage.name}-{key.hexdigest()[:16]}"
