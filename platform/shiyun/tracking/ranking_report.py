"""A sweep's ranking, as a table and a plot."""

import json
import math
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from matplotlib.figure import Figure

from shiyun.core.tables import figure, markdown_table
from shiyun.scoring.ranking import Standing
from shiyun.tracking.runs import Run


@dataclass(frozen=True)
class Axis:
    """The setting that was swept, and its value in each trial but a baseline."""

    key: str
    values: dict[str, float]


@dataclass(frozen=True)
class Ranking:
    measure: str
    examples: int
    standings: list[Standing]
    # Further figures for each finished trial, and why each trial that is not ranked is not.
    figures: dict[str, dict[str, float]]
    unfinished: dict[str, str]

    @property
    def columns(self) -> list[str]:
        fullest_first = sorted(self.figures.values(), key=len, reverse=True)
        return list(dict.fromkeys(name for figures in fullest_first for name in figures))

    def rows(self) -> list[list[str]]:
        """The table, header first."""
        rows = [["trial", f"valid/{self.measure} (95%)", "gap to best (95%)", *self.columns]]
        for standing in self.standings:
            gap = "{:+.1f} to {:+.1f}".format(*standing.gap_interval)
            rows.append(
                [
                    standing.label,
                    "{:.1f} ({:.1f} to {:.1f})".format(standing.score, *standing.interval),
                    "best" if standing.verdict == "best" else f"{standing.verdict} ({gap})",
                    *(figure(self.figures[standing.label].get(name)) for name in self.columns),
                ]
            )
        return rows

    def remarks(self) -> list[str]:
        ties = [standing.label for standing in self.standings if standing.verdict == "tie"]
        return [
            *(f"{label}: {cause}" for label, cause in self.unfinished.items()),
            *([f"{self.standings[0].label} ties with {', '.join(ties)}."] if ties else []),
            f"Intervals are a paired bootstrap over {self.examples} validation examples. "
            "They do not count variance between seeds.",
        ]


def log_ranking(run: Run, ranking: Ranking, axis: Axis | None) -> None:
    markdown = "\n\n".join([markdown_table(ranking.rows()), *ranking.remarks()])
    run.describe(markdown)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ranking.md").write_text(markdown + "\n", encoding="utf-8")
        (folder / "ranking.json").write_text(json.dumps(asdict(ranking), indent=2))
        _plot(ranking).savefig(folder / "ranking.png", dpi=150)
        if axis:
            _plot_against(axis, ranking).savefig(folder / "figures.png", dpi=150)
        run.log_folder(folder, "ranking")


def _plot(ranking: Ranking) -> Figure:
    plot = Figure(figsize=(6.4, 1.2 + 0.45 * len(ranking.standings)), layout="constrained")
    axes = plot.subplots()
    for row, standing in enumerate(ranking.standings):
        colour = "firebrick" if standing.verdict == "best" else "slategray"
        axes.hlines(row, *standing.interval, color=colour)
        axes.plot(standing.score, row, "o", color=colour)
    labels = [standing.label for standing in ranking.standings]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlabel(f"validation {ranking.measure}, with its 95% interval")
    axes.spines[["top", "right"]].set_visible(False)
    return plot


def _plot_against(axis: Axis, ranking: Ranking) -> Figure:
    """A panel for each figure. A baseline is a dashed line."""
    scores = {standing.label: standing.score for standing in ranking.standings}
    panels = {f"valid/{ranking.measure}": scores} | {
        name: {label: each[name] for label, each in ranking.figures.items() if name in each}
        for name in ranking.columns
    }
    plot = Figure(figsize=(11, 2.6 * math.ceil(len(panels) / 4)), layout="constrained")
    for number, (name, values) in enumerate(panels.items(), 1):
        axes = plot.add_subplot(math.ceil(len(panels) / 4), min(4, len(panels)), number)
        swept = sorted((axis.values[label], values[label]) for label in values.keys() & axis.values)
        axes.plot([f"{x:g}" for x, _ in swept], [y for _, y in swept], "o-", color="firebrick")
        for label in values.keys() - axis.values:
            axes.axhline(values[label], color="slategray", linestyle="--", label=label)
            axes.legend(frameon=False)
        axes.set(title=name, xlabel=axis.key)
        axes.spines[["top", "right"]].set_visible(False)
    return plot
