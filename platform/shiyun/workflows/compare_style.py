"""The style paper's comparison: each recipe, beside real poems."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shiyun.cluster.trial import Unfinished
from shiyun.core.config import Settings
from shiyun.core.errors import UserError
from shiyun.core.files import atomically, report_folder
from shiyun.style.comparison import write_comparison
from shiyun.style.data import StyleCorpus
from shiyun.workflows.sweep import plan_sweep, trained


@dataclass(frozen=True)
class Comparison:
    run_id: str
    folder: Path
    markdown: str
    metrics: dict[str, dict[str, float]]


def compare_style(recipes: Sequence[str], settings: Settings, out: Path | None) -> Comparison:
    """It is on the test poems, so nothing is selected by it and nothing promoted."""
    folder = report_folder(out, "compare-style")
    plan = plan_sweep("style", {"recipe": recipes}, settings)
    assert isinstance(plan.corpus, StyleCorpus)
    with trained(plan, "compare recipes") as trials:
        cards = {}
        for recipe, label in zip(recipes, plan.labels, strict=True):
            outcome = trials.outcomes[label]
            if isinstance(outcome, Unfinished):
                raise UserError(f"{label} failed: {outcome.cause}")
            assert outcome.scores.test
            cards[recipe] = outcome.scores.test
        with atomically(folder) as draft:
            markdown = write_comparison(cards, plan.corpus, draft)
        trials.parent.log_folder(folder, "report")
        trials.parent.describe(markdown)
        metrics = {recipe: card.metrics for recipe, card in cards.items()}
        return Comparison(trials.parent.id, folder, markdown, metrics)
