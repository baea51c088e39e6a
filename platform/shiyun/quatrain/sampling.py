"""Quick, plain translation: one hypothesis a row. It feeds back-translation."""

from collections.abc import Sequence

import torch
from torch import Tensor

from shiyun.quatrain.codec import Codec, Kind, language_of
from shiyun.quatrain.head import IMPOSSIBLE
from shiyun.quatrain.model import Translator
from shiyun.quatrain.vocabulary import END_ID, FILLER_ID, UNKNOWN_ID

LONGEST_PROSE = 96
TEMPERATURE = 0.7
_SAMPLED_FROM = 16


@torch.inference_mode()
def translate_ids(
    model: Translator,
    codec: Codec,
    kinds: tuple[Kind, Kind],
    ids: Tensor,
    chances: Tensor | None = None,
    loops: bool = False,
    drop_ended: bool = True,
) -> Tensor:
    """Translate from the first kind to the second.

    Decoding is greedy, or is sampled by `chances` [texts, LONGEST_PROSE], uniform in [0, 1). With
    chances of its own, a text's sample does not depend on its batch or worker. Greedy prose is kept
    from repeating itself, unless `loops` are to be seen. Unless rows that have ended are dropped,
    no step waits to see what was written.
    """
    source, kind = model.encode(ids, language_of(kinds[0])), kinds[1]
    layout, first_id = codec.layout(kind), model.side(language_of(kind)).head.ids.start
    length = LONGEST_PROSE if kind == "prose" else codec.verse[kind].length
    written = torch.full((len(ids), length), FILLER_ID, device=model.device)
    rows = torch.arange(len(ids), device=model.device)
    chances = None if chances is None else model.send(chances)
    for place in range(length):
        scores = model.predict(source, written[rows, None, :place], layout)[:, 0]
        scores[:, UNKNOWN_ID - first_id] = IMPOSSIBLE
        if kind == "prose" and place == 0:
            scores[:, END_ID - first_id] = IMPOSSIBLE
        if kind == "prose" and chances is None and not loops:
            _forbid_loops(scores, written[rows, :place] - first_id)
        chosen = scores.argmax(-1) if chances is None else _sample(scores, chances[rows, place])
        written[rows, place] = chosen + first_id
        if kind == "prose" and drop_ended:
            going = (chosen != END_ID - first_id).nonzero()[:, 0]
            if len(going) == 0:
                break
            if len(going) < len(rows):
                rows, source = rows[going], source.keep(going)
    return written


def translate(
    model: Translator,
    codec: Codec,
    texts: Sequence[str],
    kinds: tuple[Kind, Kind],
    chances: Tensor | None = None,
    loops: bool = False,
) -> list[str]:
    ids = codec.inputs(codec.readable(texts, kinds[0]))
    return codec.texts(translate_ids(model, codec, kinds, ids, chances, loops), kinds[1])


def _forbid_loops(scores: Tensor, columns: Tensor) -> None:
    """Rule out whatever would repeat a run of three characters."""
    if columns.size(1) >= 3:
        same_opening = (columns[:, :-2] == columns[:, -2:-1]) & (
            columns[:, 1:-1] == columns[:, -1:]
        )
        scores.scatter_add_(1, columns[:, 2:], same_opening * IMPOSSIBLE)


def _sample(scores: Tensor, chances: Tensor) -> Tensor:
    best, columns = scores.topk(min(_SAMPLED_FROM, scores.size(1)))
    cumulative = (best / TEMPERATURE).softmax(-1).cumsum(-1)
    picks = (cumulative < chances[:, None] * cumulative[:, -1:]).sum(-1, keepdim=True)
    return columns.gather(-1, picks)[:, 0]
