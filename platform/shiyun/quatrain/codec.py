"""Between text and the translator's ids."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor

from shiyun.quatrain.layout import Language, Layout, ProseLayout, VerseLayout
from shiyun.quatrain.padding import Schema, pad
from shiyun.quatrain.vocabulary import END, UNKNOWN_ID, Vocabulary
from shiyun.text.characters import han_only
from shiyun.text.forms import LINE_WIDTH, Form, punctuate

# What a batch of texts is. A batch of poems has one form, so it needs no filling.
Kind = Form | Literal["prose"]

# The matrix library builds a kernel for each new shape, so lengths come in steps.
_LENGTH_STEP = 4


def language_of(kind: Kind) -> Language:
    return "prose" if kind == "prose" else "verse"


class Codec:
    def __init__(self, vocabulary: Vocabulary, schema: Schema, backwards: bool) -> None:
        self.vocabulary, self.schema = vocabulary, schema
        self.verse = {form: VerseLayout(form, schema, backwards, vocabulary) for form in LINE_WIDTH}
        self.prose = ProseLayout(vocabulary)

    def layout(self, kind: Kind) -> Layout:
        return self.prose if kind == "prose" else self.verse[kind]

    def readable(self, texts: Sequence[str], kind: Kind) -> Sequence[str]:
        """Texts as an encoder reads them: poems are padded."""
        return texts if kind == "prose" else [pad(text, self.schema) for text in texts]

    def inputs(self, readable: Sequence[str]) -> Tensor:
        return self.vocabulary.encode(readable, _LENGTH_STEP)

    def targets(self, texts: Sequence[str], kind: Kind) -> Tensor:
        """What a decoder chooses: a poem's characters in writing order, or prose and its END."""
        if kind == "prose":
            return self.vocabulary.encode([text + END for text in texts], _LENGTH_STEP)
        ids = self.vocabulary.encode([han_only(text) for text in texts])[:, self.verse[kind].order]
        return ids.masked_fill(ids >= self.vocabulary.verse_ids.stop, UNKNOWN_ID)

    def texts(self, targets: Tensor, kind: Kind) -> list[str]:
        if kind == "prose":
            return self.vocabulary.decode(targets)
        return list(map(punctuate, self.vocabulary.decode(targets[:, self.verse[kind].order])))
