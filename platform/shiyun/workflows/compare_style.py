"""The style paper's comparison: each recipe, beside real poems."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import atomically, report_folder
from shiyun.style.comparison import write_comparison
from shiyun.style.data import StyleCorpus
from shiyun.workflows.plan import plan
from shiyun.workflows.question import Question
from shiyun.workflows.trials import trained


@dataclass(frozen=True)
class Comparison:
    run_id: str
    folder: Path
    markdown: str
    metrics: dict[str, dict[str, float]]


def compare_style(
    recipes: Sequence[str], settings: Settings, out: Path | None, resume: bool
) -> Comparison:
    """It is on the test poems, so nothing is selected by it and nothing promoted."""
    folder = report_folder(out, "compare-style")
    planned = plan(Question.of(task="style", space={"recipe": recipes}), settings, resume=resume)
    if planned.options.seeds > 1:
        raise UserError("This comparison takes one seed. Run it again with seed=1 for another.")
    corpus = planned.corpus(planned.first)
    assert isinstance(corpus, StyleCorpus)
    with trained(planned, "compare recipes") as trials:
        for label, unfinished in trials.unfinished.items():
            raise UserError(f"{label} failed: {unfinished.cause}")
        tests = (trials.finished[label].scores.test for label in planned.arms)
        cards = dict(zip(recipes, filter(None, tests), strict=True))
        with atomically(folder) as draft:
            markdown = write_comparison(cards, corpus, draft)
        parent = trials.workspace.run
        parent.log_folder(folder, "report")
        parent.describe(markdown)
        metrics = {recipe: card.metrics for recipe, card in cards.items()}
        return Comparison(parent.id, folder, markdown, metrics)
