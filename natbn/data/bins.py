"""Variables that stand for numbers."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from math import floor, log10

import numpy as np
from numpy.typing import NDArray

from natbn.errors import NatbnError
from natbn.model.labels import Label
from natbn.model.variable import Variable
from natbn_core.arrays import Floats

DEFAULT_BINS = 4
_FEW_CUTS = 32
"""Comparing with each of so few is up to ten times as fast as a binary search, which mispredicts its branches."""


def binned_variable(name: str, cuts: Iterable[float]) -> Variable:
    """A variable with a state for each interval that the cuts leave: "<2", "[2, 3.5)" and ">=3.5"."""
    try:
        points = [float(cut) for cut in cuts]
    except (TypeError, ValueError) as error:
        raise NatbnError(f"the cuts of {name!r} are {cuts!r}; give finite, rising numbers") from error
    if not (np.isfinite(points).all() and all(low < high for low, high in pairwise(points))):
        raise NatbnError(f"the cuts of {name!r} are {points}; give finite, rising numbers")
    shown = [repr(cut + 0.0).removesuffix(".0") for cut in points]
    inner = [f"[{low}, {high})" for low, high in pairwise(shown)]
    return Variable(name, [f"<{shown[0]}", *inner, f">={shown[-1]}"] if shown else ["any"], points)


def declared_variables(
    states: Mapping[str, Iterable[Label]], cuts: Mapping[str, Iterable[float]] | None
) -> dict[str, Variable]:
    """The variables of a network that is built by hand. One with `cuts` needs no states: its bins name themselves."""
    if not isinstance(states, Mapping) or not isinstance(cuts, Mapping | None):
        raise NatbnError("states, families and cuts must be dicts by variable")
    binned = {name: binned_variable(name, own) for name, own in (cuts or {}).items()}
    variables = {
        name: Variable(name, own, binned[name].cuts if name in binned else None) for name, own in states.items()
    }
    for name in binned.keys() & variables.keys():
        for at, state in enumerate(variables[name].states):
            if variables[name].find(state) != at:
                raise NatbnError(
                    f"{name!r} has cuts, and its state {state!r} is a number of another bin; give it a word"
                )
    return variables | {name: own for name, own in binned.items() if name not in variables}


def bins_of(values: Floats, cuts: Sequence[float]) -> NDArray[np.int16]:
    """The bin of each value, or −1 for NaN."""
    if len(cuts) > _FEW_CUTS:
        return np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right")).astype(np.int16)
    bins = -np.isnan(values).view(np.int8)
    for cut in cuts:
        bins += (values >= cut).view(np.int8)
    return bins.astype(np.int16)


def round_cut(low: float, high: float) -> float:
    """A number of few digits that parts two neighbouring values: above `low`, and at most `high`."""
    middle = low / 2 + high / 2
    coarsest = -floor(log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 18) if coarsest > -308 else ():  # Rounding the largest floats overflows.
        for cut in (round(middle, digits), round(high, digits)):
            if low < cut <= high:
                return cut
    return high


def equal_frequency_cuts(values: Floats, totals: Floats, bins: int) -> list[float]:
    """Cuts that share the finite values' totals about evenly among at most `bins` bins. Equal values stay together."""
    kept = np.isfinite(values) & (totals > 0)
    distinct, places = np.unique(values[kept], return_inverse=True)
    below = np.cumsum(np.bincount(places, totals[kept]))
    cuts, start, taken = [], 0, 0.0
    for left in range(min(bins, len(distinct)), 1, -1):
        # Each bin takes its share of what remains, so that one common value does not use up several cuts.
        goal = taken + (below[-1] - taken) / left
        last = int(np.searchsorted(below, goal))
        last -= int(last > start and goal - below[last - 1] < below[last] - goal)
        last = min(max(last, start), len(distinct) - left)
        cuts.append(round_cut(float(distinct[last]), float(distinct[last + 1])))
        start, taken = last + 1, below[last]
    return cuts
