"""The style score: how much more a poem's words belong to some poems than to Chinese at large."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from shiyun.text.images import Lexicon
from shiyun.text.words import general_frequency, han_words


def likeness(
    poems: Sequence[str], reference: Sequence[str], without: Lexicon | None = None
) -> list[float]:
    """For each poem, 100 × the mean of log(p / q) over its words. A repeated word counts once.

    q is a word's frequency in general Chinese, and p the mean of q and that in the reference.
    """
    counts = Counter(word for text in reference for word in han_words(text))
    total = max(1, counts.total())

    def score(poem: str) -> float:
        words = {word for word in han_words(poem) if not (without and without.image_of(word))}
        ratios = [counts[word] / total / general_frequency(word) for word in words] or [0]
        return 100 * fmean(math.log((1 + ratio) / 2) for ratio in ratios)

    return list(map(score, poems))
