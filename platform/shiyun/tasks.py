"""The tasks that the platform knows. A new one is a folder, and a line here."""

from importlib import import_module
from pathlib import Path
from typing import Any

from shiyun.core.errors import UserError, WrongTaskError
from shiyun.core.model_folder import read_manifest
from shiyun.core.task import Task

_MODULES = {"quatrain": "shiyun.quatrain.task", "style": "shiyun.style.task"}
TASK_NAMES = tuple(_MODULES)


def task_named(name: str) -> Task:
    if name not in _MODULES:
        raise UserError(f"Unknown task {name!r}. The tasks are: {', '.join(_MODULES)}.")
    task: Task = import_module(_MODULES[name]).TASK
    return task


def task_of(folder: Path) -> Task:
    return task_named(read_manifest(folder).task)


def open_model(folder: Path, name: str | None = None, task: str | None = None) -> Any:
    """`name` is what its results will call it. With `task`, a model of another task is refused."""
    found = read_manifest(folder).task
    if task not in (None, found):
        raise WrongTaskError(f"{name} is a {found} model, and this needs a {task} one.")
    model = task_named(found).load(folder)
    model.name = name or model.name
    return model
