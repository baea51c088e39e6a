"""Saving a plot that has Chinese in it."""

import warnings
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure


def save_svg(plot: Figure, file: Path) -> None:
    """Its text stays text, for the viewer to draw, so this machine needs no Chinese font."""
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        plot.savefig(file)
