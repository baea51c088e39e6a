"""Which words of the input each line of a poem came from."""

from collections.abc import Sequence

from shiyun.corpora.glosses import glosses
from shiyun.text.characters import han_only
from shiyun.text.forms import lines_of
from shiyun.text.words import segment

# Not worth listing as left out.
_EMPTY_WORDS = set("的地得了着过在是也都就又还把被和与那这里上中啊呢吧吗呀很")


def align(poem: str, text: str) -> tuple[list[list[str]], list[str]]:
    """The source words of each line, and the words that no line used.

    A character comes from a word that holds it or glosses it. Of several, it comes from the one
    nearest to where its line falls in the text.
    """
    words = [word for word in segment(text) if han_only(word)]
    sources, used = [], set()
    for row, line in enumerate(lines_of(poem)):
        centre = (row + 0.5) * len(words) / 4
        places = {
            min(found, key=lambda place: abs(place + 0.5 - centre))
            for column in range(len(line))
            if (found := _possible_sources(line, column, words))
        }
        sources.append([words[place] for place in sorted(places)])
        used |= places
    unused = (word for place, word in enumerate(words) if place not in used)
    return sources, list(dict.fromkeys(word for word in unused if word not in _EMPTY_WORDS))


def _possible_sources(line: str, column: int, words: Sequence[str]) -> list[int]:
    character = line[column]
    headwords = (character, line[max(column - 1, 0) : column + 1], line[column : column + 2])
    renderings = {each for headword in headwords for each in glosses().get(headword, ())}
    holding = [place for place, word in enumerate(words) if character in word]
    return holding or [
        place for place, word in enumerate(words) if word in renderings - _EMPTY_WORDS
    ]
