"""Registered models, and the `champion` alias that serving follows."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from shiyun.core.config import MODEL_NAME
from shiyun.core.errors import NotFoundError, UserError
from shiyun.core.files import atomically, state_folder
from shiyun.core.model_folder import verify
from shiyun.tasks import TASK_NAMES
from shiyun.tracking.store import client, plain_errors
from shiyun.tracking.uri import tracking_uri

CHAMPION = "champion"
MODEL_ARTIFACT = "model"

_REFERENCE = re.compile(f"({MODEL_NAME})(?:@(?:([0-9]{{1,9}})|({MODEL_NAME})))?")
_FORMER_CHAMPIONS = "shiyun.former_champions"
_LONGEST_HISTORY = 200


@dataclass(frozen=True)
class Version:
    name: str
    number: int
    source: str

    def __str__(self) -> str:
        return f"{self.name}@{self.number}"


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


@plain_errors()
def resolve(reference: str) -> Version:
    """`name@3`, `name@alias`, or `name` alone for its champion."""
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise NotFoundError(f"{reference!r} is not a registry name like quatrain@champion.")
    name, number, alias = match.groups()
    model = _registered(name)
    if model is None:
        arguments = name if name in TASK_NAMES else f"{'|'.join(TASK_NAMES)} name={name}"
        raise NotFoundError(
            f"There is no model named {name} yet. `shiyun train {arguments}` makes one."
        )
    number = number or model.aliases.get(alias or CHAMPION)
    if (
        number is None
        or (found := _unless_missing(client().get_model_version, name, number)) is None
    ):
        raise NotFoundError(f"There is no {reference}. `shiyun models list` shows what is.")
    return Version(name, int(found.version), found.source)


def champion(name: str) -> Version | None:
    try:
        return resolve(name)
    except NotFoundError:
        return None


@plain_errors()
def fetch(version: Version) -> Path:
    """The version's folder on this machine, copied from the store on first use."""
    digest = hashlib.sha256(version.source.encode()).hexdigest()[:12]
    folder = state_folder("models") / f"{version.name}-{version.number}-{digest}"
    with FileLock(state_folder("locks") / f"{folder.name}.lock"):
        if not folder.exists():
            with atomically(folder) as draft:
                copy = download_artifacts(
                    version.source, dst_path=str(draft.parent), tracking_uri=tracking_uri()
                )
                verify(Path(copy))
                Path(copy).rename(draft)
    return folder


def lock(name: str) -> FileLock:
    """Held around every change to a registered model."""
    return FileLock(state_folder("locks") / f"registry-{name}.lock", is_singleton=True)


@plain_errors()
def register(name: str, run_id: str, tags: dict[str, str]) -> Version:
    """Make the model that a run logged the next version of `name`, unless it is one already."""
    source = f"{client().get_run(run_id).info.artifact_uri}/{MODEL_ARTIFACT}"
    with lock(name):
        if _registered(name) is None:
            client().create_registered_model(name)
        earlier = client().search_model_versions(f"run_id = '{run_id}'")
        created = (
            earlier[0] if earlier else client().create_model_version(name, source, run_id, tags)
        )
    return Version(name, int(created.version), source)


@plain_errors()
def crown(version: Version) -> None:
    with lock(version.name):
        present = champion(version.name)
        if present and present != version:
            _remember(version.name, [*_former_champions(version.name), present.number])
        client().set_registered_model_alias(version.name, CHAMPION, str(version.number))


@plain_errors()
def roll_back(name: str) -> Version:
    """Give the alias back to the champion before this one, if that is still whole."""
    with lock(name):
        present = resolve(name)
        history = [number for number in _former_champions(name) if number != present.number]
        if not history:
            raise UserError(f"{name} has no earlier champion to roll back to.")
        former = resolve(f"{name}@{history.pop()}")
        verify(fetch(former))
        client().set_registered_model_alias(name, CHAMPION, str(former.number))
        _remember(name, history)
    return former


@plain_errors()
def list_versions() -> list[dict[str, Any]]:
    champions = {
        model.name: str(model.aliases.get(CHAMPION))
        for model in client().search_registered_models(max_results=1000)
    }
    return [
        {
            "model": f"{found.name}@{found.version}",
            "champion": champions.get(found.name) == str(found.version),
            "created": datetime.fromtimestamp(found.creation_timestamp // 1000, UTC).isoformat(),
            "run_id": found.run_id,
            "tags": found.tags,
        }
        for found in client().search_model_versions(order_by=["name", "version_number"])
    ]


@plain_errors()
def run_of(version: Version) -> str:
    return str(client().get_model_version(version.name, str(version.number)).run_id)


def _registered(name: str) -> Any:
    return _unless_missing(client().get_registered_model, name)


def _unless_missing(get: Any, *arguments: str) -> Any:
    try:
        return get(*arguments)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None


def _former_champions(name: str) -> list[int]:
    return list(json.loads(_registered(name).tags.get(_FORMER_CHAMPIONS, "[]")))


def _remember(name: str, history: list[int]) -> None:
    client().set_registered_model_tag(
        name, _FORMER_CHAMPIONS, json.dumps(history[-_LONGEST_HISTORY:])
    )
