"""A model is a folder of plain files. Its manifest says what it is and proves it whole."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from shiyun.core.config import describe_invalid
from shiyun.core.errors import UserError

FORMAT_VERSION = 1
MANIFEST = "shiyun.json"


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    task: str
    config: dict[str, Any]
    fingerprints: dict[str, str]
    sha256: dict[str, str]


def seal(folder: Path, task: str, config: BaseModel, fingerprints: dict[str, str]) -> None:
    """Write the manifest for the files now in `folder`."""
    manifest = Manifest(
        task=task,
        config=config.model_dump(mode="json"),
        fingerprints=fingerprints,
        sha256={file.name: file_sha256(file) for file in sorted(folder.iterdir())},
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} is not a model folder: it has no {MANIFEST}.")
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError as invalid:
        cause = describe_invalid(invalid.errors())
        raise UserError(f"{folder / MANIFEST} is damaged ({cause}).") from None
    if manifest.format_version > FORMAT_VERSION:
        raise UserError(
            f"{folder} has format {manifest.format_version}, and this Shiyun reads up to "
            f"{FORMAT_VERSION}. Upgrade Shiyun."
        )
    return manifest


def verify(folder: Path) -> Manifest:
    """The manifest of a folder whose files are all as they were saved."""
    manifest = read_manifest(folder)
    for name, expected in manifest.sha256.items():
        file = folder / Path(name).name
        if not file.is_file() or file_sha256(file) != expected:
            raise UserError(f"The model in {folder} is damaged: {name} is missing or changed.")
    return manifest


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
