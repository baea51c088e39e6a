"""How much a text repeats itself."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from shiyun.text.forms import lines_of


def repetition_ratio(text: str) -> float:
    """RR = 1 − distinct characters / all characters (the quatrain paper, Equation 4)."""
    return 1 - len(set(text)) / len(text) if text else 0.0


def character_pairs(text: str) -> list[tuple[str, str]]:
    return [pair for clause in lines_of(text) for pair in pairwise(clause)]


def distinct_within(poems: Sequence[str]) -> float:
    """The mean share of a poem's character pairs that are distinct. A loop lowers it."""
    return fmean(len(set(pairs)) / max(1, len(pairs)) for pairs in map(character_pairs, poems))


def distinct_across(poems: Sequence[str], real: Sequence[str]) -> float:
    """Distinct pairs, as a share of those in as much real verse. Sameness lowers it."""
    ours, theirs = (character_pairs("\n".join(texts)) for texts in (poems, real))
    size = min(len(ours), len(theirs))
    return len(set(ours[:size])) / max(1, len(set(theirs[:size])))
