"""The corpus of a style run: what is trained on, and what is kept away from training."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from shiyun.core.errors import UserError
from shiyun.core.progress import note
from shiyun.corpora.cleaning import usable
from shiyun.corpora.free_verse import Poem, general_verse, read_free_verse, romanian
from shiyun.corpora.preferences import Preference, read_preferences
from shiyun.corpora.prose import book_prose, starter_prose
from shiyun.corpora.splits import SPLITS, fingerprint, with_splits
from shiyun.corpora.user_files import read_lexicon, read_prose
from shiyun.scoring.recital import Runs
from shiyun.style.base_models import needs_adapting
from shiyun.style.config import StyleConfig

FEWEST_POEMS = 10
# With its instruction, this many characters fit the 512 positions of BERT.
LONGEST_PART = 476


@dataclass(frozen=True)
class StyleCorpus:
    train: list[Poem]
    valid: list[Poem]
    test: list[Poem]
    contrast: list[Poem]
    # General text, for a model that cannot write yet.
    prose: list[str]
    verse: list[Poem]
    preferences: list[Preference]
    preferences_dropped: dict[str, int]
    lexicon: tuple[str, ...]  # the user's additions

    @property
    def fingerprints(self) -> dict[str, str]:
        poems = {"poems": self.train, "valid": self.valid, "test": self.test, "verse": self.verse}
        return {
            **{
                name: fingerprint(f"{poem.theme}\t{poem.title}\t{poem.text}" for poem in part)
                for name, part in poems.items()
            },
            "prose": fingerprint(self.prose),
            "preferences": fingerprint(map(repr, [*self.preferences, self.preferences_dropped])),
            "lexicon": fingerprint(self.lexicon),
        }


def prepare_corpus(config: StyleConfig) -> StyleCorpus:
    data = config.data
    given_test, excluded = usable(data.test, read_free_verse), usable(data.exclude, read_free_verse)
    poems = _without(usable(data.poems, read_free_verse) or romanian(), excluded + given_test)
    if len(poems) < FEWEST_POEMS:
        raise UserError(
            f"A style needs {FEWEST_POEMS} poems or more, and there are {len(poems)}. In a text "
            "file, set poems apart by a line of ---."
        )
    poems = with_splits(poems)
    train, valid, test = ([p for p in poems if p.split == name] for name in SPLITS)
    test = given_test or test
    train = _without(train, valid + test)
    if not train:
        raise UserError("Nothing is left to train on once the held-out poems are kept out.")
    parts = [replace(poem, text=part) for poem in train for part in _parts(poem.text)]
    note(f"{len(train):,} poems to train on, {len(valid)} to validate on, {len(test)} to test on.")
    if len(parts) > len(train):
        note(f"Poems of over {LONGEST_PART} characters are cut up: {len(parts):,} parts in all.")
    preferences, dropped = _preferences(config, valid + test + excluded)
    prose, verse = [], []
    if needs_adapting(config.model.base):
        prose = usable(data.prose, read_prose) or starter_prose().kept + book_prose(data.books).kept
        verse = _without(general_verse(), valid + test + excluded)
    contrast, lexicon = usable(data.contrast, read_free_verse), read_lexicon(data.lexicon)
    return StyleCorpus(parts, valid, test, contrast, prose, verse, preferences, dropped, lexicon)


def _without(poems: list[Poem], held_out: list[Poem]) -> list[Poem]:
    """A poem that shares a long run with a held-out one is a version of it."""
    runs, same = Runs.of(poem.text for poem in held_out), set(held_out)
    kept = [poem for poem in poems if poem not in same and not runs.found_in(poem.text)]
    if len(kept) < len(poems):
        note(f"{len(poems) - len(kept):,} poems are kept out, as they repeat held-out ones.")
    return kept


def _parts(text: str) -> Iterator[str]:
    while len(text) > LONGEST_PART:
        breaks = (
            text.rfind(mark, LONGEST_PART // 3, LONGEST_PART) for mark in ("\n\n", "\n", "。")
        )
        cut = next((place + 1 for place in breaks if place > 0), LONGEST_PART)
        yield text[:cut].strip()
        text = text[cut:].strip()
    yield text


def _preferences(
    config: StyleConfig, held_out: list[Poem]
) -> tuple[list[Preference], dict[str, int]]:
    if not isinstance(config.preferences, Path):
        return [], {}
    cleaned, runs = read_preferences(config.preferences), Runs.of(poem.text for poem in held_out)
    kept = [each for each in cleaned.kept if not runs.found_in(f"{each.chosen}\n{each.rejected}")]
    if len(kept) < len(cleaned.kept):
        cleaned.dropped["with a held-out poem"] = len(cleaned.kept) - len(kept)
    cleaned = replace(cleaned, kept=kept)
    if not kept:
        raise UserError(f"Nothing in {config.preferences} can be used: {cleaned}.")
    note(f"Preference pairs: {cleaned}.")
    return kept, dict(cleaned.dropped)
