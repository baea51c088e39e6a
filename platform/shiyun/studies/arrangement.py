"""Which poems each rater sees, in what order and on which side."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from random import SystemRandom

from shiyun.core.errors import UserError
from shiyun.studies.designs import HUMAN, Design, Entry
from shiyun.text.characters import han_only, normalise_free_verse
from shiyun.text.forms import LINE_ENDS, form_of, lines_of

Item = tuple[Entry, ...]  # one poem to rate, or two to choose between
# A prompt, a theme, and how often a system has had the two before.
Key = tuple[str, str, int]


def keyed(entries: Iterable[Entry]) -> Iterator[tuple[Key, Entry]]:
    seen: Counter[tuple[str, ...]] = Counter()
    for entry in entries:
        asked = entry.system, entry.prompt, entry.theme
        yield (entry.prompt, entry.theme, seen[asked]), entry
        seen[asked] += 1


def typeset(poem: str) -> str:
    """One script, and one way to set a quatrain, so that its looks do not give a poem away."""
    poem = normalise_free_verse(poem)
    if not form_of(poem):
        return poem
    return "\n".join(map(str.__add__, lines_of(poem), LINE_ENDS, strict=True))


def items_of(design: Design, entries: Sequence[Entry]) -> list[Item]:
    systems = {entry.system for entry in entries}
    if design.name == "quatrain" and not all(entry.prompt for entry in entries):
        raise UserError(
            "Raters of `meaning` need each poem's vernacular, in a column of that name."
        )
    if design.name == "turing" and not systems > {HUMAN}:
        raise UserError("The turing design needs --human, and a --model or --poems beside it.")
    if not design.choices:
        return [(entry,) for entry in dict.fromkeys(entries)]
    rivals = defaultdict(list)
    for (prompt, theme, turn), entry in keyed(entries):
        # A lone system's poems for one prompt are set against each other, two by two.
        rivals[prompt, theme, turn if len(systems) > 1 else turn // 2].append(entry)
    items: list[Item] = [
        (a, b)
        for group in rivals.values()
        for a, b in combinations(group, 2)
        if han_only(a.poem) != han_only(b.poem)
        and (design.name != "turing" or HUMAN in (a.system, b.system))
    ]
    if not items:
        raise UserError("No two different poems share a prompt and theme, so none can be compared.")
    return list({frozenset(item): item for item in items}.values())


def shuffled(items: Sequence[Item]) -> list[Item]:
    """A rater's own order and sides. No seed could give them away."""
    random = SystemRandom()
    return [tuple(random.sample(item, len(item))) for item in random.sample(items, len(items))]
