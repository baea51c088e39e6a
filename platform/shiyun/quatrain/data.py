"""The corpus of a quatrain run: what is trained on, and what is kept away from training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.progress import note
from shiyun.corpora.cleaning import Pair, usable
from shiyun.corpora.packed import Joined, Packed
from shiyun.corpora.prose import book_prose, starter_prose
from shiyun.corpora.splits import fingerprint, hold_out, quotes, verse_lines
from shiyun.corpora.tang_song import regulated_halves, tang_song
from shiyun.corpora.user_files import read_pairs, read_poems, read_prose, read_verse_lines
from shiyun.quatrain.config import Data
from shiyun.text.forms import lines_of


@dataclass(frozen=True)
class QuatrainCorpus:
    poems: Sequence[str]
    halves: Sequence[str]  # of eight-line regulated poems
    prose: list[str]
    # With no parallel text at all, these are held-out poems with an empty vernacular.
    valid: list[Pair]
    test: list[Pair]
    # The only parallel text that is trained on: the user's own, if they ask for that.
    pairs: list[Pair] = field(default_factory=list)

    @property
    def verse(self) -> Sequence[str]:
        return Joined(self.poems, self.halves)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {
            "poems": fingerprint(self.poems),
            "halves": fingerprint(self.halves),
            "pairs": fingerprint(map("".join, self.pairs)),
            "prose": fingerprint(self.prose),
            "valid": fingerprint(map("".join, self.valid)),
            "test": fingerprint(map("".join, self.test)),
        }


def prepare_corpus(data: Data) -> QuatrainCorpus:
    # The user's files come first, so that a mistake in one shows before any download.
    excluded = _excluded_lines(data.exclude)
    poems, prose = usable(data.poems, read_poems), usable(data.prose, read_prose)
    valid, test = usable(data.valid, read_pairs), usable(data.test, read_pairs)
    pairs = usable(data.pairs, read_pairs)
    excluded |= verse_lines(pair.poem for pair in test)
    if not prose:
        prose = starter_prose().kept + book_prose(data.books).kept
    halves = regulated_halves() if data.regulated and not poems else []
    if not poems:
        bundled = tang_song()
        poems, valid, test = bundled.quatrains.kept, valid or bundled.valid, test or bundled.test
        excluded |= verse_lines(pair.poem for pair in bundled.test if pair not in valid)
    # What is excluded or tested on must not steer selection either.
    poems = [poem for poem in poems if excluded.isdisjoint(lines_of(poem))]
    valid = [pair for pair in valid if excluded.isdisjoint(lines_of(pair.poem))]
    if not valid:
        if data.valid:
            raise UserError(f"Every pair of {data.valid} is also in data.test or data.exclude.")
        note("With no pairs to validate on, models are chosen by round-trip BLEU.")
        valid = [Pair("", poem) for poem in hold_out(poems)]
    excluded |= verse_lines(pair.poem for pair in valid)
    translations = {pair.vernacular for pair in valid + test}
    corpus = QuatrainCorpus(
        poems=Packed([poem for poem in poems if excluded.isdisjoint(lines_of(poem))]),
        halves=Packed([half for half in halves if excluded.isdisjoint(lines_of(half))]),
        prose=[text for text in prose if text not in translations and not quotes(text, excluded)],
        valid=valid,
        test=test,
        pairs=[
            pair
            for pair in pairs
            if pair.vernacular not in translations and not quotes("，".join(pair), excluded)
        ],
    )
    if pairs:
        if not corpus.pairs:
            raise UserError(f"Every pair of {data.pairs} is held out, so none can be trained on.")
        held_out = len(pairs) - len(corpus.pairs)
        note(f"Fine-tuning on {len(corpus.pairs):,} pairs. {held_out:,} more are held out.")
    for name, texts in (("poems", corpus.poems), ("prose", corpus.prose)):
        if not texts:
            raise UserError(f"Nothing is left of the {name} once held-out poems are kept out.")
    note(
        f"{len(corpus.verse):,} quatrains and {len(corpus.prose):,} paragraphs "
        f"to train on, {len(valid):,} poems to validate on and {len(test):,} to test on."
    )
    return corpus


def _excluded_lines(path: Path | None) -> set[str]:
    lines = read_verse_lines(path) if path else set()
    if path and not lines:
        raise UserError(f"{path} holds no line of five or seven characters to exclude.")
    return lines
