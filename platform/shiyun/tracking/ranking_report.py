"""A sweep's ranking, as a table and a plot."""

import json
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from matplotlib.figure import Figure

from shiyun.scoring.ranking import Standing
from shiyun.tracking.runs import Run


@dataclass(frozen=True)
class Ranking:
    measure: str
    examples: int
    standings: list[Standing]
    # Further figures for each finished trial, and why each other trial has none.
    figures: dict[str, dict[str, float]]
    unfinished: dict[str, str]

    def rows(self) -> list[list[str]]:
        """The table, header first."""
        extra = list(self.figures[self.standings[0].label])
        rows = [["trial", f"valid/{self.measure} (95%)", "gap to best (95%)", *extra]]
        for standing in self.standings:
            gap = "{:+.1f} to {:+.1f}".format(*standing.gap_interval)
            rows.append(
                [
                    standing.label,
                    "{:.1f} ({:.1f} to {:.1f})".format(standing.score, *standing.interval),
                    "best" if standing.verdict == "best" else f"{standing.verdict} ({gap})",
                    *(f"{self.figures[standing.label][name]:.1f}" for name in extra),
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


def log_ranking(run: Run, ranking: Ranking) -> None:
    header, *rows = ranking.rows()
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    markdown = "\n\n".join([table, *ranking.remarks()])
    run.describe(markdown)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "ranking.md").write_text(markdown + "\n", encoding="utf-8")
        (folder / "ranking.json").write_text(json.dumps(asdict(ranking), indent=2))
        _plot(ranking).savefig(folder / "ranking.png", dpi=150)
        run.log_folder(folder, "ranking")


def _plot(ranking: Ranking) -> Figure:
    figure = Figure(figsize=(6.4, 1.2 + 0.45 * len(ranking.standings)), layout="constrained")
    axes = figure.subplots()
    for row, standing in enumerate(ranking.standings):
        colour = "firebrick" if standing.verdict == "best" else "slategray"
        axes.hlines(row, *standing.interval, color=colour)
        axes.plot(standing.score, row, "o", color=colour)
    labels = [standing.label for standing in ranking.standings]
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlabel(f"validation {ranking.measure}, with its 95% interval")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
