"""Samples of four forms of literature: model-written modern ones, and Song ci."""

import json
from typing import NamedTuple

from shiyun.corpora.bundled import bundled_records
from shiyun.corpora.chinese_poetry import CI, files_of
from shiyun.corpora.splits import fingerprint

SAMPLES_OF_EACH = 5
# About as long as a quatrain's translation.
_CI_LENGTHS = range(55, 86)


class Sample(NamedTuple):
    literature: str
    text: str
    source: str


def literature_samples() -> list[Sample]:
    """The ci are chosen by a hash of their text, so nobody picked them."""
    modern = [Sample(**row, source="model-written") for row in bundled_records("literature.jsonl")]
    (file,) = files_of(CI)
    ci = [
        Sample("Song ci", text, f"{each['author']}《{each['rhythmic']}》")
        for each in json.loads(file.read_bytes())
        if len(text := "".join(each["paragraphs"])) in _CI_LENGTHS
    ]
    return modern + sorted(ci, key=lambda each: fingerprint([each.text]))[:SAMPLES_OF_EACH]
