"""The connection to MLflow."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.tracking.uri import has_own_server, shown_uri, tracking_uri, without_secrets


def client() -> MlflowClient:
    return _client(tracking_uri())


@cache
def _client(uri: str) -> MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # The first client makes the tables, which two processes must not do together.
    with FileLock(state_folder("locks") / "store.lock"), plain_errors():
        opened = MlflowClient(uri, uri)
        opened.search_registered_models(max_results=1)
    return opened


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except MlflowException as error:
        cause = without_secrets(str(error.message))
        raise UserError(f"MLflow at {shown_uri()} failed: {cause}") from None


@plain_errors()
def experiment_id(name: str) -> str:
    store = client()
    with FileLock(state_folder("locks") / "experiments.lock"):
        experiment = store.get_experiment_by_name(name)
        if experiment is None:
            # Left to itself, a local store puts artifacts under whichever folder it was run from.
            location = None if has_own_server() else (state_folder("artifacts") / name).as_uri()
            # Without this tag, the UI opens on its page for language-model traces.
            kind = {"mlflow.experimentKind": "custom_model_development"}
            return store.create_experiment(name, location, kind)
        if experiment.lifecycle_stage == "deleted":
            store.restore_experiment(experiment.experiment_id)
        return str(experiment.experiment_id)
