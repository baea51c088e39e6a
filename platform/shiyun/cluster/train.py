"""One run on one or many Ray Train workers."""

import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import ray.train
from ray.train.torch import TorchTrainer, get_device
from ray.util.queue import Empty, Queue

from shiyun.cluster.connection import Allotment
from shiyun.cluster.rendezvous import OnNodeAddress
from shiyun.cluster.trial import Job, OnReport, Unfinished, carry_out
from shiyun.core.task import Corpus, Worker


def run_on_workers(
    job: Job,
    corpus: Corpus,
    stages: Mapping[str, Path],
    allotment: Allotment,
    storage: Path,
    on_report: OnReport,
) -> Path | Unfinished:
    """Gives the job's folder, which is under `storage`."""
    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")
    # Train's callbacks run in its controller, so reports come to this process by a queue.
    reports = Queue(actor_options={"num_cpus": 0})
    trainer = TorchTrainer(
        _worker_loop,
        train_loop_config={
            "job": job,
            "stages": stages,
            "corpus": ray.put(corpus),
            "cpus": allotment.cpus,
            "reports": reports,
        },
        torch_config=OnNodeAddress(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=allotment.workers,
            use_gpu=bool(allotment.gpus),
            resources_per_worker={name: n for name, n in allotment.resources.items() if n},
        ),
        run_config=ray.train.RunConfig(name=f"train-{uuid4().hex}", storage_path=str(storage)),
    )
    result = _fit_in_background(trainer)
    try:
        while not (result.done() and reports.empty()):
            with suppress(Empty):
                on_report(reports.get(timeout=0.2))
    finally:
        reports.shutdown(force=True)
    if error := result.exception():
        return Unfinished.failed(error)
    checkpoint = result.result().checkpoint
    assert checkpoint is not None
    return Path(checkpoint.path)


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
        stages=given["stages"],
    )
    with carry_out(given["job"], ray.get(given["corpus"]), worker, given["cpus"]) as folder:
        ray.train.report({}, ray.train.Checkpoint.from_directory(folder) if folder else None)
