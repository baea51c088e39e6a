"""Joining a Ray cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray

from shiyun.cluster.head import OBJECT_STORE_BYTES, head, head_environment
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
