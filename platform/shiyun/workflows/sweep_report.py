"""Ranking a sweep's arms, and its report."""

from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp

from shiyun.core.errors import UserError
from shiyun.core.tables import as_markdown_text
from shiyun.core.task import Entry, Scorecard
from shiyun.scoring.ranking import rank
from shiyun.tracking.provenance import command
from shiyun.tracking.ranking_report import Axis, Ranking, write_ranking
from shiyun.workflows.trials import Trials


def rank_arms(trials: Trials) -> Ranking:
    task, metric = trials.plan.task, trials.plan.question.metric
    causes = {name: each.cause for name, each in trials.unfinished.items()}
    faults = {name: each.scores.valid.faults for name, each in trials.finished.items()}
    causes |= {name: "; ".join(found) for name, found in faults.items() if found}
    merits = {
        label: merit for label in trials.arms if (merit := trials.arm_merit(label)) is not None
    }
    if not merits:
        raise UserError(f"No trial gave a usable model. The first: {next(iter(causes.values()))}")
    cards = {
        label: [each.scores.valid for each in trials.sound(label).values()] for label in merits
    }
    standings = rank({label: [c.statistics for c in cards[label]] for label in cards}, task.score)
    card = cards[standings[0].label][0]
    shown = [f"valid/{name}" for name in task.headline] + [f"test/{card.measure}", metric]
    return Ranking(
        measure=card.measure,
        examples=len(card.statistics),
        seeds=trials.plan.options.seeds,
        standings=standings,
        figures={label: _figures(trials, label, shown) for label in trials.arms},
        unfinished=causes,
        winner=max(merits, key=merits.__getitem__) if metric else standings[0].label,
        chosen_by=metric,
    )


def _figures(trials: Trials, label: str, shown: list[str | None]) -> dict[str, float]:
    """Each is the mean over the arm's seeds."""
    logged = [trials.runs[name].latest for name in trials.configs[label] if name in trials.finished]
    return {
        name.removeprefix("valid/"): fmean(latest[name][1] for latest in logged)
        for name in shown
        if name and logged and all(name in latest for latest in logged)
    }


def write_report(trials: Trials, ranking: Ranking, title: str) -> Path:
    """In the workspace, and in MLflow."""
    plan, parent = trials.plan, trials.workspace.run
    folder = Path(mkdtemp(dir=trials.workspace.folder))
    ranked = write_ranking(ranking, _axis(trials), folder / "ranking")
    entries = [
        Entry(label, next(iter(trials.configs[label].values())), cards, arm.against)
        for label, arm in trials.arms.items()
        if (cards := _reported_cards(trials, label))
    ]
    sections = [
        f"# {as_markdown_text(title)}",
        (plan.question.about or "").strip(),
        f"    {command()}",
        f"## On the validation poems\n\n{ranked}\n\n![](ranking/ranking.svg)",
        plan.task.report(entries, plan.corpus(plan.first), folder),
    ]
    (folder / "report.md").write_text("\n\n".join(filter(None, sections)) + "\n", "utf-8")
    parent.describe(ranked)
    parent.log_folder(folder / "ranking", "ranking")
    parent.log_folder(folder, "report")
    return folder


def _reported_cards(trials: Trials, label: str) -> list[Scorecard]:
    return [each.scores.test or each.scores.valid for each in trials.sound(label).values()]


def _axis(trials: Trials) -> Axis | None:
    """A sweep over one number can be plotted against it."""
    if len(trials.plan.space) != 1:
        return None
    (key,) = trials.plan.space
    values = {label: arm.settings[key] for label, arm in trials.arms.items() if key in arm.settings}
    numeric = all(isinstance(value, int | float) for value in values.values())
    return Axis(key, values) if numeric else None
