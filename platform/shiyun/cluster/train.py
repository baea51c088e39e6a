"""One job on one or many Ray Train workers."""

import os
import threading
from concurrent.futures import Future, wait
from typing import Any
from uuid import uuid4

import ray.train
from ray.train.torch import TorchTrainer, get_device
from ray.util.queue import Queue

from shiyun.cluster.capacity import Allotment
from shiyun.cluster.job import RETRIES, Job, OnReport, Unfinished
from shiyun.cluster.rendezvous import OnNodeAddress
from shiyun.core.storage import Place
from shiyun.core.task import Corpus, Worker

_ENDING_SECONDS = 20


def run_on_workers(
    job: Job, corpus: Corpus, allotment: Allotment, scratch: Place, on_report: OnReport
) -> Unfinished | None:
    """Train's own retries would also repeat a run that diverged, so they are left off."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "1")
    given = {"job": job, "corpus": ray.put(corpus), "cpus": allotment.cpus}
    for _ in range(1 + RETRIES):
        unfinished = _attempt(given, allotment, scratch, on_report)
        if unfinished is None or unfinished.status != "lost":
            break
    return unfinished


def _attempt(
    given: dict[str, Any], allotment: Allotment, scratch: Place, on_report: OnReport
) -> Unfinished | None:
    # Train's callbacks run in its controller, so reports come to this process by a queue.
    reports = Queue(actor_options={"num_cpus": 0, "label_selector": _this_node()})
    trainer = TorchTrainer(
        _worker_loop,
        train_loop_config=given | {"reports": reports},
        torch_config=OnNodeAddress(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=allotment.workers,
            use_gpu=bool(allotment.gpus),
            resources_per_worker={name: n for name, n in allotment.resources.items() if n},
        ),
        run_config=ray.train.RunConfig(
            name=f"train-{uuid4().hex}",
            storage_path=scratch.path,
            storage_filesystem=scratch.system,
        ),
    )
    result = _fit_in_background(trainer)
    result.add_done_callback(lambda _: _close(reports))
    try:
        # Polling would take a core from the workers several times a second.
        for report in iter(reports.get, None):
            on_report(report)
    finally:
        # After Ctrl-C, this makes a worker's next report fail, which ends the training.
        reports.shutdown(force=True)
        wait([result], timeout=_ENDING_SECONDS)
    return Unfinished.because_of(error) if (error := result.exception()) else None


def _close(reports: Queue) -> None:
    if reports.actor:
        reports.put(None)


def _this_node() -> dict[str, str]:
    return {"ray.io/node-id": ray.get_runtime_context().get_node_id()}


def _fit_in_background(trainer: TorchTrainer) -> Future[ray.train.Result]:
    """On a daemon thread, which an interrupted driver need not wait for."""
    result: Future[ray.train.Result] = Future()

    def fit() -> None:
        try:
            result.set_result(trainer.fit())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=fit, daemon=True).start()
    return result


def _worker_loop(given: dict[str, Any]) -> None:
    context = ray.train.get_context()
    rank = context.get_world_rank()
    worker = Worker(
        report=given["reports"].put if rank == 0 else lambda report: None,
        device=str(get_device()),
        rank=rank,
        world_size=context.get_world_size(),
    )
    given["job"].carry_out(ray.get(given["corpus"]), worker, given["cpus"])
