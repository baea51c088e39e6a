"""From what a user calls a model to the model itself."""

from pathlib import Path
from typing import Any

from shiyun.core.errors import UserError
from shiyun.core.model_folder import MANIFEST
from shiyun.tasks import open_model


def locate_model(model: str) -> tuple[str, Path]:
    """The exact name and the folder of a model given as a folder or as a registry name."""
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return model, folder
    # Imported late, because a model folder needs no MLflow.
    from shiyun.tracking import registry

    if not registry.is_reference(model):
        raise UserError(
            f"{model} is neither a model folder (with a {MANIFEST}) nor a registry name "
            "like quatrain@champion."
        )
    version = registry.resolve(model)
    return str(version), registry.fetch(version)


def load_model(model: str, task: str | None = None) -> Any:
    name, folder = locate_model(model)
    return open_model(folder, name, task)
