"""Preferences in a user's file: TRL's prompt, chosen and rejected, or rankings with ties."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

from shiyun.core.errors import UserError
from shiyun.corpora.cleaning import Cleaned
from shiyun.corpora.records import Record, read_records, spoken
from shiyun.corpora.themes import theme_named
from shiyun.text.characters import normalise_free_verse

MOST_RANKED = 64

_EXAMPLES = (
    '{"prompt": "月夜", "chosen": "…", "rejected": "…"} or '
    '{"prompt": "月夜", "ranking": ["best", ["tied", "tied too"], "worst"]}'
)


class Preference(NamedTuple):
    prompt: str
    theme: str
    chosen: str
    rejected: str
    source: str


def read_preferences(path: Path) -> Cleaned[Preference]:
    """Every poem is preferred to each of a lower rank. A repeated pair is a second vote."""
    kept: list[Preference] = []
    dropped: Counter[str] = Counter()
    for record in read_records(path, ["prompt"]):
        source, theme = record.text("source") or "file", theme_named(record.text("theme"))
        ranks = _ranks(record)
        if len(ranks) == 1:
            dropped["tied"] += 1
        for chosen, rejected in _pairs(ranks):
            if not (chosen and rejected):
                dropped["empty"] += 1
            elif chosen == rejected:
                dropped["identical"] += 1
            else:
                kept.append(Preference(record.fields[0].strip(), theme, chosen, rejected, source))
    return Cleaned(kept, dropped)


def _pairs(ranks: list[list[str]]) -> Iterator[tuple[str, str]]:
    for better, worse in combinations(ranks, 2):
        yield from product(better, worse)


def _ranks(record: Record) -> list[list[str]]:
    """The poems of each rank, best first. A list is poems that tie, never the lines of one."""
    ranking: Any = record.raw("ranking") or [record.raw("chosen"), record.raw("rejected")]
    ranks: list[Any] = [spoken(rank) for rank in ranking] if isinstance(ranking, list) else [None]
    ranks = [rank or [""] if isinstance(rank, list) else [rank] for rank in ranks]
    if not all(isinstance(poem, str) for rank in ranks for poem in rank):
        raise UserError(f"{record.place} is not a preference. Give {_EXAMPLES}.")
    if sum(map(len, ranks)) > MOST_RANKED:
        raise UserError(f"{record.place} ranks more than {MOST_RANKED} poems.")
    return [list(map(normalise_free_verse, rank)) for rank in ranks]
