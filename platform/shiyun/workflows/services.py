"""Starting, checking and stopping the local Ray head, MLflow UI and HTTP service."""

import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil
import requests
from filelock import FileLock

from shiyun.cluster.head import head, start_head, stop_head, wait_for_head
from shiyun.core.daemon import LOOPBACK, answers, is_free, local_session
from shiyun.core.errors import UserError
from shiyun.core.files import state_folder
from shiyun.core.progress import note
from shiyun.tracking.ui import start_ui, ui
from shiyun.tracking.uri import has_own_server, shown_uri, tracking_uri

DEFAULT_PORT = 8000
EVERY_INTERFACE = "0.0.0.0"


def up(port: int | None = None, share: bool = False) -> dict[str, Any]:
    """Start whatever is not running, and return when all of it answers."""
    with starting(port, share):
        pass
    return status()


@contextmanager
def starting(port: int | None, share: bool = False) -> Iterator[None]:
    """Bring the services up. If that fails, or the block does, stop what this call started."""
    if os.environ.get("RAY_ADDRESS"):
        raise UserError(
            "RAY_ADDRESS names another cluster, and this command runs a local one. Unset it, or "
            "use that cluster with `ray job submit` and `serve deploy serve/config.yaml`."
        )
    with ExitStack() as undo:
        with _lock():
            if head().details() is None:
                stop_head()  # what a crash left of it may still hold the port
            _start(check_port(port), share, undo)
        yield
        undo.pop_all()


def status() -> dict[str, Any]:
    """The address of each service that answers, and None for each that does not."""
    ray, mlflow, health = head().details() or {}, ui().details() or {}, _health()
    mlflow_url = mlflow["url"] if mlflow and answers(f"{mlflow['url']}/health") else None
    return {
        "ray": ray["url"] if ray and answers(ray["url"]) else None,
        "mlflow": shown_uri() if has_own_server() else mlflow_url,
        "serve": ray["serve_url"] if health else None,
        "metrics": ray.get("metrics"),
        "models": health["models"] if health else {},
        "jobs_run_in": ray.get("folder"),
    }


def down() -> list[str]:
    """Stop what `up` started, and say what that was."""
    with _lock():
        stopped = {"Ray and the HTTP service": stop_head(), "the MLflow UI": ui().stop()}
    return [name for name, was_running in stopped.items() if was_running]


def address_for_raters() -> str:
    running = head().details()
    if running is None:
        note("The links work once `shiyun up` has run. For other machines, add --share.")
        return _url(DEFAULT_PORT)
    if running["serve_host"] == LOOPBACK:
        note("The links work on this machine only. See `shiyun up --share` in docs/studies.md.")
        return running["serve_url"]
    cards = (address for each in psutil.net_if_addrs().values() for address in each)
    addresses = [card.address for card in cards if card.family == socket.AF_INET]
    outward = next((each for each in addresses if not each.startswith("127.")), LOOPBACK)
    return running["serve_url"].replace(LOOPBACK, outward)


def _start(port: int, share: bool, undo: ExitStack) -> None:
    running = head().details()
    host = running["serve_host"] if running else EVERY_INTERFACE if share else LOOPBACK
    if share and host == LOOPBACK:
        raise UserError("Shiyun is already up, for this machine only. Run `shiyun down` first.")
    new_head = running is None
    if new_head:
        note("Starting Ray")
        undo.callback(stop_head)
        start_head(
            {"MLFLOW_TRACKING_URI": tracking_uri()}, {"serve_url": _url(port), "serve_host": host}
        )
    # Imported while the head starts: MLflow and Ray Serve take seconds to load.
    from shiyun.cluster.connection import connected
    from shiyun.serving.application import deploy
    from shiyun.tracking.runs import close_abandoned_runs

    close_abandoned_runs()
    if not has_own_server() and ui().details() is None:
        note("Starting the MLflow UI")
        undo.callback(ui().stop)
        start_ui()
    if new_head:
        wait_for_head()
    if _health() is None:
        note("Starting the HTTP service")
        with connected():
            deploy(host, port)
        head().wait_until(lambda: _health() is not None)
    if details := ui().details():
        ui().wait_until(lambda: answers(f"{details['url']}/health"))


def check_port(wanted: int | None) -> int:
    """The port that the HTTP service is on, or can be."""
    running = head().details()
    port = int(running["serve_url"].rpartition(":")[2]) if running else wanted or DEFAULT_PORT
    if wanted and wanted != port:
        raise UserError(f"Shiyun is already up on port {port}. Run `shiyun down` first.")
    if not running and not is_free(port):
        raise UserError(f"Port {port} is in use. Free it, or choose another with --port.")
    return port


def _health() -> dict[str, Any] | None:
    if running := head().details():
        try:
            health = local_session().get(f"{running['serve_url']}/healthz", timeout=5).json()
        except requests.RequestException:
            return None
        return health if isinstance(health, dict) and "models" in health else None
    return None


def _url(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def _lock() -> FileLock:
    return FileLock(state_folder("locks") / "services.lock")
