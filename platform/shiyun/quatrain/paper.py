"""The figures of "Generating Classical Chinese Poems from Vernacular Chinese"."""

from typing import NamedTuple

from shiyun.quatrain.config import QuatrainConfig


class Row(NamedTuple):
    name: str
    perplexity: float
    bleu: float
    precisions: tuple[float, ...] = ()


# Tables 3 and 8, by the kind of layer, the padding, and whether the repetition loss is on.
_ROWS = {
    ("lstm", "none", False): Row("LSTM", 118.27, 3.81, (39.16, 6.93, 1.58, 0.49)),
    ("transformer", "none", False): Row("Transformer", 105.79, 5.50, (40.92, 8.02, 2.46, 1.11)),
    ("transformer", "none", True): Row("+Anti OT", 77.33, 6.08, (41.22, 8.72, 2.82, 1.36)),
    ("transformer", "2-2-3", False): Row("+Anti UT, 2-2-3", 74.21, 6.34, (42.20, 9.04, 2.96, 1.44)),
    ("transformer", "2-2-3", True): Row("+Anti OT&UT", 65.58, 6.57, (42.53, 8.98, 2.96, 1.46)),
    ("transformer", "2-3-2", False): Row("2-3-2", 83.12, 5.49),
    ("transformer", "3-2-2", False): Row("3-2-2", 85.66, 5.75),
}
# The total of four ratings out of 5.
TABLE_5 = {"modern prose": 9.44, "modern poem": 8.88, "song lyric": 9.37, "Song ci": 9.91}
# Of prose written from poems, in per cent (section 5).
REPETITION = {"Transformer": 40.8, "+Anti OT": 34.9, "human prose": 30.1}


def nearest_row(config: QuatrainConfig) -> Row | None:
    layers, padding = config.model.layers, config.padding
    return _ROWS.get((layers, padding, bool(config.alpha3))) or _ROWS.get((layers, padding, False))
