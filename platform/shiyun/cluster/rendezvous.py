"""How Ray Train's workers find each other.

Left to itself, torch listens for them on every interface, with no password. Here it listens on the
node's own address, which on one machine is 127.0.0.1.
"""

import os
import socket
from typing import Any

import ray
from ray.train.torch import TorchConfig
from ray.train.torch.config import _set_torch_distributed_env_vars, _TorchBackend
from torch import distributed

# On rank 0, for as long as the worker lives.
_servers: list[distributed.TCPStore] = []


class OnNodeAddress(TorchConfig):
    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        host, port = worker_group.execute_single(0, _listen)
        worker_group.execute(_join, host, port, backend_config.backend)


def _listen() -> tuple[str, int]:
    host = ray.util.get_node_ip_address()
    listener = socket.create_server((host, 0))
    port = listener.getsockname()[1]
    _servers.append(
        distributed.TCPStore(
            host, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
    )
    return host, port


def _join(host: str, port: int, backend: str) -> None:
    _set_torch_distributed_env_vars()
    os.environ.update(MASTER_ADDR=host, MASTER_PORT=str(port))
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    store = distributed.TCPStore(host, port)
    distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
