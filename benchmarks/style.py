"""DPO against TRL's stock trainer, and composing against `generate`."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from datasets import Dataset
from trl import DPOConfig, DPOTrainer

from benchmarks.race import Row, Setting, Works, race
from shiyun.core.hardware import best_device, keep_freed_memory, training_dtype
from shiyun.core.task import Worker
from shiyun.corpora.free_verse import general_verse
from shiyun.style import dpo
from shiyun.style.base_models import head_as_trl_expects
from shiyun.style.config import StyleConfig
from shiyun.style.language_model import Draw, LanguageModel
from shiyun.style.pairs import Pair, PairSet, score_sides
from shiyun.style.prompts import Prompt, text_ids
from shiyun.style.task import TASK

BETAS = (0.03, 0.1, 0.3, 1.0)
PAIRS, TOKENS, CLIENTS = 32, 48, 8


def measure(setting: Setting) -> Iterator[Row]:
    folder = setting.style_folder
    rates = race({"ours": partial(ours, folder), "peer": partial(peer, folder)}, setting.repeats)
    for work, title, name, target in (
        ("sweep", f"a sweep of {len(BETAS)} β, pairs", "stock DPOTrainer", 2.5),
        ("run", "one DPO run, pairs", "stock DPOTrainer", 2),
        ("compose", f"{CLIENTS} style poems at once, characters", "generate, one at a time", 3),
    ):
        yield Row(f"{title} a second", name, rates["ours", work], rates["peer", work], target)


def ours(folder: Path) -> Works:
    keep_freed_memory()
    trained = TASK.load(folder).trained
    model = trained.model
    pairs, worker = _pairs(model), Worker(device=best_device())

    def align(betas: Sequence[float]) -> int:
        configs = [StyleConfig.resolve({"model.base": str(folder), "beta": b}) for b in betas]
        for pair, both in zip(pairs, score_sides(model, pairs, configs[0]), strict=True):
            pair.ref_chosen_logps, pair.ref_rejected_logps = both
        for config in configs:
            policy = replace(model, network=deepcopy(model.network))
            dpo.optimise(policy, PairSet(pairs=pairs, dropped={}), config, worker)
        return len(pairs) * len(betas)

    def compose() -> int:
        prompt, manner = model.prompt_ids(Prompt()), trained.card.sampling.manner
        draws = [Draw(prompt, seed, TOKENS, **manner) for seed in range(CLIENTS)]
        return sum(len(model.decode(ids)) for ids in model.sample(draws))

    return {"run": partial(align, BETAS[:1]), "sweep": partial(align, BETAS), "compose": compose}


def peer(folder: Path) -> Works:
    model = TASK.load(folder).trained.model
    network, ours = model.network, StyleConfig.resolve({"model.base": str(folder)}).dpo
    rows = [pair.model_dump(include={"prompt", "chosen", "rejected"}) for pair in _pairs(model)]

    def align(betas: Sequence[float]) -> int:
        for beta in betas:
            policy, reference = deepcopy(network), deepcopy(network)
            with (
                head_as_trl_expects(policy),
                head_as_trl_expects(reference),
                TemporaryDirectory() as out,
            ):
                settings = DPOConfig(
                    out,
                    beta=beta,
                    loss_type=["sigmoid", "sft"],
                    loss_weights=[1.0, ours.sft_weight],
                    learning_rate=ours.learning_rate,
                    per_device_train_batch_size=ours.batch,
                    num_train_epochs=1,
                    use_cpu=best_device() == "cpu",
                    bf16=training_dtype(network.device) != network.dtype,
                    activation_checkpointing=False,
                    save_strategy="no",
                    report_to="none",
                    disable_tqdm=True,
                )
                data = {
                    "train_dataset": Dataset.from_list(rows),
                    "processing_class": model.tokenizer,
                }
                trainer = DPOTrainer(policy, reference, args=settings, **data)
                trainer.callback_handler.callbacks[1:] = []  # nothing is printed
                trainer.train()
        return len(rows) * len(betas)

    def compose() -> int:
        prompt = (
            network.get_input_embeddings().weight.new_tensor([model.prompt_ids(Prompt())]).long()
        )
        poems = (
            network.generate(prompt, max_new_tokens=TOKENS)[0, prompt.size(1) :]
            for _ in range(CLIENTS)
        )
        return sum(len(model.decode(ids.tolist())) for ids in poems)

    return {"run": partial(align, BETAS[:1]), "sweep": partial(align, BETAS), "compose": compose}


def _pairs(model: LanguageModel) -> list[Pair]:
    """As long as automatic pairs are: an instruction, perhaps an opening, and two passages."""
    random, pairs = Random(0), []
    for poem, other in (random.sample(general_verse(), 2) for _ in range(PAIRS)):
        opening = "".join(poem.text.splitlines(keepends=True)[: random.choice([0, 0, 1, 2])])
        prompt = model.prompt_ids(Prompt(poem.theme, poem.title, opening=opening))
        chosen, rejected = poem.text.removeprefix(opening)[:TOKENS], other.text[:TOKENS]
        pairs.append(
            Pair(
                source="benchmark",
                prompt=model.decode(prompt),
                chosen=chosen,
                rejected=rejected,
                prompt_ids=prompt,
                chosen_ids=text_ids(model.tokenizer, chosen, ends=True),
                rejected_ids=text_ids(model.tokenizer, rejected, ends=True),
            )
        )
    return pairs
