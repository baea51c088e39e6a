"""Characters and their ids, shared by both languages."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from shiyun.quatrain.padding import PAD
from shiyun.text.characters import PAUSES, code_points, han_only

# Each special token is one character, so that every sequence is a plain string.
FILLER, BLANK, START, END, UNKNOWN = "\0", "_", "^", "$", "?"
FILLER_ID = 0

# Verse is written with the ids from UNKNOWN to the last verse character, and prose with those
# from END on. Each output head is therefore one slice of the embeddings.
_SPECIALS = FILLER + BLANK + START + PAD + END + PAUSES + UNKNOWN
END_ID, UNKNOWN_ID = _SPECIALS.index(END), _SPECIALS.index(UNKNOWN)


class Vocabulary:
    def __init__(self, verse: str, prose_only: str) -> None:
        self.verse, self.prose_only = verse, prose_only
        self.characters = _SPECIALS + verse + prose_only
        self.verse_ids = slice(UNKNOWN_ID, len(_SPECIALS) + len(verse))
        self.prose_ids = slice(END_ID, len(self.characters))
        self._id_by_code_point = np.full(0x110000, UNKNOWN_ID, dtype=np.int32)
        self._id_by_code_point[code_points(self.characters)] = np.arange(len(self.characters))

    @classmethod
    def count(cls, poems: Iterable[str], prose: Iterable[str], limit: int) -> Vocabulary:
        """The commonest `limit` characters of the poems, and a tenth as many more from prose."""
        verse = _commonest(poems)[:limit]
        known = set(verse)
        prose_only = [character for character in _commonest(prose) if character not in known]
        return cls(verse, "".join(prose_only[: limit + limit // 10 - len(verse)]))

    def __len__(self) -> int:
        return len(self.characters)

    def ids(self, text: str) -> np.ndarray:
        return self._id_by_code_point[code_points(text)].astype(np.int64)

    def encode(self, texts: Sequence[str], multiple: int = 1) -> torch.Tensor:
        """[texts, length] ids, filled out to a common length that is a multiple of `multiple`."""
        length = -(-max(map(len, texts)) // multiple) * multiple
        ids = self.ids("".join(text.ljust(length, FILLER) for text in texts))
        return torch.from_numpy(ids).view(len(texts), length)

    def decode(self, ids: torch.Tensor) -> list[str]:
        """Each row of ids as text, up to its END."""
        rows = ("".join(self.characters[token] for token in row) for row in ids.tolist())
        return [row.partition(END)[0].rstrip(FILLER) for row in rows]

    def unknown(self, text: str) -> str:
        """The distinct characters of `text` that have no id."""
        pairs = zip(text, self.ids(text), strict=True)
        return "".join(dict.fromkeys(char for char, token in pairs if token == UNKNOWN_ID))


def _commonest(texts: Iterable[str]) -> str:
    counts = Counter("".join(texts))
    return han_only("".join(sorted(counts, key=lambda char: (-counts[char], char))))
