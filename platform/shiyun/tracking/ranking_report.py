"""A sweep's ranking, as a table and a plot."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path

from matplotlib.figure import Figure

from shiyun.core.plots import interval_plot, save_svg
from shiyun.core.tables import as_markdown_text, figure, publish_table
from shiyun.scoring.ranking import Standing


@dataclass(frozen=True)
class Axis:
    """The setting that was swept, and its value in each trial but a baseline."""

    key: str
    values: dict[str, float]


@dataclass(frozen=True)
class Ranking:
    measure: str
    examples: int
    seeds: int
    standings: list[Standing]
    # Further figures for each finished trial, and why each trial that is not ranked is not.
    figures: dict[str, dict[str, float]]
    unfinished: dict[str, str]
    winner: str
    chosen_by: str | None  # a metric other than the measure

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
        chosen = f"{self.winner} wins by {self.chosen_by}, which has no interval."
        round_trip = "With no parallel text, BLEU is of a round trip: poem to prose and back."
        one_seed = ". They do not count variance between seeds."
        return [
            *(f"{label}: {cause}" for label, cause in self.unfinished.items()),
            *([f"{self.standings[0].label} ties with {', '.join(ties)}."] if ties else []),
            *([chosen] if self.chosen_by else []),
            *([round_trip] if self.measure.startswith("round_trip") else []),
            f"Intervals are a paired bootstrap over {self.examples} validation examples"
            + (f" and {self.seeds} seeds." if self.seeds > 1 else one_seed),
        ]


def write_ranking(ranking: Ranking, axis: Axis | None, folder: Path) -> str:
    """Gives its Markdown."""
    folder.mkdir()
    table = publish_table(ranking.rows(), folder, "ranking")
    markdown = "\n\n".join([table, *map(as_markdown_text, ranking.remarks())])
    (folder / "ranking.md").write_text(markdown + "\n", encoding="utf-8")
    (folder / "ranking.json").write_text(json.dumps(asdict(ranking), indent=2))
    points = {each.label: (each.score, *each.interval) for each in ranking.standings}
    plot = interval_plot(points, f"validation {ranking.measure}, with its 95% interval")
    save_svg(plot, folder / "ranking.svg")
    if axis:
        save_svg(_plot_against(axis, ranking), folder / "figures.svg")
    return markdown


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
