"""A study's report: tables, remarks and a plot."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from shiyun.core.plots import save_svg
from shiyun.core.tables import as_markdown_text, markdown_table
from shiyun.studies.analysis import Table, analyse
from shiyun.studies.estimates import Estimate
from shiyun.studies.store import Study


@dataclass(frozen=True)
class StudyReport:
    study: str
    design: str
    summary: str
    tables: dict[str, Table]

    @classmethod
    def of(cls, study: Study) -> StudyReport:
        raters = len({vote.rater for vote in study.votes})
        summary = (
            f"{len(study.votes):,} of {study.assigned:,} questions are answered, by {raters} of "
            f"{len(study.raters)} raters. "
        ) + {
            0: "There is nothing to report yet.",
            1: "With one rater, the 95% intervals say nothing of how other people would answer.",
        }.get(raters, "The 95% intervals resample both the raters and the poems.")
        return cls(study.name, study.design.name, summary, analyse(study))

    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """The main results, by system."""
        rows = self.tables["systems"].rows if self.tables else {}
        return {
            system: {name: cell for name, cell in row.items() if isinstance(cell, Estimate)}
            for system, row in rows.items()
        }

    def markdown(self) -> str:
        parts = [f"# Study {as_markdown_text(self.study)}", self.summary]
        for table in self.tables.values():
            parts += [f"## {table.title}", markdown_table(table.cells()), *table.notes]
        return "\n\n".join(parts) + "\n"

    def write(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "report.md").write_text(self.markdown(), encoding="utf-8")
        if any(self.estimates().values()):
            save_svg(_plot(self.estimates()), folder / "systems.svg")


def _plot(estimates: dict[str, dict[str, Estimate]]) -> Figure:
    """Each measure, with a point and an interval for each system."""
    measures = list(dict.fromkeys(n for row in estimates.values() for n in row if n != "total"))
    plot = Figure(figsize=(3.5 + 1.1 * len(measures), 3.8), layout="constrained")
    axes, points = plot.subplots(), []
    for number, row in enumerate(estimates.values()):
        shift, colour = 0.6 * ((number + 0.5) / len(estimates) - 0.5), f"C{number}"
        placed = {place + shift: row[name] for place, name in enumerate(measures) if name in row}
        points += axes.plot(list(placed), [each.value for each in placed.values()], "o", c=colour)
        for place, each in placed.items():
            axes.vlines(place, *(each.interval or (each.value, each.value)), color=colour)
    axes.set_xticks(range(len(measures)), measures)
    axes.set_xlim(-0.5, len(measures) - 0.5)
    axes.spines[["top", "right"]].set_visible(False)
    legend = plot.legend(points, list(estimates), loc="outside right upper", frameon=False)
    for name in legend.get_texts():
        name.set_parse_math(False)
    return plot
