"""The steps of a style run: the stages that runs share, and then what each does alone."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from shiyun.core.task import Stage, Worker
from shiyun.scoring.recital import Runs
from shiyun.style import base_models, dpo, sft, spg, storage
from shiyun.style.config import AUTOMATIC, StyleConfig
from shiyun.style.data import StyleCorpus
from shiyun.style.language_model import LanguageModel
from shiyun.style.pairs import PairSet, gather_pairs
from shiyun.style.prompts import text_ids
from shiyun.style.storage import Card, Trained

ADAPT, SFT, PAIRS = "adapt", "sft", "pairs"


def stages(config: StyleConfig, corpus: StyleCorpus) -> list[Stage]:
    fingerprints = corpus.fingerprints

    def inputs(keys: set[str], *corpora: str, **more: Any) -> dict[str, Any]:
        settings = config.model_dump(mode="json", include={"seed", *keys})
        return settings | {name: fingerprints[name] for name in corpora} | more

    model = config.model.model_dump() | {"base": base_models.identity(config.model.base)}
    needed = []
    if base_models.needs_adapting(config.model.base):
        needed.append(Stage(ADAPT, inputs({"adapt"}, "prose", "verse", model=model), _adapt))
    if config.recipe != "pretrained":
        taught = inputs({"sft"}, "poems", "valid", "lexicon", model=model, label=config.data.label)
        needed.append(Stage(SFT, taught, _fine_tune))
    if config.recipe == "dpo":
        gathered = inputs(set(), "preferences")
        if config.preferences == AUTOMATIC:
            gathered = inputs({"pairs"}, **config.sampling.manner)
        needed.append(Stage(PAIRS, gathered, _gather_pairs, keeps_record=True))
    return needed


def train(config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
    if config.recipe == "pretrained":
        trained = _pretrained(config, corpus, worker)
    else:
        trained = _tuned(config, worker)
    card = trained.card
    if config.recipe == "dpo":
        pairs = PairSet.read(worker.stages[PAIRS])
        card.metrics |= dpo.align(trained.model, worker.stages[SFT], pairs, config, corpus, worker)
        card.preferences = pairs.sources()
        chosen = Runs.of(each.chosen for each in corpus.preferences)
        trained = replace(trained, runs=trained.runs | chosen)
    elif config.recipe == "spg":
        spg.disentangle(trained.model, config, corpus, replace(worker, checkpoints=None))
        card.codes = config.spg.codes
    if worker.rank == 0:
        storage.save(trained, folder, config, corpus.fingerprints)


def _adapt(config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
    model = _language_model(config, *base_models.bert_as_writer(_base(config, worker)))
    sft.adapt(model, config, corpus, worker)
    if worker.rank == 0:
        model.network.save_pretrained(folder)
        model.tokenizer.save_pretrained(folder)


def _fine_tune(config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
    trained = _pretrained(config, corpus, worker)
    trained.card.metrics |= sft.fine_tune(trained.model, config, corpus, worker)
    if worker.rank == 0:
        storage.save(trained, folder, config, corpus.fingerprints)


def _gather_pairs(config: StyleConfig, corpus: StyleCorpus, folder: Path, worker: Worker) -> None:
    if worker.rank == 0:
        model = _tuned(config, worker).model
        gather_pairs(model, model, config, corpus, worker, round_number=0).write(folder)


def _pretrained(config: StyleConfig, corpus: StyleCorpus, worker: Worker) -> Trained:
    network, tokenizer = base_models.open_pretrained(
        worker.stages.get(ADAPT, _base(config, worker))
    )
    model = _language_model(config, network.to(worker.device), tokenizer)
    longest = max(len(text_ids(tokenizer, poem.text)) for poem in corpus.train)
    card = Card(
        label=model.label,
        max_length=model.max_length,
        most_tokens=min(model.max_length, longest * 3 // 2 + 16),
        sampling=config.sampling,
        themes=dict(Counter(poem.theme for poem in corpus.train).most_common()),
        validation=[poem.text for poem in corpus.valid],
    )
    return Trained(model, card, Runs.of(poem.text for poem in corpus.train + corpus.verse))


def _base(config: StyleConfig, worker: Worker) -> str | Path:
    return worker.stages.get(base_models.BASE, config.model.base)


def _tuned(config: StyleConfig, worker: Worker) -> Trained:
    trained = storage.load(worker.stages[SFT], worker.device)
    trained.card.sampling = config.sampling
    return trained


def _language_model(config: StyleConfig, network: Any, tokenizer: Any) -> LanguageModel:
    positions = getattr(network.config, "max_position_embeddings", config.model.max_length)
    max_length = min(config.model.max_length, positions)
    return LanguageModel(network, tokenizer, config.data.label, max_length)
