"""The plots that reports share, and saving one that has Chinese in it."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure


def interval_plot(
    points: Mapping[str, tuple[float, float, float]], axis: str, lines: Mapping[str, float] = {}
) -> Figure:
    """A row for each (value, low, high), the highest in red, and dashed `lines` to go by."""
    plot = Figure(figsize=(7.2, 1.2 + 0.4 * len(points)), layout="constrained")
    axes = plot.subplots()
    for row, (value, low, high) in enumerate(points.values()):
        colour = "firebrick" if value == max(points.values())[0] else "slategray"
        axes.hlines(row, low, high, color=colour)
        axes.plot(value, row, "o", color=colour)
    for name, value in lines.items():
        axes.axvline(value, color="silver", linestyle="--")
        axes.text(value, -0.55, name, color="gray", horizontalalignment="center")
    axes.set_yticks(range(len(points)), list(points), parse_math=False)
    axes.set(ylim=(len(points) - 0.5, -0.5), xlabel=axis)
    axes.spines[["top", "right"]].set_visible(False)
    return plot


def line_plot(
    curves: Mapping[str, Sequence[float]], ticks: Sequence[str], x: str, y: str
) -> Figure:
    plot = Figure(figsize=(8, 4), layout="constrained")
    axes = plot.subplots()
    for number, (label, curve) in enumerate(curves.items()):
        colour = colormaps["tab10"](number % 10)
        axes.plot(ticks, curve, "o-" if number < 10 else "s--", color=colour, label=label)
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    for text in plot.legend(loc="outside right upper", frameon=False).get_texts():
        text.set_parse_math(False)
    return plot


def save_svg(plot: Figure, file: Path) -> None:
    """Its text stays text, for the viewer to draw, so this machine needs no Chinese font."""
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        plot.savefig(file)
