"""A state folder and services of a benchmark's own, and clients for them."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import aiohttp

from shiyun.core.daemon import LOOPBACK, free_port
from shiyun.core.files import state_folder


class Reply(NamedTuple):
    status: int
    body: Any
    seconds: float


@contextmanager
def own_home() -> Iterator[Path]:
    """Only the downloads are the user's, so no run or model of theirs is touched."""
    downloads = state_folder("downloads")
    with TemporaryDirectory(dir="/tmp") as folder, patch.dict(os.environ):
        for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "SHIYUN_STORAGE"):
            os.environ.pop(name, None)
        os.environ.update(SHIYUN_HOME=folder, RAY_TMPDIR=folder)
        Path(folder, "downloads").symlink_to(downloads)
        yield Path(folder)


def shiyun(*arguments: object) -> str:
    command = [sys.executable, "-m", "shiyun", *map(str, arguments)]
    ran = subprocess.run(command, capture_output=True, text=True)
    if ran.returncode:
        sys.exit(ran.stderr)
    return ran.stdout


def register(folder: Path) -> None:
    """Make it the champion."""
    from shiyun.core.model_folder import read_manifest
    from shiyun.tracking import registry, runs

    task = read_manifest(folder).task
    with runs.tracked_run(task, "benchmark", {}, {}) as run:
        run.log_folder(folder, registry.MODEL_ARTIFACT)
    registry.crown(registry.register(task, run.id, {"task": task}))


@contextmanager
def services() -> Iterator[str]:
    port = free_port()
    try:
        shiyun("up", "--port", port)
        yield f"http://{LOOPBACK}:{port}"
    finally:
        shiyun("down")


def post_all(url: str, bodies: Sequence[object], clients: int) -> list[Reply]:
    """Each client sends the next body as soon as it has its reply."""

    async def post(session: aiohttp.ClientSession, turn: asyncio.Semaphore, body: object) -> Reply:
        async with turn:
            started = time.perf_counter()
            async with session.post(url, json=body) as reply:
                content = await (reply.json() if reply.ok else reply.text())
            return Reply(reply.status, content, time.perf_counter() - started)

    async def run() -> list[Reply]:
        turn = asyncio.Semaphore(clients)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=clients)) as session:
            return await asyncio.gather(*(post(session, turn, body) for body in bodies))

    return asyncio.run(run())
