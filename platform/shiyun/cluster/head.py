"""The Ray head that `shiyun up` runs on this machine."""

import os
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from shiyun.core.access import kept_token
from shiyun.core.daemon import LOOPBACK, Daemon, free_port
from shiyun.core.environment import USER_HOME
from shiyun.core.files import home, state_folder

DASHBOARD_PORT, METRICS_PORT = 8265, 8266
# Corpora are all that passes through the object store. Ray's default is a third of the memory.
OBJECT_STORE_BYTES = 1 << 30


def head() -> Daemon:
    return Daemon("Ray")


def start_head(environment: dict[str, str], details: dict[str, str]) -> None:
    """Jobs run in the current folder, with this Python."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    port, dashboard_port = free_port(), free_port(DASHBOARD_PORT)
    metrics_port = free_port(METRICS_PORT)
    command = [
        *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"),
        f"--node-ip-address={LOOPBACK}",
        f"--port={port}",
        f"--dashboard-host={LOOPBACK}",
        f"--dashboard-port={dashboard_port}",
        f"--metrics-export-port={metrics_port}",
        f"--object-store-memory={OBJECT_STORE_BYTES}",
        f"--ray-client-server-port={free_port()}",
        # Zero picks free ports, so another Ray on this machine is not in the way.
        *("--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"),
    ]
    head().start(
        command,
        {
            **environment,
            **head_environment(),
            "PATH": path,
            "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",  # there is no other node to drain to
        },
        details={
            **details,
            "address": f"{LOOPBACK}:{port}",
            "url": f"http://{LOOPBACK}:{dashboard_port}",
            "metrics": f"http://{LOOPBACK}:{metrics_port}/metrics",
            "folder": str(Path.cwd()),
        },
    )


def wait_for_head() -> None:
    """Return once a head that was just started can be reached by a bare `ray job submit`."""
    address = (head().details() or {}).get("address", "")
    # Recording its address for Ray's command line is the last thing that `ray start` does.
    head().wait_until(lambda: _recorded_address() == address)
    _address_file().write_text(_for_command_line(address))


def stop_head() -> bool:
    details = head().details()
    if details and _recorded_address() in (
        details["address"],
        _for_command_line(details["address"]),
    ):
        _address_file().unlink()
    return head().stop()


def _for_command_line(address: str) -> str:
    """The same address, spelt so that Ray's command line takes it as it is.

    Given 127.0.0.1, it looks up the route to 8.8.8.8 and goes to the machine's network address
    instead, where nothing is listening.
    """
    return address.replace(LOOPBACK, f"[::ffff:{LOOPBACK}]")


def head_environment() -> dict[str, str]:
    """What any head started here must run with.

    A head asks three cloud metadata addresses where it is, unless it finds a cluster config in
    its home folder. No setting turns that off, so it gets a private home with an empty one.
    """
    private_home = state_folder("ray-home")
    (private_home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(private_home),
        USER_HOME: str(Path.home()),
        "SHIYUN_HOME": str(home()),
        **_token_setting(),
    }


def _token_setting() -> dict[str, str]:
    """Make Ray's token where its command line looks for it, so that no user has to."""
    if os.environ.get("RAY_AUTH_TOKEN"):
        return {}
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray" / "auth_token")
    kept_token(path)
    return {"RAY_AUTH_TOKEN_PATH": str(path.absolute())}


def _address_file() -> Path:
    from ray._private.utils import get_ray_address_file

    return Path(get_ray_address_file(None))


def _recorded_address() -> str | None:
    with suppress(FileNotFoundError):
        return _address_file().read_text().strip()
    return None
