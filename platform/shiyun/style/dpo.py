"""Direct preference optimisation (the style paper's Equation 7), through TRL."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch import distributed
from trl import DPOConfig, DPOTrainer

from shiyun.core.task import Report, Worker
from shiyun.style import storage
from shiyun.style.config import StyleConfig
from shiyun.style.data import StyleCorpus
from shiyun.style.evaluation import perplexity
from shiyun.style.language_model import Draw, LanguageModel
from shiyun.style.pairs import Pair, PairSet, gather_pairs, score_sides
from shiyun.style.shared_prompts import set_aside, taking_contexts
from shiyun.style.trainers import Row, arguments, fit, in_batches, lora

_KL_SAMPLES = 24
_FOR_PEOPLE = {"source", "prompt", "chosen", "rejected", "held_out"}


class _SharedReference(DPOTrainer):
    """Takes pairs that have their tokens and reference log-probabilities, as all trials share."""

    def __init__(self, network: Any, **more: Any) -> None:
        super().__init__(network, **more)
        self.data_collator = partial(_with_shared_prompts, network, self.data_collator)

    def _prepare_dataset(self, dataset: Any, *unused: Any) -> Any:
        return dataset

    def _precompute_ref_logps(self, dataset: Any, *unused: Any) -> Any:
        return dataset


def _with_shared_prompts(network: Any, collate: Any, rows: list[Row]) -> Row:
    prompts, contexts = set_aside(network, [row["prompt_ids"] for row in rows])
    cut = [row | {"prompt_ids": ids} for row, ids in zip(rows, prompts, strict=True)]
    return {**collate(cut), **contexts}


def align(
    policy: LanguageModel,
    sft_folder: Path,
    first: PairSet,
    config: StyleConfig,
    corpus: StyleCorpus,
    worker: Worker,
) -> dict[str, float]:
    """Sample, judge and train, for each round. The reference is the SFT model in all of them."""
    pairs, rounds = first, config.dpo.rounds
    steps_before = 0

    def relay(number: int, report: Report) -> None:
        worker.report(
            Report(steps_before + report.step, (number + report.done) / rounds, report.metrics)
        )

    for number in range(rounds):
        if number:
            shared: list[Any] = [None]
            if worker.rank == 0:
                reference = storage.load(sft_folder, worker.device).model
                shared = [gather_pairs(policy, reference, config, corpus, Worker(), number)]
                del reference
            if worker.world_size > 1:
                distributed.broadcast_object_list(shared)
            pairs = shared[0]
        # Each round's pairs come from the last one's model, so several rounds start again whole.
        checkpoints = worker.checkpoints if rounds == 1 else None
        in_round = replace(worker, report=partial(relay, number), checkpoints=checkpoints)
        steps_before += optimise(policy, pairs, config, in_round)
    if worker.rank:
        return {}
    reference = storage.load(sft_folder, worker.device).model
    return {
        "pairs": len(first.pairs),
        "pairs_dropped": sum(first.dropped.values()),
        **_rewards(policy, [pair for pair in first.pairs if pair.held_out], config),
        "drift": perplexity(policy, corpus.valid) / perplexity(reference, corpus.valid),
        "kl": _divergence(policy, reference, first.pairs, config),
    }


def optimise(policy: LanguageModel, pairs: PairSet, config: StyleConfig, worker: Worker) -> int:
    """One round. Gives the number of steps."""
    dpo, random = config.dpo, Random(config.seed)
    rows = [pair.model_dump(exclude=_FOR_PEOPLE) for pair in pairs.pairs if not pair.held_out]
    epochs = [row for _ in range(dpo.epochs) for row in in_batches(rows, dpo.batch, random)]

    def make_trainer() -> DPOTrainer:
        settings = DPOConfig(
            **arguments(config, worker, dpo.batch, dpo.learning_rate),
            beta=config.beta,
            loss_type=["sigmoid", "sft"],
            loss_weights=[1.0, dpo.sft_weight],
            precompute_ref_log_probs=True,
        )
        return _SharedReference(
            policy.network,
            args=settings,
            train_dataset=Dataset.from_list(epochs),
            processing_class=policy.tokenizer,
            peft_config=lora(config),
        )

    with taking_contexts(policy.network):
        fit(policy.network, make_trainer, worker)
    return len(epochs) // dpo.batch


def _rewards(policy: LanguageModel, pairs: list[Pair], config: StyleConfig) -> dict[str, float]:
    """Of Equation 5's implicit reward: how often, and by how much, it favours the chosen side."""
    if not pairs:
        return {}
    margins = [
        config.beta * ((ours - pair.ref_chosen_logps) - (theirs - pair.ref_rejected_logps))
        for pair, (ours, theirs) in zip(pairs, score_sides(policy, pairs, config), strict=True)
    ]
    return {"reward_accuracy": fmean(each > 0 for each in margins), "reward_margin": fmean(margins)}


def _divergence(
    policy: LanguageModel, reference: LanguageModel, pairs: list[Pair], config: StyleConfig
) -> float:
    """KL(policy ‖ reference) in nats a token, along the policy's own samples."""
    prompts = [pair.prompt_ids for pair in Random(0).choices(pairs, k=_KL_SAMPLES)]
    draws = [
        Draw(ids, seed, min(config.pairs.tokens, policy.max_length - len(ids)))
        for seed, ids in enumerate(prompts)
    ]
    samples = [(draw.prompt, [ids]) for draw, ids in zip(draws, policy.sample(draws), strict=True)]
    both = zip(policy.predictions(samples), reference.predictions(samples), strict=True)
    return float(
        torch.cat([(ours.exp() * (ours - theirs)).sum(-1) for (ours,), (theirs,) in both]).mean()
    )
