"""Starting weights worked out from the corpus, which saves the first minutes of training."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from shiyun.quatrain.model import Translator
from shiyun.quatrain.vocabulary import END, UNKNOWN_ID, Vocabulary
from shiyun.text.rhyme_books import LEVEL, OBLIQUE, rhyme_book

_CONTEXT_CHARACTERS = 1000
_RANDOM_SHARE = 0.4
_RHYME_SIZE, _TONE_SIZE = 6.0, 3.6


def corpus_ids(vocabulary: Vocabulary, texts: Sequence[str]) -> Tensor:
    return torch.from_numpy(vocabulary.ids(END.join(texts)))


@torch.no_grad()
def initialise_biases(model: Translator, verse: Tensor, prose: Tensor) -> None:
    """Heads start at the characters' frequencies.

    Left to learn those through the tied embeddings, a model writes the commonest characters for
    hundreds of steps, and ignores its input.
    """
    for head, ids in ((model.verse.head, verse), (model.prose.head, prose)):
        counts = ids.bincount(minlength=head.ids.stop)[head.ids] + 1.0
        head.bias.copy_((counts / counts.sum()).log())


@torch.no_grad()
def initialise_embeddings(
    model: Translator, vocabulary: Vocabulary, verse: Tensor, prose: Tensor
) -> None:
    """Like neighbours, rhyme or tone give like embeddings."""
    first, width = UNKNOWN_ID + 1, model.shape.width
    # Some randomness stays, so that rare characters can be told apart.
    embeddings = model.embedding.weight[first:].mul_(_RANDOM_SHARE)
    sounds = _sound_vectors(vocabulary.characters[first:])[:, : width // 4]
    contexts = _context_vectors(torch.cat([verse, prose]), len(vocabulary), width - sounds.size(1))
    embeddings[:, : contexts.size(1)] += contexts[first:]
    embeddings[:, width - sounds.size(1) :] += sounds


def _context_vectors(ids: Tensor, size: int, width: int) -> Tensor:
    """The leading components of each character's positive PMI with its neighbours on each side."""
    contexts = min(size, _CONTEXT_CHARACTERS)
    tables = []
    for centre, neighbour in ((ids[1:], ids[:-1]), (ids[:-1], ids[1:])):
        cells = (centre * contexts + neighbour)[neighbour < contexts]
        counts = cells.bincount(minlength=size * contexts).view(size, contexts).float()
        expected = counts.sum(1, keepdim=True) * counts.sum(0) / counts.sum()
        tables.append(((counts + 0.5) / (expected + 0.5)).log_().clamp_(min=0))
    left, strengths, _ = torch.pca_lowrank(normalize(torch.cat(tables, 1)), q=min(width, size))
    return normalize(left * strengths.sqrt()) * width**0.5


def _sound_vectors(characters: str) -> Tensor:
    """A column for the tone, then one for each level rhyme group."""
    book = rhyme_book()
    return torch.tensor(
        [
            [
                _TONE_SIZE * ((LEVEL in book.tones(each)) - (OBLIQUE in book.tones(each))),
                *(_RHYME_SIZE * (group in book.groups(each)) for group in book.level_groups),
            ]
            for each in characters
        ]
    )
