"""The Ray Serve application."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any

import ray
import torch
from ray import serve

from shiyun.core.daemon import LOOPBACK
from shiyun.core.hardware import keep_freed_memory
from shiyun.quatrain.commission import Commission
from shiyun.quatrain.request import Written
from shiyun.quatrain.writer import SEARCH_BATCH, QuatrainWriter
from shiyun.serving.api import create_api
from shiyun.serving.models import ModelShelf

APPLICATION = "shiyun"


# It reserves no CPU, so that a sweep can have them all while it is up.
@serve.deployment(
    max_ongoing_requests=4 * SEARCH_BATCH,
    max_surge_percent=100,
    ray_actor_options={"num_cpus": 0},
)
@serve.ingress(create_api)
class Poet:
    def __init__(self, default_model: str) -> None:
        granted = ray.get_runtime_context().get_assigned_resources().get("CPU", 0)
        torch.set_num_threads(max(1, int(granted)))
        keep_freed_memory()
        self.default_model = default_model
        self.shelf = ModelShelf(default_model)

    # Requests gather while the last batch is being written, so a lone one need hardly wait.
    @serve.batch(max_batch_size=SEARCH_BATCH, batch_wait_timeout_s=0.002)
    async def write(self, jobs: list[tuple[QuatrainWriter, Commission]]) -> list[Written]:
        return await asyncio.to_thread(_write_batch, jobs)


def _write_batch(jobs: list[tuple[QuatrainWriter, Commission]]) -> list[Written]:
    results = {
        writer: iter(writer.fulfil([order for each, order in jobs if each is writer]))
        for writer in {writer for writer, _ in jobs}
    }
    return [next(results[writer]) for writer, _ in jobs]


def build(args: Mapping[str, Any]) -> serve.Application:
    """`args` may name another default `model`."""
    application: serve.Application = Poet.bind(args.get("model", "quatrain@champion"))  # type: ignore[attr-defined]
    return application


def deploy(port: int) -> None:
    """Run the application on the connected cluster, and return when it is ready."""
    logging.getLogger("ray.serve").disabled = True
    serve.start(http_options={"host": LOOPBACK, "port": port})
    serve.run(build({}), name=APPLICATION)
