"""The style paper's Figures 3 and 4."""

from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from shiyun.core.plots import save_svg
from shiyun.scoring.imagery import TOPS, Curve

_SHOWN_IMAGES = 30


def plot_coincidence(curves: Mapping[str, Curve], against: str, file: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        (line,) = axes.plot(TOPS, list(curve.coincidence.values()), "o-", label=name)
        low, high = zip(*curve.intervals.values(), strict=True)
        axes.fill_between(TOPS, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xticks=TOPS, ylim=(0, 100), xlabel="commonest images compared")
    axes.set_ylabel(f"coincidence with {against}, %")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=2)
    save_svg(figure, file)


def plot_images(commonest: Mapping[str, Mapping[str, int]], reference: str, file: Path) -> None:
    """A panel for each set of poems. An image is red if it is among the reference's commonest."""
    figure = Figure(figsize=(2.4 * len(commonest), 7), layout="constrained")
    panels = figure.subplots(1, len(commonest), squeeze=False)[0]
    for axes, (name, counts) in zip(panels, commonest.items(), strict=True):
        images = list(counts)[:_SHOWN_IMAGES]
        colours = ["firebrick" if each in commonest[reference] else "slategray" for each in images]
        axes.barh(images, [counts[each] for each in images], color=colours)
        axes.set(title=name, xlabel="mentions", ylim=(_SHOWN_IMAGES - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    save_svg(figure, file)
