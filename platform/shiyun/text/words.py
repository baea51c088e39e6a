"""Modern Chinese words, from jieba's dictionary."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from shiyun.text.characters import fold, han_only

# The 22 word classes, each with the jieba tags that it gathers. The longest matching tag decides.
WORD_CLASSES = {
    "noun": ("n",),
    "person": ("nr",),
    "place name": ("ns",),
    "other name": ("nt", "nz"),
    "time": ("t",),
    "place": ("s",),
    "direction": ("f",),
    "verb": ("v",),
    "adjective": ("a",),
    "attributive": ("b",),
    "state": ("z",),
    "pronoun": ("r",),
    "numeral": ("m",),
    "measure": ("q",),
    "adverb": ("d",),
    "preposition": ("p",),
    "conjunction": ("c",),
    "particle": ("u", "y"),
    "interjection": ("e", "o"),
    "idiom": ("i", "l", "j"),
    "affix": ("h", "k", "g"),
    "symbol": ("x", "w", "eng"),
}
_CLASS_OF_TAG = {tag: name for name, tags in WORD_CLASSES.items() for tag in tags}


def segment(text: str) -> list[str]:
    return list(_segmenter().cut(text, HMM=False))


def han_words(text: str) -> list[str]:
    return [word for word in segment(fold(text)) if han_only(word)]


def tagged(text: str) -> list[tuple[str, str]]:
    """Each word, with its class."""
    return [(word, _word_class(tag)) for word, tag in _tagger().cut(text)]


def is_noun(word: str) -> bool:
    """A common noun, and not a name."""
    return word in _nouns()


def general_frequency(word: str) -> float:
    """The word's share of running modern Chinese. A word that is not listed counts as seen once."""
    return float((_segmenter().FREQ.get(word) or 1) / _segmenter().total)


@cache
def common_words(least_count: int) -> dict[str, int]:
    """Words and their counts, without the names of people, places and bodies."""
    return {
        word: int(count)
        for word, count, tag in _entries()
        if int(count) >= least_count and not tag.startswith(("nr", "ns", "nt", "nz"))
    }


def _word_class(tag: str) -> str:
    return next(filter(None, (_CLASS_OF_TAG.get(tag[:size]) for size in (3, 2, 1))), "symbol")


@cache
def _segmenter() -> Any:
    import jieba

    # Left to itself, jieba logs to the terminal and loads a cache from the shared temp folder.
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter


@cache
def _tagger() -> Any:
    from jieba.posseg import POSTokenizer

    return POSTokenizer(_segmenter())


@cache
def _nouns() -> frozenset[str]:
    return frozenset(word for word, _, tag in _entries() if tag == "n")


def _entries() -> Iterator[list[str]]:
    # Read as a file: building jieba's segmenter takes a second, and drops the tags.
    path = Path(str(distribution("jieba").locate_file("jieba/dict.txt")))
    return (row.split() for row in path.read_text("utf-8").splitlines())
