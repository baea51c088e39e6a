"""What BLEU cannot see: form, rhyme, tones, modern words, copying and coverage."""

from collections.abc import Sequence
from statistics import fmean

from shiyun.text.characters import han_only
from shiyun.text.forms import form_of, lines_of
from shiyun.text.prosody import keeps_tones, rhymes

MODERN_PARTICLES = "的它她们你吗呢这啊吧么很"
COPIED_RUN = 3


def copied_share(poem: str, source: str) -> float:
    """The share of a poem that lies in runs of three or more characters taken from its source."""
    copied = 0
    for line in lines_of(poem):
        starts = range(len(line) - COPIED_RUN + 1)
        runs = (start for start in starts if line[start : start + COPIED_RUN] in source)
        copied += len({start + offset for start in runs for offset in range(COPIED_RUN)})
    return copied / max(len(han_only(poem)), 1)


def coverage(poem: str, source: str) -> float:
    """The share of the source's distinct Han characters that are in the poem."""
    characters = set(han_only(source))
    return len(characters & set(poem)) / max(len(characters), 1)


def quarter_coverage(poem: str, source: str) -> list[float]:
    """The coverage of each quarter of the source. Under-translation shows as a late fall."""
    text = han_only(source)
    return [coverage(poem, text[len(text) * n // 4 : len(text) * (n + 1) // 4]) for n in range(4)]


def verse_measures(poems: Sequence[str], sources: Sequence[str]) -> dict[str, float]:
    """Each is a share, from 0 to 1."""
    return {
        "form": fmean(form_of(poem) is not None for poem in poems),
        "rhyme": fmean(map(rhymes, poems)),
        "tones": fmean(map(keeps_tones, poems)),
        "modern_particles": fmean(not set(poem).isdisjoint(MODERN_PARTICLES) for poem in poems),
        "copied": fmean(map(copied_share, poems, sources, strict=True)),
        "coverage": fmean(map(coverage, poems, sources, strict=True)),
    }
