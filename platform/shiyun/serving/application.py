"""The Ray Serve application."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, NamedTuple

import ray
import torch
from ray import serve
from ray.serve.config import BackpressureConfig
from ray.serve.metrics import Histogram

from shiyun.core.hardware import keep_freed_memory
from shiyun.quatrain.commission import Commission
from shiyun.quatrain.request import Written
from shiyun.quatrain.writer import SEARCH_BATCH, QuatrainWriter
from shiyun.serving.api import create_api
from shiyun.serving.models import ModelShelf
from shiyun.style.request import Composed
from shiyun.tasks import TASK_NAMES

APPLICATION = "shiyun"
COMPOSING_BATCH = 16
# Requests that each replica holds, and those that may wait beyond that.
MOST_ONGOING, MOST_QUEUED = 128, 256
MOST_REPLICAS = 4
# A rater's link is in the path of each of their requests.
_NO_ACCESS_LOG = {"enable_access_log": False}


class _Composition(NamedTuple):
    composer: Any
    order: Any
    send: Callable[[str | Composed | Exception], object]


# It reserves no CPU, so that a sweep can have them all while it is up.
@serve.deployment(
    max_ongoing_requests=MOST_ONGOING,
    max_queued_requests=MOST_QUEUED,
    backpressure_config=BackpressureConfig(retry_after_s=2),
    autoscaling_config={
        "min_replicas": 1,
        "max_replicas": min(MOST_REPLICAS, os.cpu_count() or 1),
        "target_ongoing_requests": 2 * SEARCH_BATCH,
        "look_back_period_s": 15,
        "upscale_delay_s": 10,
        "downscale_delay_s": 300,
    },
    max_surge_percent=100,
    ray_actor_options={"num_cpus": 0},
    logging_config=_NO_ACCESS_LOG,
)
@serve.ingress(create_api)
class Poet:
    def __init__(self, defaults: dict[str, str]) -> None:
        granted = ray.get_runtime_context().get_assigned_resources().get("CPU", 0)
        torch.set_num_threads(max(1, int(granted)))
        keep_freed_memory()
        self.shelf = ModelShelf(defaults)
        self.latency = Histogram(
            "shiyun_poem_seconds",
            "From a checked request to its poem.",
            boundaries=[0.025 * 2**n for n in range(12)],
            tag_keys=("model",),
        )

    async def write(self, writer: QuatrainWriter, order: Commission) -> Written:
        started = time.perf_counter()
        written: Written = await self._write((writer, order))
        self.latency.observe(time.perf_counter() - started, {"model": writer.name})
        return written

    # Requests gather while the last batch is being written, so a lone one need hardly wait.
    @serve.batch(max_batch_size=SEARCH_BATCH, batch_wait_timeout_s=0.002)
    async def _write(self, jobs: list[tuple[QuatrainWriter, Commission]]) -> list[Written]:
        return await asyncio.to_thread(_write_batch, jobs)

    async def compose(self, composer: Any, order: Any) -> AsyncIterator[str | Composed]:
        """The pieces of a poem, then its result, which does not wait for the rest of its batch."""
        pieces: asyncio.Queue[str | Composed | Exception] = asyncio.Queue()
        soon = asyncio.get_running_loop().call_soon_threadsafe
        job = _Composition(composer, order, lambda piece: soon(pieces.put_nowait, piece))
        started = time.perf_counter()
        batched = asyncio.ensure_future(self._compose(job))
        try:
            while isinstance(piece := await pieces.get(), str):
                yield piece
        finally:
            batched.cancel()
        if isinstance(piece, Exception):
            raise piece
        self.latency.observe(time.perf_counter() - started, {"model": composer.name})
        yield piece

    # A poem takes seconds, so it is worth waiting a moment for others.
    @serve.batch(max_batch_size=COMPOSING_BATCH, batch_wait_timeout_s=0.05)
    async def _compose(self, jobs: list[_Composition]) -> list[None]:
        composers = {job.composer for job in jobs}
        batches = ([job for job in jobs if job.composer is each] for each in composers)
        await asyncio.gather(*(asyncio.to_thread(_compose_batch, batch) for batch in batches))
        return [None] * len(jobs)


def _write_batch(jobs: list[tuple[QuatrainWriter, Commission]]) -> list[Written]:
    results = {
        writer: iter(writer.fulfil([order for each, order in jobs if each is writer]))
        for writer in {writer for writer, _ in jobs}
    }
    return [next(results[writer]) for writer, _ in jobs]


def _compose_batch(jobs: list[_Composition]) -> None:
    try:
        for row, piece in jobs[0].composer.stream([job.order for job in jobs]):
            jobs[row].send(piece)
    except Exception as error:
        for job in jobs:
            job.send(error)


def build(args: Mapping[str, Any]) -> serve.Application:
    """`args` may name another default model for `quatrain` or `style`."""
    defaults = {task: args.get(task, f"{task}@champion") for task in TASK_NAMES}
    application: serve.Application = Poet.bind(defaults)  # type: ignore[attr-defined]
    return application


def deploy(host: str, port: int) -> None:
    """Run the application on the connected cluster, and return when it is ready."""
    logging.getLogger("ray.serve").disabled = True
    serve.start(http_options={"host": host, "port": port}, logging_config=_NO_ACCESS_LOG)
    serve.run(build({}), name=APPLICATION)
