"""Background processes that outlive the command that starts them, and are ended only by id."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psutil
import requests
from pydantic import BaseModel

from shiyun.core.errors import UserError
from shiyun.core.files import atomically, state_folder

LOOPBACK = "127.0.0.1"
START_SECONDS, STOP_SECONDS = 180, 20
# A variable that all of a daemon's processes inherit, which tells them once their parent is gone.
_MARK = "SHIYUN_DAEMON"


class ProcessId(BaseModel):
    """A process number is used again in time, but not with the same start."""

    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> ProcessId:
        return cls(pid=pid, started=psutil.Process(pid).create_time())

    def find(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            # Linux counts from the boot time, which shifts a little as the clock is adjusted.
            if abs(process.create_time() - self.started) < 2 and _is_alive(process):
                return process
        return None


class _Record(BaseModel):
    process: ProcessId
    details: dict[str, str]
    mark: str = ""


class Daemon:
    def __init__(self, name: str) -> None:
        self.name = name
        self.log = state_folder("services") / f"{name}.log"
        self._file = self.log.with_suffix(".json")

    def details(self) -> dict[str, str] | None:
        """What it was started with, or None if it is not running."""
        record = self._read()
        return record.details if record and record.process.find() else None

    def start(
        self, command: Sequence[str | Path], environment: Mapping[str, str], details: dict[str, str]
    ) -> None:
        self.stop()  # anything that outlived a crash
        mark = uuid4().hex
        with self.log.open("wb") as log:
            process = subprocess.Popen(
                command,
                env={**os.environ, **environment, _MARK: mark},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        record = _Record(process=ProcessId.of(process.pid), details=details, mark=mark)
        with atomically(self._file) as draft:
            draft.write_text(record.model_dump_json(), encoding="utf-8")

    def wait_until(self, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if self.details() is None or time.monotonic() > deadline:
                raise UserError(f"{self.name} did not start. Its log is {self.log}.")
            time.sleep(0.2)

    def stop(self) -> bool:
        """End the process and everything under it. False if it was not running."""
        record = self._read()
        leader = record.process.find() if record else None
        if record:
            family = [leader, *leader.children(recursive=True)] if leader else []
            family += [each for each in _marked(record.mark) if each not in family]
            _signal_all(family, psutil.Process.terminate)
            deadline = time.monotonic() + STOP_SECONDS
            while any(map(_is_alive, family)) and time.monotonic() < deadline:
                time.sleep(0.1)
            _signal_all(family, psutil.Process.kill)
        self._file.unlink(missing_ok=True)
        return leader is not None

    def _read(self) -> _Record | None:
        return _Record.model_validate_json(self._file.read_bytes()) if self._file.exists() else None


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        if probe.connect_ex((LOOPBACK, port)) == 0:
            return False
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_port(preferred: int | None = None) -> int:
    if preferred and is_free(preferred):
        return preferred
    with socket.create_server((LOOPBACK, 0)) as server:
        return int(server.getsockname()[1])


def local_session() -> requests.Session:
    """For our own services, which a proxy named in the environment could not reach."""
    session = requests.Session()
    session.trust_env = False
    return session


def answers(url: str) -> bool:
    try:
        return local_session().get(url, timeout=5).ok
    except requests.RequestException:
        return False


def _marked(mark: str) -> list[psutil.Process]:
    found = psutil.process_iter(["environ"])
    return [each for each in found if (each.info["environ"] or {}).get(_MARK) == mark]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _signal_all(processes: list[psutil.Process], send: Callable[[psutil.Process], None]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)
