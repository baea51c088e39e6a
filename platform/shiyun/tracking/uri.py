"""Where MLflow keeps things: SQLite in Shiyun's home, or whatever MLFLOW_TRACKING_URI names."""

import os
import re
from pathlib import Path

from shiyun.core.files import state_folder

_SQLITE = "sqlite:///"


def tracking_uri() -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{_SQLITE}{state_folder('mlflow')}/mlflow.db"
    if uri.startswith(_SQLITE):
        return f"{_SQLITE}{Path(uri.removeprefix(_SQLITE)).absolute()}"
    return uri if ":" in uri or uri == "databricks" else str(Path(uri).absolute())


def shown_uri() -> str:
    return without_secrets(tracking_uri())


def without_secrets(text: str) -> str:
    """Any URI in it loses its user and password."""
    return re.sub(r"://[^/\s]*@", "://", text)


def has_own_server() -> bool:
    return tracking_uri().startswith(("http://", "https://", "databricks"))
