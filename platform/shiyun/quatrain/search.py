"""Beam search for a quatrain. It chooses Han characters only, so the form is always right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from shiyun.quatrain.codec import Codec
from shiyun.quatrain.guide import FORBIDDEN, Brief, Guide, Lore
from shiyun.quatrain.model import Translator
from shiyun.quatrain.vocabulary import UNKNOWN_ID
from shiyun.text.forms import punctuate

BEAM = 16
# This many times the beam are looked at, so that it can be filled once twins are set aside.
_SHORTLIST = 4


class Found(NamedTuple):
    poem: str
    # The log-probability, less what the guide held against the poem.
    score: float


@torch.inference_mode()
def search(
    model: Translator,
    codec: Codec,
    lore: Lore,
    briefs: Sequence[Brief],
    beam: int = BEAM,
) -> list[list[Found]]:
    """For each brief of one form, the poems left in its beam, best first.

    Arrays are [briefs, beams, ...].
    """
    layout = codec.verse[briefs[0].form]
    guide = Guide(lore, briefs, layout, model.device)
    source = model.encode(codec.inputs([brief.text for brief in briefs]), "prose")
    rows = np.arange(len(briefs))[:, None]
    written = np.zeros((len(briefs), 1, 0), dtype=np.int64)  # columns of the verse head
    # A beam's worth is its score, plus what only steers: a seed's taste, and being new.
    scores = worths = np.zeros((len(briefs), 1), dtype=np.float32)
    for step in range(layout.length):
        ids = torch.from_numpy(written + UNKNOWN_ID).to(model.device)
        likelihoods = model.predict(source, ids, layout)
        # Each beam's best few are taken on the device. The finer rules look at those alone.
        best = guide.restrict(step, likelihoods).topk(min(beam, likelihoods.size(-1)), sorted=False)
        columns, gains = best.indices.cpu().numpy(), likelihoods.gather(-1, best.indices)
        penalties = guide.penalties(step, written, columns)
        scores = scores[..., None] + gains.cpu().numpy() - penalties
        worths = (
            worths[..., None] + best.values.cpu().numpy() - penalties - guide.detours(step, columns)
        )

        shortlist = _best(worths.reshape(len(briefs), -1), _SHORTLIST * beam)
        parents, choices = np.divmod(shortlist, columns.shape[-1])
        listed = rows, parents, choices
        rhymes = guide.rhymes_after(step, parents, columns[listed])
        chosen = rows, _best(worths[listed] - guide.twins(step, columns[listed], rhymes), beam)

        guide.rhymes, parents = rhymes[chosen], parents[chosen]
        source.follow(
            torch.from_numpy(parents + rows * written.shape[1]).flatten().to(model.device)
        )
        written = np.concatenate([written[rows, parents], columns[listed][chosen][..., None]], -1)
        scores, worths = scores[listed][chosen], worths[listed][chosen]
    return [
        [
            Found(punctuate(guide.spell(row, written[row, each])), float(scores[row, each]))
            for each in np.flatnonzero(worths[row] > worths[row, 0] - FORBIDDEN / 2)
        ]
        for row in range(len(briefs))
    ]


def _best(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-values, axis=-1, kind="stable")[:, :count]
