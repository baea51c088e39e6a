"""Settings that keep Ray, MLflow and Hugging Face from contacting anyone."""

import os
import sys

# Holds the real home folder under a Ray head, which is given a private one.
USER_HOME = "SHIYUN_USER_HOME"

_NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # a head posts one report even with stats off
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "HF_HUB_DISABLE_TELEMETRY": "1",
}
_ONE_MACHINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this makes the node 127.0.0.1
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
}


def stay_local() -> None:
    """Call before importing Ray or MLflow, which read these as they load."""
    os.environ.update(_NO_TELEMETRY)
    if USER_HOME in os.environ:
        os.environ["HOME"] = os.environ[USER_HOME]
    # A worker takes its address from its cluster, which may span machines.
    if not (os.environ.get("RAY_ADDRESS") or "RAY_RAYLET_PID" in os.environ):
        for name, value in _ONE_MACHINE.items():
            os.environ.setdefault(name, value)
