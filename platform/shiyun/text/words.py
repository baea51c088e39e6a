"""Modern Chinese words, from jieba's dictionary."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any


def segment(text: str) -> list[str]:
    return list(_segmenter().cut(text, HMM=False))


@cache
def _segmenter() -> Any:
    import jieba

    # Left to itself, jieba logs to the terminal and loads a cache from the shared temp folder.
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


@cache
def common_words(least_count: int) -> dict[str, int]:
    """Words and their counts, without the names of people, places and bodies."""
    # Read as a file: building jieba's segmenter takes a second, and drops the tags.
    path = Path(str(distribution("jieba").locate_file("jieba/dict.txt")))
    entries = (row.split() for row in path.read_text("utf-8").splitlines())
    return {
        word: int(count)
        for word, count, tag in entries
        if int(count) >= least_count and not tag.startswith(("nr", "ns", "nt", "nz"))
    }
