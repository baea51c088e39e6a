"""Preference pairs as tokens, with the reference model's log-probability of each side."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from pydantic import BaseModel

from shiyun.core.errors import UserError
from shiyun.core.hardware import trains_in_bf16
from shiyun.core.task import RECORD, SUMMARY, Report, Worker
from shiyun.corpora.splits import fingerprint
from shiyun.style.base_models import quickest_attention
from shiyun.style.config import AUTOMATIC, StyleConfig
from shiyun.style.data import StyleCorpus
from shiyun.style.judge import Judge
from shiyun.style.language_model import BATCH, Completed, Draw, LanguageModel
from shiyun.style.prompts import Prompt, instruction, text_ids, understand
from shiyun.style.sft import prompt_for
from shiyun.text.images import lexicon

HELD_OUT_SHARE = 0.15
_FILE = "pairs.json"


class Pair(BaseModel):
    source: str
    prompt: str
    chosen: str
    rejected: str
    held_out: bool = False
    # TRL's names.
    prompt_ids: list[int]
    chosen_ids: list[int]
    rejected_ids: list[int]
    ref_chosen_logps: float = 0
    ref_rejected_logps: float = 0


class PairSet(BaseModel):
    dropped: dict[str, int]
    pairs: list[Pair]

    def sources(self) -> dict[str, int]:
        return Counter(pair.source for pair in self.pairs)

    def write(self, folder: Path) -> None:
        (folder / RECORD).mkdir(parents=True)
        (folder / RECORD / _FILE).write_text(self.model_dump_json(), encoding="utf-8")
        lines = [
            *(f"{count:,} pairs: {source}." for source, count in self.sources().items()),
            *(f"{count:,} pairs dropped: {reason}." for reason, count in self.dropped.items()),
        ]
        (folder / RECORD / SUMMARY).write_text(" ".join(lines), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> PairSet:
        return cls.model_validate_json((folder / RECORD / _FILE).read_bytes())


def gather_pairs(
    policy: LanguageModel,
    reference: LanguageModel,
    config: StyleConfig,
    corpus: StyleCorpus,
    worker: Worker,
    round_number: int,
) -> PairSet:
    pairs, dropped = [], Counter(corpus.preferences_dropped)
    if config.preferences == AUTOMATIC:
        found = _judged(
            policy, reference, config, corpus, worker, Random(f"{config.seed} {round_number}")
        )
    else:
        found = _given(policy, corpus)
    for pair in found:
        if pair is None:
            dropped["tied"] += 1
        elif pair.chosen_ids == pair.rejected_ids:
            dropped["identical"] += 1
        elif len(pair.prompt_ids + max(pair.chosen_ids, pair.rejected_ids, key=len)) > (
            policy.max_length
        ):
            dropped[f"over {policy.max_length} tokens"] += 1
        else:
            pairs.append(pair)
    if not pairs:
        reasons = ", ".join(f"{count} {reason}" for reason, count in dropped.items())
        raise UserError(f"No preference pair can be used: {reasons}.")
    _hold_out(pairs)
    if config.preferences != AUTOMATIC:
        for pair, both in zip(pairs, score_sides(reference, pairs, config), strict=True):
            pair.ref_chosen_logps, pair.ref_rejected_logps = both
    return PairSet(pairs=pairs, dropped=dropped)


def score_sides(model: LanguageModel, pairs: list[Pair], config: StyleConfig) -> list[list[float]]:
    """The log-probability of each pair's chosen side, and of its rejected one."""
    asked = [(pair.prompt_ids, (pair.chosen_ids, pair.rejected_ids)) for pair in pairs]
    return _scored(model, asked, config)


def _scored(
    model: LanguageModel, asked: Sequence[Completed], config: StyleConfig
) -> list[list[float]]:
    """In the precision of DPO's own steps."""
    network = model.network
    in_bf16 = trains_in_bf16(config.model.precision, network.device)
    with (
        torch.autocast(network.device.type, torch.bfloat16, in_bf16),
        quickest_attention(network, in_bf16),
    ):
        return model.log_probabilities(asked)


def _given(model: LanguageModel, corpus: StyleCorpus) -> Iterator[Pair]:
    themes = {poem.theme for poem in corpus.train} - {""}
    for each in corpus.preferences:
        prompt = understand(each.prompt, sorted(themes))
        prompt = replace(prompt, theme=each.theme or prompt.theme)
        rest = (poem.removeprefix(prompt.opening) for poem in (each.chosen, each.rejected))
        chosen, rejected = (text_ids(model.tokenizer, text, ends=True) for text in rest)
        yield _pair(model, each.source, prompt, chosen, rejected)


def _judged(
    policy: LanguageModel,
    reference: LanguageModel,
    config: StyleConfig,
    corpus: StyleCorpus,
    worker: Worker,
    random: Random,
) -> Iterator[Pair | None]:
    """The best and worst of a few short passages: a whole poem would hide what made it better."""
    count, tokens, sampling = config.pairs.samples, config.pairs.tokens, config.sampling
    prompts = [_prompt(corpus, random) for _ in range(config.pairs.prompts)]
    prompts = [each for each in prompts if len(policy.prompt_ids(each)) < policy.max_length]
    prompts.sort(key=lambda each: len(policy.prompt_ids(each)))
    draws = [
        Draw(ids, random.getrandbits(63), most, **sampling.manner)
        for ids in map(policy.prompt_ids, prompts)
        for most in [min(tokens, policy.max_length - len(ids))] * count
    ]
    sampler, samples = policy.for_bulk_work(), []
    for start in range(0, len(draws), BATCH):
        samples += sampler.sample(draws[start : start + BATCH])
        worker.report(Report(step=0, done=0.6 * len(samples) / len(draws)))
    if not samples:
        return
    themes = [prompt.theme for prompt in prompts for _ in range(count)]
    asked = [(draws[row].prompt, samples[row : row + count]) for row in range(0, len(draws), count)]
    totals = [total for each in _scored(reference, asked, config) for total in each]
    fluency = [total / len(ids) for total, ids in zip(totals, samples, strict=True)]
    scores = Judge(corpus).scores(list(map(policy.decode, samples)), themes, fluency)
    for number, (prompt, row) in enumerate(zip(prompts, scores.reshape(-1, count), strict=True)):
        best, worst = (number * count + place for place in (row.argmax(), row.argmin()))
        pair = _pair(policy, AUTOMATIC, prompt, samples[best], samples[worst])
        pair.ref_chosen_logps, pair.ref_rejected_logps = totals[best], totals[worst]
        yield pair if row.max() > row.min() else None


def _prompt(corpus: StyleCorpus, random: Random) -> Prompt:
    """As many continuations of a training poem's first lines as instructions."""
    poem = random.choice(corpus.train)
    opening = poem.text.splitlines(keepends=True)[:-1][: random.choice([0, 0, 1, 2])]
    return replace(prompt_for(poem, lexicon(corpus.lexicon), random), opening="".join(opening))


def _pair(
    model: LanguageModel, source: str, prompt: Prompt, chosen: list[int], rejected: list[int]
) -> Pair:
    return Pair(
        source=source,
        prompt=f"{instruction(prompt, model.label)}\n{prompt.opening}",
        chosen=model.decode(chosen),
        rejected=model.decode(rejected),
        prompt_ids=model.prompt_ids(prompt),
        chosen_ids=chosen,
        rejected_ids=rejected,
    )


def _hold_out(pairs: list[Pair]) -> None:
    """Votes on the same two poems stay together, or held-out pairs would have been trained on."""
    keys = [fingerprint(sorted([pair.chosen, pair.rejected])) for pair in pairs]
    held_out = set(sorted(set(keys))[: int(HELD_OUT_SHARE * len(set(keys)))])
    for pair, key in zip(pairs, keys, strict=True):
        pair.held_out = key in held_out
