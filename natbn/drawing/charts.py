"""Histograms, bars and tornadoes, in Matplotlib."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np

from natbn.drawing.dot import BLUE, INK, ORANGE
from natbn.extras import optional_module
from natbn.nml.histograms import Histogram
from natbn.words import counted, shown
from natbn_core.arrays import Floats

_TICKS = 2_000
_LABEL_WIDTH = 48


def histogram_figure(histogram: Histogram, values: Floats, label: str) -> Any:
    """The density, above a tick for each value, or for evenly spaced ranks of many."""
    figure = optional_module("matplotlib.figure").Figure(figsize=(7, 3.6), layout="constrained")
    axes, density = figure.subplots(), histogram.density
    axes.stairs(density, histogram.edges, fill=True, color=BLUE, alpha=0.25, linewidth=0)
    axes.stairs(density, histogram.edges, color=BLUE, linewidth=1.5)
    ticks = np.sort(values[np.isfinite(values)])
    if len(ticks):
        ticks = ticks[np.linspace(0, len(ticks) - 1, min(len(ticks), _TICKS)).astype(np.intp)]
        axes.vlines(ticks, -0.06 * density.max(), -0.015 * density.max(), color=INK, alpha=0.3, linewidth=0.8)
    axes.set_title(f"{counted(int(histogram.counts.sum()), 'value')} in {counted(len(density), 'bin')}", loc="left")
    axes.set_xlabel(label and shown(label), parse_math=False, usetex=False)
    axes.set_ylabel("density")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def bar_figure(title: str, unit: str, labels: Sequence[str], values: Sequence[float], errors: Sequence[float]) -> Any:
    """A bar for each label, from the top down, with three standard errors where there are any."""
    figure, axes = _rows(title, unit, labels)
    spread = 3 * np.array(errors) if any(errors) else None
    bars = axes.barh(
        range(len(labels)), values, 0.65, color=[BLUE if own >= 0 else ORANGE for own in values], xerr=spread
    )
    axes.bar_label(bars, [f"{own:.3g}" for own in values], padding=3, color=INK, fontsize="small")
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.use_sticky_edges = min(values, default=0) >= 0
    axes.margins(x=0.14)
    return figure


def tornado_figure(title: str, now: float, labels: Sequence[str], ends: Mapping[str, Sequence[float]]) -> Any:
    """For each label, a bar from the present probability to each of two `ends`. One is hatched, for print."""
    figure, axes = _rows(title, "posterior, %", labels)
    for (name, own), colour, hatch in zip(ends.items(), (ORANGE, BLUE), ("///", None), strict=True):
        shifts = 100 * (np.array(own) - now)
        axes.barh(range(len(labels)), shifts, 0.65, 100 * now, color=colour, hatch=hatch, edgecolor="white", label=name)
    axes.axvline(100 * now, color=INK, linewidth=0.8)
    axes.use_sticky_edges = False
    figure.legend(loc="outside lower right", ncols=2, frameon=False)
    return figure


def _rows(title: str, unit: str, labels: Sequence[str]) -> tuple[Any, Any]:
    lines = [fill(label, _LABEL_WIDTH, max_lines=3, placeholder=" …") for label in labels]
    height = 0.15 + 0.17 * max((own.count("\n") + 1 for own in lines), default=1)
    figure = optional_module("matplotlib.figure").Figure(figsize=(8, 1.5 + height * len(lines)), layout="constrained")
    axes, as_text = figure.subplots(), {"parse_math": False, "usetex": False}
    axes.set_yticks(range(len(lines)), lines, **as_text)
    axes.set_ylim(max(len(lines), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.set_xlabel(unit)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.suptitle(fill(title, 80), x=0.01, ha="left", **as_text)
    return figure, axes
