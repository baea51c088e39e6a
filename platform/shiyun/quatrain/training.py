"""The training loop. It runs bare, in a Tune trial and in a Ray Train worker alike."""

import math
import time
from collections import defaultdict

import torch
from torch import Tensor, distributed

from shiyun.core.errors import UserError
from shiyun.core.hardware import keep_freed_memory, training_dtype
from shiyun.core.task import Report, Worker
from shiyun.quatrain.batches import Batches
from shiyun.quatrain.codec import Codec
from shiyun.quatrain.config import QuatrainConfig
from shiyun.quatrain.data import QuatrainCorpus
from shiyun.quatrain.initialise import corpus_ids, initialise_embeddings
from shiyun.quatrain.likelihood import loss_per_character
from shiyun.quatrain.losses import Losses
from shiyun.quatrain.model import Translator
from shiyun.quatrain.optimizer import Optimizer
from shiyun.quatrain.vocabulary import UNKNOWN_ID, Vocabulary

REPORT_EVERY = 10
# A step with the paper's losses takes about this many warm-start steps' time.
_PAPER_STEP_COST = 3


def train(
    config: QuatrainConfig, corpus: QuatrainCorpus, worker: Worker
) -> tuple[Translator, Codec]:
    """Warm-start steps first. Then the paper's losses, with the warm start's kept beside them."""
    keep_freed_memory()
    training = config.train
    model, codec = _untrained(config, corpus)
    model.to(worker.device)
    dtype = training_dtype(model.device) if training.precision == "auto" else torch.float32
    optimizer = Optimizer(model, training, dtype)
    losses = Losses(model, codec, Batches(config, corpus), config, worker)
    validation_steps = {
        math.ceil(training.steps * (n + 1) / training.validations)
        for n in range(training.validations)
    }
    recent: dict[str, list[Tensor]] = defaultdict(list)
    started, paper_seconds = time.perf_counter(), 0.0

    def backward(terms: dict[str, tuple[float, Tensor]]) -> None:
        if terms:
            torch.stack([weight * loss for weight, loss in terms.values()]).sum().backward()
        for name, (_, loss) in terms.items():
            recent[f"loss/{name}"].append(loss.detach())

    for step in range(training.steps):
        lowered = torch.autocast(model.device.type, dtype, enabled=dtype != torch.float32)
        if training.warm_steps:
            with lowered:
                terms = losses.warm_start(step)
            backward(terms)
        if step >= training.warm_steps:
            paper_started = time.perf_counter()
            with lowered:
                terms = losses.paper(step)
            backward(terms)
            paper_seconds += time.perf_counter() - paper_started
        if worker.world_size > 1:
            _add_up([part.grad for part in model.parameters() if part.grad is not None])
        optimizer.step(step)

        done = step + 1
        if done % REPORT_EVERY == 0 or done in validation_steps:
            metrics = _means(recent, worker, done)
            metrics["time/paper_share"] = paper_seconds / (time.perf_counter() - started)
            if done in validation_steps and worker.rank == 0:
                with lowered:
                    metrics["valid/loss"] = loss_per_character(model.eval(), codec, corpus.valid)
                model.train()
            worker.report(
                Report(done, _work(config, done) / _work(config, training.steps), metrics)
            )
    return model.eval(), codec


def _untrained(config: QuatrainConfig, corpus: QuatrainCorpus) -> tuple[Translator, Codec]:
    torch.manual_seed(config.seed)
    vocabulary = Vocabulary.count(corpus.poems, corpus.prose, config.data.characters)
    model = Translator(config.model, vocabulary)
    verse = corpus_ids(vocabulary, corpus.poems + corpus.halves)
    if config.train.embeddings == "contexts":
        initialise_embeddings(model, vocabulary, verse, corpus_ids(vocabulary, corpus.prose))
    if prior := model.verse.head.pair_prior:
        prior.count((verse.flip(0) if config.model.backwards else verse) - UNKNOWN_ID)
    return model, Codec(vocabulary, config.padding, config.model.backwards)


def _means(recent: dict[str, list[Tensor]], worker: Worker, step: int) -> dict[str, float]:
    """The mean of each loss since the last report. Reading them only here spares a GPU waits."""
    means = {name: torch.stack(values).mean() for name, values in recent.items()}
    recent.clear()
    if worker.world_size > 1:
        _add_up(list(means.values()))
    for name, mean in means.items():
        if not mean.isfinite():
            raise UserError(f"Training diverged: {name} is {mean} at step {step}.")
    return {name: float(mean) for name, mean in means.items()}


def _add_up(tensors: list[Tensor]) -> None:
    """Replace each tensor by its sum over the workers, in one exchange."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor))


def _work(config: QuatrainConfig, steps: int) -> int:
    return steps + (_PAPER_STEP_COST - 1) * max(0, steps - config.train.warm_steps)
