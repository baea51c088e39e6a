"""Beam search for a quatrain. It chooses Han characters only, so the form is always right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from shiyun.quatrain.codec import Codec
from shiyun.quatrain.guide import FORBIDDEN, Brief, Guide, Lore
from shiyun.quatrain.model import Translator
from shiyun.quatrain.vocabulary import UNKNOWN_ID
from shiyun.text.forms import Form, punctuate

BEAM = 16


class Found(NamedTuple):
    poem: str
    log_probability: float
    # The log-probability, less what the guide held against the poem.
    score: float


@torch.inference_mode()
def search(
    model: Translator,
    codec: Codec,
    lore: Lore,
    briefs: Sequence[Brief],
    form: Form,
    beam: int = BEAM,
) -> list[list[Found]]:
    """For each brief, the poems left in its beam, best first."""
    layout, guide = codec.verse[form], Guide(lore, briefs, form, model.device)
    source = model.encode(codec.inputs([brief.text for brief in briefs]), "prose")
    rows = np.arange(len(briefs))[:, None]
    written = np.zeros((len(briefs), 1, 0), dtype=np.int64)  # columns of the verse head
    # For each beam: its log-probability, its score, and what the search steers by.
    totals = np.zeros((3, len(briefs), 1), dtype=np.float32)
    for place in range(layout.length):
        ids = torch.from_numpy(written + UNKNOWN_ID).to(model.device)
        scores = model.predict(source, ids, layout)
        # Each beam's best few are taken on the device. The finer rules then look at those alone.
        best = guide.restrict(place, scores).topk(min(beam, scores.size(-1)), sorted=False)
        columns, steering = best.indices.cpu().numpy(), best.values.cpu().numpy()
        gains = scores.gather(-1, best.indices).cpu().numpy()
        penalties = guide.penalties(place, written, columns)
        steps = np.stack([gains, gains - penalties, steering - penalties])
        steps[2] -= guide.detours(place, columns)
        extended = (totals[..., None] + steps).reshape(3, len(briefs), -1)
        chosen = np.argsort(-extended[2], axis=-1, kind="stable")[:, :beam]
        parents, latest = (
            chosen // columns.shape[-1],
            columns.reshape(len(briefs), -1)[rows, chosen],
        )
        source.follow(
            torch.from_numpy(parents + rows * written.shape[1]).flatten().to(model.device)
        )
        guide.follow(place, parents, latest)
        written = np.concatenate([written[rows, parents], latest[..., None]], -1)
        totals = extended[:, rows, chosen]
    return [
        [
            Found(punctuate(guide.spell(row, columns)), float(likelihood), float(score))
            for columns, (likelihood, score, steering) in zip(
                written[row], totals[:, row].T, strict=True
            )
            if steering > totals[2, row, 0] - FORBIDDEN / 2
        ]
        for row in range(len(briefs))
    ]
