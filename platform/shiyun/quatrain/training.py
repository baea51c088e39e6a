"""The training loop. It runs bare, in a Tune trial and in a Ray Train worker alike."""

import math
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from shiyun.core.errors import UserError
from shiyun.core.hardware import keep_freed_memory
from shiyun.core.task import Report, Stage, Worker
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.config import QuatrainConfig, Training
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.exchange import summed
from shiyun.quatrain.learner import Learner
from shiyun.quatrain.likelihood import loss_per_character
from shiyun.quatrain.losses import Losses, Terms

WARM_START = "warm"
REPORT_EVERY = 10
# A step with the paper's losses takes about this many warm-start steps' time.
_PAPER_STEP_COST = 3


def warm_start_stage(config: QuatrainConfig, corpus: QuatrainCorpus) -> Stage:
    """Runs that differ only in τ, the α weights, the noise or their pairs share it."""
    inputs = config.model_dump(mode="json", include={"seed", "padding", "model", "train"})
    inputs |= {name: corpus.fingerprints[name] for name in ("poems", "halves", "prose")}
    return Stage(WARM_START, inputs | {"characters": config.data.characters}, _warm, optional=True)


def _warm(config: QuatrainConfig, corpus: QuatrainCorpus, folder: Path, worker: Worker) -> None:
    learner = train(config, corpus, worker, until=config.train.warm_steps)
    if worker.rank == 0:
        learner.save(folder)


def train(
    config: QuatrainConfig, corpus: QuatrainCorpus, worker: Worker, until: int | None = None
) -> Learner:
    """Warm-start steps first. Then the paper's losses, with the warm start's kept beside them."""
    keep_freed_memory()
    training, warmed = config.train, worker.stages.get(WARM_START)
    span = range(training.warm_steps if warmed else 0, until or training.steps)
    with TemporaryDirectory() as scratch:
        saved = worker.checkpoints and worker.checkpoints.latest(Path(scratch))
        learner = Learner.start(config, corpus, worker.device, saved or warmed)
    steps = Steps(learner, config, corpus, worker)
    validating = _at_rest(training, training.steps / training.validations)
    saving = _at_rest(training, config.checkpoint_every) | validating

    while learner.step < span.stop:
        steps.take()
        step, loss = learner.step, None
        if step % REPORT_EVERY and step not in saving and step < span.stop:
            continue
        metrics = steps.metrics()
        if step in validating and worker.rank == 0:
            with learner.lowered():
                loss = loss_per_character(learner.model.eval(), learner.codec, corpus.valid)
            metrics["valid/loss"] = _finite("valid/loss", loss, step)
            learner.model.train()
        # Reported first, or a fault between the two would leave this step out of the record.
        worker.report(Report(step, _share_done(training, span, step), metrics))
        if step in saving and step < span.stop and worker.checkpoints and worker.rank == 0:
            with worker.checkpoints.saving(step, loss) as folder:
                learner.save(folder)
    learner.model.eval()
    return learner


class Steps:
    """Takes a learner's steps, and keeps their losses until they are read."""

    def __init__(
        self, learner: Learner, config: QuatrainConfig, corpus: QuatrainCorpus, worker: Worker
    ) -> None:
        self._learner, self._warm_steps = learner, config.train.warm_steps
        self._losses = Losses(learner, Batches(config, corpus), config, worker)
        self._worker = worker
        self._recent: dict[str, list[Tensor]] = defaultdict(list)
        self._started, self._paper_seconds = time.perf_counter(), 0.0

    def take(self) -> None:
        learner, step = self._learner, self._learner.step
        if self._warm_steps:
            self._practise(self._losses.warm_start(step))
        if step >= self._warm_steps:
            started = time.perf_counter()
            self._practise(self._losses.paper(step) | self._losses.supervised(step))
            self._paper_seconds += time.perf_counter() - started
        learner.optimizer.step(step, self._worker)
        learner.step += 1

    def metrics(self) -> dict[str, float]:
        """The mean of each loss since the last call. Reading them only here spares a GPU waits."""
        means = {name: torch.stack(values).mean() for name, values in self._recent.items()}
        self._recent.clear()
        if self._worker.world_size > 1:
            means = dict(zip(means, summed([*means.values()]), strict=True))
        losses = {name: _finite(name, float(means[name]), self._learner.step) for name in means}
        elapsed = time.perf_counter() - self._started
        return losses | {"time/paper_share": self._paper_seconds / elapsed}

    def _practise(self, terms: Terms) -> None:
        for name, (weight, exercises) in terms.items():
            losses = [self._learner.practise(exercise, weight) for exercise in exercises]
            self._recent[f"loss/{name}"].append(torch.stack(losses).sum())


def _at_rest(training: Training, interval: float) -> set[int]:
    """About every `interval` steps, and the last. At these, no back-translation awaits its use."""
    steps = set()
    for number in range(1, math.ceil(training.steps / interval) + 1):
        step = math.ceil(round(number * interval, 6))
        step += -max(0, step - training.warm_steps) % training.translate_every
        steps.add(min(step, training.steps))
    return steps


def _finite(name: str, loss: float, step: int) -> float:
    if not math.isfinite(loss):
        raise UserError(f"Training diverged: {name} is {loss} at step {step}.")
    return loss


def _share_done(training: Training, span: range, step: int) -> float:
    first, now, last = (
        steps + (_PAPER_STEP_COST - 1) * max(0, steps - training.warm_steps)
        for steps in (span.start, step, span.stop)
    )
    return (now - first) / (last - first)
