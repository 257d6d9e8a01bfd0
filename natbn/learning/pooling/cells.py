"""Features as fine cells, which each member of a pool joins into states of its own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import bins_of
from natbn.data.dataset import Dataset
from natbn.data.records import weights_of
from natbn.learning.binning.grid import MAX_BINS
from natbn.model.variable import Variable
from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.prior.hierarchy import table_evidence

_MOST_CELLS, _LEAST_CELLS, _RECORDS_A_CELL = 255, 20, 3
_SPIKE_SHARE, _LEAST_SPIKE = 0.1, 50
"""The most that one value counts for in placing cuts: a share, or records. It takes 10% off adult's log loss."""
_FEWEST_BINS, _MOST_BINS, _USUAL_RECORDS, _GROWTH = 2.0, 12.0, 500, 0.2
"""A member cuts a number into some such count of even bins. The most grows with this power of the records."""
_GAP_EVIDENCE = 3.0
"""The nats that a column's gaps must tell of the class, to be a state."""


def in_cells(dataset: Dataset, target: str, learned: Sequence[Variable]) -> tuple[list[Variable], Codes]:
    """The features, with each numeric one in up to 255 cells. One that was `learned` to hold codes keeps those."""
    variables, columns, weights = [], [], weights_of(dataset)
    for variable, known, codes in zip(dataset.variables, learned, dataset.codes.T, strict=True):
        if variable.name == target:
            continue
        if variable.cuts is not None and len(known) > MAX_BINS:
            variable, codes = known, bins_of(dataset.numbers[known.name], known.cuts or ())
        elif variable.is_numeric and (variable.cuts is not None or len(variable) > 2):
            values = dataset.numbers.get(variable.name)
            values = np.append(variable.values(), np.nan)[codes] if values is None else values
            cuts = _fine_cuts(values[weights > 0], weights.sum())
            variable, codes = Variable(variable.name, range(len(cuts) + 1), cuts), bins_of(values, cuts)
        variables.append(variable)
        columns.append(codes)
    return variables, np.array(columns, np.int16).reshape(-1, len(dataset)).T


def _fine_cuts(values: Floats, records: float) -> list[float]:
    """Round numbers, a few records apart, so that they do not spell out the column."""
    distinct = np.unique(values[~np.isnan(values)].clip(-1e300, 1e300))
    cells = int(min(_MOST_CELLS, max(_LEAST_CELLS, records / _RECORDS_A_CELL), len(distinct)))
    after = np.arange(1, cells) * len(distinct) // max(cells, 1)
    lows, highs = distinct[after - 1], distinct[after]
    units = 10 ** np.floor(np.log10(((highs - lows) / 2).clip(1e-300)))
    return (np.rint((lows / 2 + highs / 2) / units) * units).clip(np.nextafter(lows, np.inf), highs).tolist()


def first_places(variables: Sequence[Variable]) -> NDArray[np.intp]:
    """All features' cells lie end to end, and each feature's start with one for its gaps. The last is their count."""
    return np.cumsum([0, *(len(variable) + 1 for variable in variables)])


def places_of(variables: Sequence[Variable], codes: Codes) -> Ints:
    """Each code as the place of its cell."""
    return np.asfortranarray(codes + (first_places(variables)[:-1] + 1).astype(np.int32))


class Joiner:
    """Draws the states of one member after another."""

    def __init__(self, variables: Sequence[Variable], places: Ints, classes: Codes, weights: Floats) -> None:
        self.firsts = first_places(variables)
        self._lengths, n_classes = np.diff(self.firsts), int(classes.max()) + 1
        self._most = max(_FEWEST_BINS, _MOST_BINS * (weights.sum() / _USUAL_RECORDS) ** _GROWTH)
        self._is_cut = np.array([own.cuts is not None and type(own.states[0]) is int for own in variables], bool)
        self.has_gaps, self.gaps_tell = np.zeros((2, len(variables)), bool)
        ranks = [np.zeros(0)]
        for at, (variable, column) in enumerate(zip(variables, places.T, strict=True)):
            cells = (column - self.firsts[at]).astype(np.intp)
            masses = np.bincount(cells, weights, len(variable) + 1).astype(float)
            ranks.append(_ranks(masses[1:]) if self._is_cut[at] else np.arange(-1.0, len(variable)).clip(0))
            if masses[0]:
                table = np.bincount((cells > 0) * n_classes + classes, weights, 2 * n_classes).reshape(2, -1)
                gain = table_evidence(table.astype(float)) - table_evidence(table.sum(axis=0, dtype=float))
                self.has_gaps[at], self.gaps_tell[at] = True, gain > _GAP_EVIDENCE
        self._ranks = np.concatenate(ranks)

    def states(self, rng: np.random.Generator) -> tuple[Codes, NDArray[np.intp]]:
        """The state of each cell, and each feature's number of states, not counting that of its gaps, which is last."""
        gaps, count = self.firsts[:-1], len(self._lengths)
        bins = np.where(self._is_cut, _FEWEST_BINS * (self._most / _FEWEST_BINS) ** rng.random(count), 1).repeat(
            self._lengths
        )
        steps = np.diff(np.floor(self._ranks * bins + rng.random(count).repeat(self._lengths)), prepend=0) > 0
        reached = steps.cumsum()
        states = reached - reached[gaps].repeat(self._lengths)
        sizes = states[self.firsts[1:] - 1] + 1
        states[gaps] = sizes
        return states.astype(np.int16), sizes


def _ranks(masses: Floats) -> Floats:
    """The share of the records below the middle of each cell, after that of the first again for the gaps."""
    most = float(masses.sum()) * _SPIKE_SHARE
    for _ in range(8):
        most = max(np.minimum(masses, most).sum() * _SPIKE_SHARE, _LEAST_SPIKE)
    capped = np.minimum(masses, most)
    ranks = (capped.cumsum() - capped / 2) / max(capped.sum(), 1e-300)
    return np.append(ranks[0], ranks)
