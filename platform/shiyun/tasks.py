"""The tasks that the platform knows. A new one is a folder, and a line here."""

from importlib import import_module
from pathlib import Path
from typing import Any

from shiyun.core.errors import UserError
from shiyun.core.model_folder import read_manifest
from shiyun.core.task import Task

_MODULES = {"quatrain": "shiyun.quatrain.task"}


def task_named(name: str) -> Task:
    if name not in _MODULES:
        raise UserError(f"Unknown task {name!r}. The tasks are: {', '.join(_MODULES)}.")
    task: Task = import_module(_MODULES[name]).TASK
    return task


def task_of(folder: Path) -> Task:
    return task_named(read_manifest(folder).task)


def open_model(folder: Path) -> Any:
    return task_of(folder).load(folder)
