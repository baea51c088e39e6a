"""Poems that need no training. A model has to beat them before its BLEU means anything."""

from collections.abc import Callable

from shiyun.text.characters import han_only
from shiyun.text.forms import LINE_WIDTH, Form, punctuate


def extract(source: str, form: Form, likeness: Callable[[str], float]) -> str:
    """From each quarter of the source, its most verse-like characters, in their order."""
    width, characters = LINE_WIDTH[form], han_only(source)
    characters = characters.ljust(4 * width, characters[-1])
    chosen = []
    for quarter in range(4):
        places = range(len(characters) * quarter // 4, len(characters) * (quarter + 1) // 4)
        chosen += sorted(sorted(places, key=lambda place: -likeness(characters[place]))[:width])
    return punctuate("".join(characters[place] for place in chosen))
