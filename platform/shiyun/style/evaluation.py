"""Scoring a style model: poems that it samples, against real ones that it never saw."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from shiyun.core.task import Scorecard
from shiyun.corpora.free_verse import Poem
from shiyun.corpora.splits import unseen_by_both
from shiyun.scoring.imagery import against, drawn, image_counts
from shiyun.scoring.likeness import likeness
from shiyun.scoring.repetition import distinct_across, distinct_within
from shiyun.scoring.themes import classifier, unfitted_classifier
from shiyun.style.composer import Composer
from shiyun.style.language_model import LanguageModel
from shiyun.style.prompts import Prompt, text_ids
from shiyun.style.request import Composed
from shiyun.text.images import Lexicon, lexicon

MEASURE = "style"
# Coincidence depends on how many poems are counted, so it is always of this many, as in the paper.
GROUP = 50

# Bars to promotion. The first two are shares of what real poems have.
_LEAST_WITHIN, _LEAST_ACROSS, _MOST_RECITED = 0.85, 0.85, 0.04
# Any model falls further behind real verse as more is compared, so the bar is for this many.
_POEMS_COMPARED = 20
# A style score can rise while the poems turn to lists of images. Perplexity shows it.
_MOST_DRIFT = 1.15
_UNKNOWN_CHARACTER_COST = math.log(20_000)
_FOLDS = 5


def scorecard(
    composer: Composer, reference: Sequence[Poem], images: Lexicon, contrast: Sequence[Poem] = ()
) -> Scorecard:
    survey = composer.survey
    poems = [Poem(each.poem, theme=each.theme) for each in survey]
    metrics = measures(poems, reference, images) | composer.trained.card.metrics
    metrics["perplexity"] = perplexity(composer.trained.model, reference)
    metrics["ended"] = fmean(each.ended for each in survey)
    metrics["recited"] = fmean(each.recited for each in survey)
    metrics |= _code_accuracy(survey)
    if contrast:
        ours, theirs = (
            image_counts([p.text for p in part], images) for part in (contrast, reference)
        )
        curve = drawn(ours, min(GROUP, len(poems)), theirs)
        metrics |= {f"contrast_imagery_{top}": value for top, value in curve.coincidence.items()}
    rows = [[score, 1] for score in likeness([p.text for p in poems], [p.text for p in reference])]
    samples = [{name: str(value) for name, value in each if value is not None} for each in survey]
    for sample in samples:
        del sample["model"]
    return Scorecard(MEASURE, metrics, rows, samples, faults(composer))


def measures(poems: Sequence[Poem], reference: Sequence[Poem], images: Lexicon) -> dict[str, float]:
    """What can be said of anyone's poems."""
    texts, real = [poem.text for poem in poems], [poem.text for poem in reference]
    curve = against(image_counts(texts, images), image_counts(real, images), GROUP)
    groups = [
        texts[start : start + GROUP] for start in range(0, len(texts) - curve.poems + 1, GROUP)
    ]
    return {
        MEASURE: fmean(likeness(texts, real)),
        "style_without_images": fmean(likeness(texts, real, without=images)),
        **{f"imagery_{top}": value for top, value in curve.coincidence.items()},
        "distinct_within": distinct_within(texts) / distinct_within(real),
        "distinct_across": fmean(distinct_across(group, real) for group in groups),
        "length": fmean(map(len, texts)),
        **_theme_kept(poems, reference),
    }


def perplexity(model: LanguageModel, poems: Sequence[Poem]) -> float:
    """Per character, marks and line breaks included. A poem is scored as far as it fits."""
    asked, characters, unknown = [], 0, 0
    for poem in poems:
        prompt = model.prompt_ids(Prompt(poem.theme))
        whole = text_ids(model.tokenizer, poem.text, ends=True)
        ids = whole[: model.max_length - len(prompt)]
        asked.append((prompt, [ids]))
        unknown += (lost := ids.count(model.tokenizer.unk_token_id) - _ends_unknown(model, ids))
        characters += len(poem.text) if ids == whole else len(model.decode(ids)) + lost
    loss = unknown * _UNKNOWN_CHARACTER_COST - sum(
        each for (each,) in model.log_probabilities(asked)
    )
    return math.exp(loss / characters)


def faults(composer: Composer) -> list[str]:
    poems, real = [each.poem for each in composer.survey], composer.trained.card.validation
    found = []
    if (within := distinct_within(poems) / distinct_within(real)) < _LEAST_WITHIN:
        found.append(f"it repeats itself: a poem has {within:.0%} of a real one's distinct pairs")
    if (across := distinct_across(poems, real[:_POEMS_COMPARED])) < _LEAST_ACROSS:
        found.append(f"its poems repeat each other: {across:.0%} of real poems' distinct pairs")
    if (recited := fmean(each.recited for each in composer.survey)) > _MOST_RECITED:
        found.append(f"it recites its corpus, in {recited:.0%} of its poems")
    if (drift := composer.trained.card.metrics.get("drift", 1)) > _MOST_DRIFT:
        found.append(f"it has drifted from real poems: {drift:.2f} × the SFT model's perplexity")
    return found


def contest(challenger: Composer, champion: Composer) -> tuple[Scorecard, Scorecard]:
    """Both are scored on the validation poems of both, less any that either was trained on."""
    rivals = challenger.trained, champion.trained
    unseen = unseen_by_both(
        rivals[0].card.validation,
        rivals[1].card.validation,
        lambda text: any(rival.runs.found_in(text) for rival in rivals),
    )
    reference = list(map(Poem, unseen))
    return scorecard(challenger, reference, lexicon()), scorecard(champion, reference, lexicon())


def _ends_unknown(model: LanguageModel, ids: list[int]) -> bool:
    """Some tokenizers use one token for both."""
    return model.ended(ids) and ids[-1] == model.tokenizer.unk_token_id


def _theme_kept(poems: Sequence[Poem], reference: Sequence[Poem]) -> dict[str, float]:
    """How often a classifier that knows only the reference poems finds the theme asked for."""
    known, asked = ([poem for poem in part if poem.theme] for part in (reference, poems))
    if len({poem.theme for poem in known}) < 2 or not asked:
        return {}
    fitted = classifier([poem.text for poem in known], [poem.theme for poem in known])
    guesses, themes = list(fitted.predict([p.text for p in asked])), [p.theme for p in asked]
    return {
        "theme_kept": fmean(map(str.__eq__, themes, guesses, strict=True)),
        "theme_chance": fmean(guesses.count(theme) / len(guesses) for theme in themes),
    }


def _code_accuracy(survey: Sequence[Composed]) -> dict[str, float]:
    """How often SPG's code can be told from a poem alone, by cross-validation."""
    codes = [each.code for each in survey]
    counts = Counter(codes)
    if len(counts) < 2 or min(counts.values()) < _FOLDS:
        return {}
    from sklearn.model_selection import cross_val_score

    poems = [each.poem for each in survey]
    return {
        "code_accuracy": fmean(cross_val_score(unfitted_classifier(), poems, codes, cv=_FOLDS)),
        "code_chance": max(counts.values()) / len(codes),
    }
