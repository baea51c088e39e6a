"""A corpus of modern poems as a `datasets` Dataset, with its words and their classes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from datasets import ClassLabel, Dataset, Features, List, Value

from shiyun.corpora.free_verse import Poem
from shiyun.corpora.themes import THEMES
from shiyun.text.characters import han_only
from shiyun.text.words import WORD_CLASSES, tagged


def as_dataset(poems: Sequence[Poem]) -> Dataset:
    """Joined, a poem's `words` are its text."""
    features = Features(
        {name: Value("string") for name in ("text", "title", "theme", "split")}
        | {"words": List(Value("string")), "tags": List(ClassLabel(names=list(WORD_CLASSES)))}
    )
    rows = []
    for poem in poems:
        words, tags = map(list, zip(*tagged(poem.text), strict=True))
        row = vars(poem) | {"words": words, "tags": tags}
        rows.append({name: row[name] for name in features})
    return Dataset.from_list(rows, features=features)


def describe(dataset: Dataset) -> dict[str, Any]:
    """The style paper's Table 1, and the count of each class of word."""
    themes, names = Counter(dataset["theme"]), list(WORD_CLASSES)
    order = [*(theme for theme in THEMES if theme in themes), *sorted(set(themes) - set(THEMES))]
    tags = Counter(tag for tags in dataset["tags"] for tag in tags)
    return {
        "poems": len(dataset),
        "characters": sum(len(han_only(text)) for text in dataset["text"]),
        "themes": {theme or "none": themes[theme] for theme in order},
        "splits": Counter(dataset["split"]),
        "word_classes": {names[tag]: count for tag, count in tags.most_common()},
    }
