"""Fixed splits that keep every line of a held-out poem away from training."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import Pair
from shiyun.corpora.free_verse import Poem
from shiyun.text.forms import LINE_WIDTH, lines_of

SPLITS = ("train", "valid", "test")
# A share, and a most.
_QUATRAINS_HELD_OUT = 0.05, 250
_FREE_VERSE_HELD_OUT = {"valid": (0.08, 100), "test": (0.15, 200)}


def verse_lines(poems: Iterable[str]) -> set[str]:
    return {line for poem in poems for line in lines_of(poem)}


def quotes(text: str, lines: set[str]) -> bool:
    """Whether a poem or paragraph holds any of these lines of verse."""
    return any(
        clause[start : start + width] in lines
        for clause in lines_of(text)
        for width in LINE_WIDTH.values()
        for start in range(len(clause) - width + 1)
    )


def hold_out(poems: list[str]) -> list[str]:
    """Poems to validate on, chosen by their text, so neither order nor seed changes them."""
    count = _count(len(poems), *_QUATRAINS_HELD_OUT)
    return sorted(poems, key=lambda poem: fingerprint([poem]))[:count]


def with_splits(poems: Sequence[Poem]) -> list[Poem]:
    """Splits that the file names are kept. The others go by each poem's text, and not its place."""
    named = {poem.split for poem in poems}
    spare = [poem for poem in poems if poem.split in ("", "train")]
    queue = iter(sorted(spare, key=lambda poem: fingerprint([poem.text])))
    chosen = {
        poem: split
        for split, limits in _FREE_VERSE_HELD_OUT.items()
        if split not in named
        for poem in islice(queue, _count(len(poems), *limits))
    }
    return [replace(poem, split=chosen.get(poem) or poem.split or "train") for poem in poems]


def fingerprint(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]


def unseen_by_both[Held: str | Pair](
    challengers: Collection[Held], champions: Collection[Held], is_seen: Callable[[Held], bool]
) -> list[Held]:
    """The validation examples of two models, less any that either was trained on."""
    unseen = [each for each in sorted({*challengers, *champions}) if not is_seen(each)]
    # Otherwise a model could win on a few examples of its own choosing.
    if len(unseen) < len(champions) / 2:
        raise UserError("one was trained on most of the poems that the other is validated on")
    return unseen


def _count(poems: int, share: float, most: int) -> int:
    return min(max(1, round(share * poems)), most)
