"""A dictionary from classical characters and words to modern ones. It is model-written."""

from functools import cache

from shiyun.corpora.bundled import bundled_lines


@cache
def glosses() -> dict[str, list[str]]:
    """Each headword's modern renderings, commonest first."""
    rows = (line.split() for line in bundled_lines("glosses.txt"))
    return {headword: renderings for headword, *renderings in rows}
