"""Which theme a poem has, by a classifier fitted on poems whose themes are known."""

from collections.abc import Sequence
from typing import Any

from shiyun.scoring.repetition import character_pairs
from shiyun.text.characters import han_only


def classifier(texts: Sequence[str], labels: Sequence[Any]) -> Any:
    """Logistic regression on characters and their pairs. Every label weighs the same."""
    return unfitted_classifier().fit(texts, labels)


def unfitted_classifier() -> Any:
    # Imported late, because a model that only writes has no use for it.
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(
        TfidfVectorizer(analyzer=_features, sublinear_tf=True),
        LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000),
    )


def _features(text: str) -> list[str]:
    return ["", *han_only(text), *map("".join, character_pairs(text))]
