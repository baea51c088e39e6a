"""How likely a model finds the poets' own poems."""

import math
from collections.abc import Iterator, Sequence

import torch

from shiyun.corpora.cleaning import Pair
from shiyun.quatrain.codec import Codec
from shiyun.quatrain.model import Translator
from shiyun.quatrain.sampling import translate
from shiyun.quatrain.vocabulary import UNKNOWN_ID
from shiyun.text.forms import LINE_WIDTH, Form, form_of

BATCH = 64
# A character outside the vocabulary costs UNKNOWN, and then a blind guess among about this many.
_OTHER_CHARACTERS = 20_000


def batches_by_form(
    texts: Sequence[str], forms: Sequence[Form | None], size: int = BATCH
) -> Iterator[tuple[Form, list[int]]]:
    """Row numbers in batches of one form and of about one length."""
    for form in LINE_WIDTH:
        rows = [row for row in range(len(texts)) if forms[row] == form]
        rows.sort(key=lambda row: len(texts[row]))
        for start in range(0, len(rows), size):
            yield form, rows[start : start + size]


def read_back(
    model: Translator, codec: Codec, poems: Sequence[str], loops: bool = False
) -> list[str]:
    """Each poem in vernacular, by the reverse model."""
    prose = [""] * len(poems)
    for form, rows in batches_by_form(poems, [form_of(poem) for poem in poems]):
        texts = translate(model, codec, [poems[row] for row in rows], (form, "prose"), loops=loops)
        for row, text in zip(rows, texts, strict=True):
            prose[row] = text
    return prose


def with_vernacular(model: Translator, codec: Codec, pairs: Sequence[Pair]) -> list[Pair]:
    """Give each poem that has no vernacular the model's own, which makes scoring a round trip."""
    made = iter(read_back(model, codec, [pair.poem for pair in pairs if not pair.vernacular]))
    return [Pair(pair.vernacular or next(made), pair.poem) for pair in pairs]


@torch.no_grad()
def loss_per_character(model: Translator, codec: Codec, pairs: Sequence[Pair]) -> float:
    """Nats per Han character of the poems, given their vernacular. Its exponent is perplexity."""
    prose, poems = zip(*with_vernacular(model, codec, pairs), strict=True)
    total, count = 0.0, 0
    for form, rows in batches_by_form(prose, [form_of(poem) for poem in poems]):
        source = model.encode(codec.inputs([prose[row] for row in rows]), "prose")
        targets = codec.targets([poems[row] for row in rows], form)
        total -= float(model.score(source, targets, codec.verse[form]).sum())
        total += int((targets == UNKNOWN_ID).sum()) * math.log(_OTHER_CHARACTERS)
        count += targets.numel()
    return total / count
