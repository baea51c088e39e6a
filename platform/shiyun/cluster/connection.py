"""Joining a Ray cluster, and asking what it has."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

import ray

from shiyun.cluster.head import OBJECT_STORE_BYTES, head, head_environment
from shiyun.core.config import Scaling
from shiyun.core.daemon import free_port
from shiyun.core.errors import UserError


@contextmanager
def connected() -> Iterator[None]:
    """Use RAY_ADDRESS, or else the head of `shiyun up`, or else a cluster for this call alone."""
    if ray.is_initialized():
        yield
        return
    # Workers' output stays in Ray's log files. What matters reaches the driver as reports.
    quiet: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}
    if address := os.environ.get("RAY_ADDRESS") or (head().details() or {}).get("address"):
        try:
            ray.init(address=address, **quiet)
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise UserError(f"Could not join the Ray cluster at {address}: {error}") from None
    else:
        with patch.dict(os.environ, head_environment()):
            ray.init(
                "local",
                include_dashboard=False,
                # Train asks this port if its controller lives. On the usual port, another Ray
                # would answer that it does not, and the run would be ended.
                dashboard_port=free_port(),
                object_store_memory=OBJECT_STORE_BYTES,
                **quiet,
            )
    try:
        yield
    finally:
        ray.shutdown()


@dataclass(frozen=True)
class Allotment:
    """How many workers a run has, what each gets, and how many runs go at once."""

    workers: int
    cpus: int
    gpus: int
    concurrent_runs: int

    @property
    def resources(self) -> dict[str, float]:
        return {"CPU": self.cpus, "GPU": self.gpus}


def allot(scaling: Scaling, runs: int) -> Allotment:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return share_out(nodes, scaling, runs)


def share_out(nodes: list[dict[str, float]], scaling: Scaling, runs: int) -> Allotment:
    """Spread the whole cluster over `runs` runs, or refuse at once what could never be placed."""
    use_gpu = scaling.device == "cuda" or (
        scaling.device == "auto" and any(node.get("GPU") for node in nodes)
    )
    unit = "GPU" if use_gpu else "CPU"
    nodes = [node for node in nodes if node.get(unit) and node.get("CPU")]
    places = sum(int(min(node[unit], node["CPU"])) for node in nodes)
    if scaling.workers > places:
        raise UserError(
            f"scaling.workers={scaling.workers} needs {scaling.workers} {unit}(s), "
            f"and the cluster has {places}."
        )
    concurrent_runs = min(runs, places // scaling.workers)
    cpus = max(
        each
        for each in range(1, int(max(node["CPU"] for node in nodes)) + 1)
        if sum(min(node["CPU"] // each, node[unit]) for node in nodes)
        >= concurrent_runs * scaling.workers
    )
    return Allotment(scaling.workers, cpus, int(use_gpu), concurrent_runs)
