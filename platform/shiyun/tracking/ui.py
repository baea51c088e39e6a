"""The MLflow UI that `shiyun up` runs."""

import sys

from shiyun.core.daemon import LOOPBACK, Daemon, free_port
from shiyun.core.files import state_folder
from shiyun.tracking.uri import tracking_uri

UI_PORT = 5000


def ui() -> Daemon:
    return Daemon("MLflow")


def start_ui() -> None:
    port = free_port(UI_PORT)
    ui().start(
        [
            *(sys.executable, "-m", "mlflow", "server", "--workers=1"),
            *(f"--host={LOOPBACK}", f"--port={port}"),
            f"--artifacts-destination={state_folder('artifacts')}",
        ],
        {
            # In the environment, where a password is not shown to other users.
            "MLFLOW_BACKEND_STORE_URI": tracking_uri(),
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # nine processes that we do not use
        },
        details={"url": f"http://{LOOPBACK}:{port}"},
    )
