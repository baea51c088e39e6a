"""The automatic judge. It knows the training poems and nothing else."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from shiyun.scoring.recital import Runs
from shiyun.scoring.repetition import character_pairs
from shiyun.scoring.themes import classifier
from shiyun.style.data import StyleCorpus
from shiyun.text.characters import han_only
from shiyun.text.images import lexicon

# Images as common as this many count alike, so that the commonest few do not take over.
_COMMON_IMAGES = 50
_IMAGERY, _THEME, _FLUENCY, _REPETITION = 1.0, 1.0, 0.6, -0.5


class Judge:
    def __init__(self, corpus: StyleCorpus) -> None:
        self._lexicon = lexicon(corpus.lexicon)
        texts = [poem.text for poem in corpus.train]
        poems_with = Counter(image for text in texts for image in self._images(text))
        common = min((count for _, count in poems_with.most_common(_COMMON_IMAGES)), default=1)
        self._worth = {image: min(1, count / common) for image, count in poems_with.items()}
        self._texts = texts
        self._runs = Runs.of(texts)
        themed = [poem for poem in corpus.train if poem.theme]
        themes = [poem.theme for poem in themed]
        several = len(set(themes)) > 1
        self._themes = classifier([poem.text for poem in themed], themes) if several else None

    def scores(
        self, passages: Sequence[str], themes: Sequence[str], fluency: Sequence[float]
    ) -> np.ndarray:
        """A weighted sum of standard scores. What is empty or recited loses to anything."""
        # More images than real verse has earn nothing, or the model learns to list them.
        length = max(map(len, passages))
        enough = float(np.mean([self._imagery(text[:length]) for text in self._texts]))
        imagery = [min(enough, self._imagery(passage)) for passage in passages]
        repeats = [len(pairs) - len(set(pairs)) for pairs in map(character_pairs, passages)]
        total = (
            _IMAGERY * _standard(imagery)
            + _THEME * _standard(self._theme_fit(passages, themes))
            + _FLUENCY * _standard(fluency)
            + _REPETITION * _standard(repeats)
        )
        barred = [not han_only(each) or self._runs.found_in(each) for each in passages]
        return np.where(barred, -np.inf, total)

    def _imagery(self, text: str) -> float:
        return sum(self._worth.get(image, 0) for image in self._images(text))

    def _images(self, text: str) -> list[str]:
        return list(dict.fromkeys(self._lexicon.images_in(text)))

    def _theme_fit(self, passages: Sequence[str], themes: Sequence[str]) -> list[float]:
        if self._themes is None:
            return [0.0] * len(passages)
        fits = self._themes.predict_log_proba(passages)
        column = {theme: number for number, theme in enumerate(self._themes.classes_)}
        rows = zip(fits - fits.mean(0), themes, strict=True)
        return [fit[column[theme]] if theme in column else 0.0 for fit, theme in rows]


def _standard(values: Sequence[float]) -> np.ndarray:
    return np.asarray(values) / (np.std(values) or 1)
