"""Finding the images (意象) in a modern poem: a lexicon and a stop list over jieba's words."""

from collections.abc import Iterable
from functools import cache

from shiyun.text.characters import fold, table_rows
from shiyun.text.words import is_noun, segment

# jieba splits the images that its dictionary lacks into as many words as this.
_MOST_PIECES = 3


class Lexicon:
    def __init__(self, rows: Iterable[str]) -> None:
        """A later entry overrides an earlier one. images.txt explains the format."""
        self._images: dict[str, str | None] = {}
        for entry in (entry for row in rows for entry in fold(row).replace("，", " ").split()):
            if entry.startswith("-"):
                self._images[entry[1:]] = None
                self._images |= {name: None for name, of in self._images.items() if of == entry[1:]}
            elif names := [name for name in entry.split("/") if name]:
                self._images |= dict.fromkeys(names, self._images.get(names[0]) or names[0])
        self.images = list(dict.fromkeys(filter(None, self._images.values())))

    def images_in(self, text: str) -> list[str]:
        """Every mention in order, each under its image's first name."""
        words, found, start = segment(fold(text)), [], 0
        while start < len(words):
            joined = ("".join(words[start : start + size]) for size in range(_MOST_PIECES, 1, -1))
            word = next((each for each in joined if each in self._images), words[start])
            found.append(self.image_of(word))
            while word:
                word, start = word[len(words[start]) :], start + 1
        return [image for image in found if image]

    def image_of(self, word: str) -> str | None:
        if word in self._images or not is_noun(word):
            return self._images.get(word)
        # A compound noun is a kind of its last part, as 山路 is of 路.
        endings = (word[cut:] for cut in range(1, len(word)))
        return next((self._images[ending] for ending in endings if ending in self._images), None)


@cache
def lexicon(additions: tuple[str, ...] = ()) -> Lexicon:
    return Lexicon([*table_rows("images.txt"), *additions])
