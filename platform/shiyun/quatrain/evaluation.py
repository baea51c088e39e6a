"""Scoring a model on pairs: it writes from each vernacular, against the poet's own poem."""

import math
from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import Any

from shiyun.core.task import Scorecard
from shiyun.corpora.cleaning import Pair
from shiyun.corpora.prose import starter_prose
from shiyun.corpora.splits import unseen_by_both
from shiyun.quatrain.constraints import opening_rhymes
from shiyun.quatrain.expansion import Expander
from shiyun.quatrain.guide import Brief
from shiyun.quatrain.likelihood import loss_per_character, read_back, with_vernacular
from shiyun.quatrain.memory import Memory
from shiyun.quatrain.writer import QuatrainWriter
from shiyun.scoring.baselines import extract
from shiyun.scoring.bleu import bleu, bleu_of, bleu_statistics
from shiyun.scoring.repetition import repetition_ratio
from shiyun.scoring.verse import verse_measures
from shiyun.text.characters import han_only
from shiyun.text.forms import LINE_WIDTH
from shiyun.text.metre import OPEN
from shiyun.text.rhyme_books import rhyme_book


def scorecard(writer: QuatrainWriter, pairs: Sequence[Pair], plain: bool = False) -> Scorecard:
    """`plain` decodes by beam search alone, with neither metre nor diction."""
    trained, parallel = writer.trained, all(pair.vernacular for pair in pairs)
    pairs = with_vernacular(trained.model, trained.codec, pairs)
    poems = [found[0].poem for found in writer.find([brief_of(pair, plain) for pair in pairs])]
    card = _card(trained.memory, poems, pairs, "bleu" if parallel else "round_trip_bleu")
    card.metrics["perplexity"] = math.exp(loss_per_character(trained.model, trained.codec, pairs))
    card.metrics["recalled"] = fmean(bool(trained.memory.recalled(poem)) for poem in poems)
    return card


def scorecard_both_ways(writer: QuatrainWriter, pairs: Sequence[Pair], plain: bool) -> Scorecard:
    """With the prose that the model makes of each poem, which shows over-translation."""
    card, trained = scorecard(writer, pairs, plain), writer.trained
    prose = read_back(trained.model, trained.codec, [pair.poem for pair in pairs], loops=True)
    for sample, text in zip(card.samples, prose, strict=True):
        sample["read_back"] = text
    card.metrics["read_back_repetition"] = fmean(map(repetition_ratio, prose))
    card.metrics["read_back_length"] = fmean(map(len, prose))
    if card.measure == "bleu":
        card.metrics["reverse_bleu"] = bleu(prose, [pair.vernacular for pair in pairs])
    return card


def baseline_cards(memory: Memory, pairs: Sequence[Pair]) -> dict[str, Scorecard]:
    """Of poems made with no training."""
    extracts = [extract(pair.vernacular, pair.form, memory.verse_likeness) for pair in pairs]
    made = {"copy": [pair.vernacular for pair in pairs], "extract": extracts}
    return {name: _card(memory, poems, pairs) for name, poems in made.items()}


def evaluate(writer: QuatrainWriter, pairs: Sequence[Pair], plain: bool = False) -> dict[str, Any]:
    """The model's figures, beside those of the poets and of poems made with no training."""
    memory = writer.trained.memory
    return {
        "model": writer.name,
        "pairs": len(pairs),
        "decoding": "plain" if plain else "default",
        "tokenizer": "char",
        "seen_in_training": sum(bool(memory.recalled(pair.poem)) for pair in pairs),
        **scorecard(writer, pairs, plain).metrics,
        "baselines": {name: card.metrics for name, card in baseline_cards(memory, pairs).items()},
        "poets": _card(memory, [pair.poem for pair in pairs], pairs).metrics,
    }


def contest(challenger: QuatrainWriter, champion: QuatrainWriter) -> tuple[Scorecard, Scorecard]:
    """Both are scored on the validation data of both, less any poem that either was trained on."""
    rivals = challenger.trained, champion.trained
    unseen = unseen_by_both(
        rivals[0].validation,
        rivals[1].validation,
        lambda pair: any(rival.memory.recalled(pair.poem) for rival in rivals),
    )
    if not all(pair.vernacular for pair in unseen):
        # Not round trips, which a model that merely copies would win.
        expander, random = Expander([pair.poem for pair in unseen], starter_prose().kept), Random(0)
        unseen = [Pair(prose or expander.expand(poem, random), poem) for prose, poem in unseen]
    return scorecard(challenger, unseen), scorecard(champion, unseen)


def _card(
    memory: Memory, poems: list[str], pairs: Sequence[Pair], measure: str = "bleu"
) -> Scorecard:
    references = [pair.poem for pair in pairs]
    statistics = bleu_statistics(poems, references)
    score = bleu_of(statistics)
    metrics = {
        measure: score.score,
        "bleu_han": bleu(list(map(han_only, poems)), list(map(han_only, references))),
        **{f"bleu_{n}": precision for n, precision in enumerate(score.precisions, 1)},
        "odd_diction": memory.odd_diction(poems),
        **verse_measures(poems, [pair.vernacular for pair in pairs]),
    }
    samples = [
        {"vernacular": pair.vernacular, "poem": poem, "reference": pair.poem}
        for pair, poem in zip(pairs, poems, strict=True)
    ]
    return Scorecard(measure, metrics, statistics, samples)


def brief_of(pair: Pair, plain: bool) -> Brief:
    if plain:
        return Brief(pair.vernacular, pair.form)
    rhymes = opening_rhymes(OPEN * 4 * LINE_WIDTH[pair.form], rhyme_book(), None)
    return Brief(pair.vernacular, pair.form, rhymes=rhymes, diction=True)
