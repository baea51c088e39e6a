"""The Ray head that `shiyun up` runs on this machine."""

import os
import secrets
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from shiyun.core.daemon import LOOPBACK, Daemon, free_port
from shiyun.core.environment import USER_HOME
from shiyun.core.files import home, state_folder

DASHBOARD_PORT = 8265
# Corpora are all that passes through the object store. Ray's default is a third of the memory.
OBJECT_STORE_BYTES = 1 << 30


def head() -> Daemon:
    return Daemon("Ray")


def start_head(environment: dict[str, str], details: dict[str, str]) -> None:
    """Jobs run in the current folder, with this Python."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    port, dashboard_port = free_port(), free_port(DASHBOARD_PORT)
    command = [
        *(sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"),
        f"--node-ip-address={LOOPBACK}",
        f"--port={port}",
        f"--dashboard-host={LOOPBACK}",
        f"--dashboard-port={dashboard_port}",
        f"--object-store-memory={OBJECT_STORE_BYTES}",
        # Zero picks free ports, so another Ray on this machine is not in the way.
        *("--dashboard-agent-listen-port=0", "--min-worker-port=0", "--max-worker-port=0"),
    ]
    head().start(
        command,
        {**environment, **head_environment(), "PATH": path},
        details={
            **details,
            "address": f"{LOOPBACK}:{port}",
            "url": f"http://{LOOPBACK}:{dashboard_port}",
            "folder": str(Path.cwd()),
        },
    )


def wait_for_head() -> None:
    daemon = head()
    # `ray start` records its address, for `ray job submit`, as the last thing that it does.
    daemon.wait_until(lambda: _recorded_address() == (daemon.details() or {}).get("address", ""))


def stop_head() -> bool:
    details = head().details()
    if details and _recorded_address() == details["address"]:
        _address_file().unlink()
    return head().stop()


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
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(secrets.token_hex(32))
    return {"RAY_AUTH_TOKEN_PATH": str(path.absolute())}


def _address_file() -> Path:
    from ray._private.utils import get_ray_address_file

    return Path(get_ray_address_file(None))


def _recorded_address() -> str | None:
    with suppress(FileNotFoundError):
        return _address_file().read_text().strip()
    return None
