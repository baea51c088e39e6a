"""CCPM (Li et al. 2021): which of four lines of verse does this translation mean?

    python benchmarks/ccpm.py QUESTIONS.jsonl [MODEL]

Nothing is trained on the task. A choice scores the sum of the two estimates that a model has of
log p(translation | verse): the reverse model's own, and by Bayes' rule the forward model's
log p(verse | translation) − log p(verse | an unrelated translation).
"""

import json
import sys
from pathlib import Path

import torch
from torch import Tensor

import shiyun
from shiyun.quatrain.likelihood import batches_by_form
from shiyun.quatrain.storage import Trained
from shiyun.quatrain.vocabulary import UNKNOWN_ID
from shiyun.text.characters import fold, han_only, normalise_prose
from shiyun.text.forms import LINE_ENDS, form_of, lines_of, punctuate

CHOICES = 4


def as_opening(verse: str) -> str:
    """A poem that opens with this line or couplet. Only the opening is scored."""
    lines = lines_of(verse)
    width = 5 if len(lines[0]) <= 5 else 7
    return punctuate("".join(line.ljust(width, line[-1])[:width] for line in (lines * 4)[:4]))


@torch.inference_mode()
def likelihoods(
    trained: Trained, translations: list[str], verses: list[str]
) -> tuple[Tensor, Tensor]:
    """log p(verse | translation), and log p(translation | verse), for each pair."""
    model, codec = trained.model, trained.codec
    poems = [as_opening(verse) for verse in verses]
    forward, reverse = torch.zeros(2, len(poems))
    for form, rows in batches_by_form(translations, [form_of(poem) for poem in poems]):
        prose, whole = [translations[row] for row in rows], [poems[row] for row in rows]
        source = model.encode(codec.inputs(prose), "prose")
        scores = model.score(source, codec.targets(whole, form), codec.verse[form]).cpu()
        lengths = torch.tensor([len(han_only(verses[row])) for row in rows])
        forward[rows] = (scores * (torch.arange(scores.size(1)) < lengths[:, None])).sum(1)

        ends = (LINE_ENDS[len(lines_of(verses[row])) - 1] for row in rows)
        padded = zip(codec.readable(whole, form), ends, strict=True)
        source = model.encode(
            codec.inputs([text[: text.index(end) + 1] for text, end in padded]), "verse"
        )
        targets = codec.targets(prose, "prose")
        reverse[rows] = (
            model.score(source, targets, codec.prose).cpu() * (targets > UNKNOWN_ID)
        ).sum(1)
    return forward, reverse


def main(file: str, model: str = "quatrain@champion") -> None:
    questions = [json.loads(line) for line in Path(file).read_text("utf-8").splitlines()]
    translations = [
        normalise_prose(each["translation"]) or "。" for each in questions for _ in range(CHOICES)
    ]
    verses = [fold(choice) for each in questions for choice in each["choices"]]
    answers = torch.tensor([each["answer"] for each in questions])
    trained = shiyun.load(model).trained
    forward, reverse = likelihoods(trained, translations, verses)
    unrelated, _ = likelihoods(trained, translations[CHOICES:] + translations[:CHOICES], verses)
    pairs = zip(verses, translations, strict=True)
    estimates = {
        "accuracy": forward - unrelated + reverse,
        "forward_only": forward - unrelated,
        "reverse_only": reverse,
        "character_overlap": torch.tensor(
            [len(set(han_only(verse)) & set(text)) for verse, text in pairs]
        ),
    }
    right = {name: each.view(-1, CHOICES).argmax(1) == answers for name, each in estimates.items()}
    accuracies = {name: round(float(each.float().mean()), 4) for name, each in right.items()}
    print(json.dumps({"questions": len(questions), **accuracies}))


if __name__ == "__main__":
    main(*sys.argv[1:])
