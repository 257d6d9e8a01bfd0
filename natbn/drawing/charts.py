"""A histogram over its data, in Matplotlib."""

from __future__ import annotations

from typing import Any

import numpy as np

from natbn.drawing.dot import BLUE, INK
from natbn.drawing.pictures import plotting_module
from natbn.drawing.words import counted, shown
from natbn.nml.histograms import Histogram
from natbn_core.arrays import Floats

_TICKS = 2_000


def histogram_figure(histogram: Histogram, values: Floats, label: str) -> Any:
    """The density, above a tick for each value, or for evenly spaced ranks of many."""
    figure = plotting_module("matplotlib.figure").Figure(figsize=(7, 3.6), layout="constrained")
    axes, density = figure.subplots(), histogram.density
    axes.stairs(density, histogram.edges, fill=True, color=BLUE, alpha=0.25, linewidth=0)
    axes.stairs(density, histogram.edges, color=BLUE, linewidth=1.5)
    ticks = np.sort(values[np.isfinite(values)])
    if len(ticks):
        ticks = ticks[np.linspace(0, len(ticks) - 1, min(len(ticks), _TICKS)).astype(np.intp)]
        axes.vlines(ticks, -0.06 * density.max(), -0.015 * density.max(), color=INK, alpha=0.3, linewidth=0.8)
    axes.set_title(f"{counted(histogram.counts.sum(), 'value')} in {counted(len(density), 'bin')}", loc="left")
    axes.set_xlabel(label and shown(label), parse_math=False, usetex=False)
    axes.set_ylabel("density")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
