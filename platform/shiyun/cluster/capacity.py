"""What the connected cluster has, and how it is shared out."""

from dataclasses import dataclass

import ray

from shiyun.core.config import Scaling
from shiyun.core.errors import UserError
from shiyun.core.storage import Place, chosen_storage

# For a group of nodes that may grow without limit.
_MANY_NODES = 1000

Resources = dict[str, float]


@dataclass(frozen=True)
class Allotment:
    """How many workers a run has, what each gets, and how many runs go at once."""

    workers: int
    cpus: int
    gpus: int
    concurrent_runs: int

    @property
    def resources(self) -> Resources:
        return {"CPU": self.cpus, "GPU": self.gpus}


def allot(scaling: Scaling, runs: int) -> Allotment:
    return share_out(_nodes_at_most(), scaling, runs)


def share_out(nodes: list[Resources], scaling: Scaling, runs: int) -> Allotment:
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


def require_shared(probe: Place) -> None:
    """Refuse storage that some node cannot read. Ray would find that out only after training."""
    if len(_nodes_at_most()) == 1:
        return
    remedy = "Set SHIYUN_STORAGE to a bucket (s3://bucket/prefix), or a folder that all mount."
    if not chosen_storage():
        raise UserError(f"The cluster has several nodes, and the storage is on this one. {remedy}")
    probe.put_probe()
    look = ray.remote(num_cpus=0)(_can_read)
    nodes = [node for node in ray.nodes() if node["Alive"]]
    answers = ray.get(
        [look.options(label_selector={"ray.io/node-id": n["NodeID"]}).remote(probe) for n in nodes]
    )
    probe.remove()
    if blind := [n["NodeName"] for n, sees in zip(nodes, answers, strict=True) if not sees]:
        raise UserError(f"{', '.join(blind)} cannot read {chosen_storage()}. {remedy}")


def _can_read(probe: Place) -> bool:
    try:
        return probe.exists()
    except OSError:
        return False


def _nodes_at_most() -> list[Resources]:
    """Those that an autoscaler may start, or else those that there are."""
    from ray._private.state import state

    groups = config.node_group_configs if (config := state.get_cluster_config()) else []
    possible = [
        dict(group.resources)
        for group in groups
        for _ in range(group.max_count if group.max_count >= 0 else _MANY_NODES)
    ]
    present = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return possible if len(possible) > len(present) else present
