"""The Tang and Song quatrains of chinese-poetry (MIT)."""

import json
import re
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from shiyun.core.files import atomically, state_folder
from shiyun.corpora.bundled import bundled_records
from shiyun.corpora.chinese_poetry import POEMS, files_of
from shiyun.corpora.cleaning import Cleaned, Pair, UnusableError, as_pair, as_quatrain, clean
from shiyun.text.prosody import keeps_tones, rhymes

# Raise this when cleaning or folding changes, so that no stale cache is read.
CLEANING_VERSION = 1

_LOOSE_COUPLETS = re.compile(r"句(\s|$)")
_BUDDHIST_VERSE = re.compile("[偈頌颂]")


@dataclass(frozen=True)
class TangSong:
    quatrains: Cleaned[str]
    # The bundled paraphrases, joined to their poems.
    valid: list[Pair]
    test: list[Pair]


def tang_song() -> TangSong:
    """Downloaded and cleaned on first use, then read from the cache."""
    stored = _cached("quatrains", _build_quatrains)
    return TangSong(
        Cleaned(stored["kept"], Counter(stored["dropped"])),
        valid=[Pair(*pair) for pair in stored["valid"]],
        test=[Pair(*pair) for pair in stored["test"]],
    )


def regulated_halves() -> list[str]:
    """Each half of the eight-line regulated poems (律诗), which has a quatrain's form and metre."""
    return list(_cached("regulated", _build_halves))


def _cached(name: str, build: Callable[[], Any]) -> Any:
    cache = state_folder("corpora") / f"{name}-{POEMS.commit[:8]}-{CLEANING_VERSION}.json"
    with FileLock(state_folder("locks") / "tang-song.lock"):
        if not cache.exists():
            with atomically(cache) as draft:
                draft.write_text(json.dumps(build(), ensure_ascii=False), encoding="utf-8")
    return json.loads(cache.read_bytes())


def _titled_texts(lengths: Container[int]) -> dict[str, tuple[str, str]]:
    """The title and text of each poem of one of these lengths, by its id."""
    return {
        poem["id"]: (poem["title"], text)
        for file in files_of(POEMS)
        for poem in json.loads(file.read_bytes())
        if len(text := "".join(poem["paragraphs"])) in lengths
    }


def _build_halves() -> list[str]:
    halves = [
        (title, half)
        for title, text in _titled_texts((48, 64)).values()
        for half in (text[: len(text) // 2], text[len(text) // 2 :])
    ]
    cleaned = clean(halves, _as_regular_quatrain).kept
    return [half for half in cleaned if rhymes(half) and keeps_tones(half)]


def _build_quatrains() -> dict[str, Any]:
    poems = _titled_texts((24, 32))
    quatrains = clean(poems.values(), _as_regular_quatrain)
    pairs: dict[str, list[Pair]] = {"valid": [], "test": []}
    for row in bundled_records("paraphrases.jsonl"):
        pairs[row["split"]].append(as_pair(row["vernacular"], poems[row["poem_id"]][1]))
    return {"kept": quatrains.kept, "dropped": quatrains.dropped, **pairs}


def _as_regular_quatrain(titled: tuple[str, str]) -> list[str]:
    title, text = titled
    if _LOOSE_COUPLETS.match(title):
        raise UnusableError("loose couplets")
    if _BUDDHIST_VERSE.search(title):
        raise UnusableError("Buddhist verse")
    return [as_quatrain(text)]
