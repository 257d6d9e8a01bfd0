"""`NatImputer`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from natbn.data.dataset import as_dataset
from natbn.estimators.base import Averager
from natbn.estimators.refilling import cells_at, refilled
from natbn.inference.gaps import Gaps
from natbn.inference.limits import TOLERANCE, Limits
from natbn.model.variable import Variable
from natbn_core.arrays import Codes, Floats

_NUMBER_TYPES = "float", "double", "half", "int8", "int16", "int32", "int64", "uint"
_POWER = 0.2
"""Of a member's likelihood, in its weight. At 1, a long row is left to one member, and bfi's error is 0.6% higher."""


class NatImputer(OneToOneFeatureMixin, TransformerMixin, Averager):  # type: ignore[misc]
    """Fills each gap from its posterior in an `ensemble_` of networks, given the rest of its row.

    A column of numbers gets the posterior mean, and any other its likeliest label. A frame comes back as a frame of
    the same types. The options are those of `NatDensity`, and `tolerance` is that of `Network.impute`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the networks, from rows that may have gaps themselves."""
        columns = self._columns(X, reset=True)
        self._average(dataset := self._dataset(columns, sample_weight))
        self._cells = {
            variable.name: _cells_of_states(variable, codes, columns[variable.name])
            for variable, codes in zip(dataset.variables, dataset.codes.T, strict=True)
            if variable.cuts is None
        }
        return self

    def transform(self, X: Any) -> Any:
        """X with its gaps filled. Every other cell stays as it is, and so does a column that the networks left out."""
        columns, variables = self._columns(X), self.ensemble_.mixture.variables
        dataset = as_dataset(columns, variables, unknown="missing")
        gaps = Gaps(dataset.codes, list(map(len, variables)))
        limits = Limits.checked(TOLERANCE if self.tolerance is None else self.tolerance, threads=self._threads())
        posteriors = self.ensemble_._rows(dataset, limits).marginals(gaps, _POWER).values
        fills = {}
        for at, (variable, rows) in enumerate(zip(variables, gaps.rows, strict=True)):
            if len(rows) and (empty := ~self._filled(columns, variable.name)[rows]).any():
                cells = self._best(variable, gaps.of(posteriors, at)[empty], columns[variable.name])
                fills[list(columns).index(variable.name)] = rows[empty], cells
        return refilled(X, list(columns.values()), fills)

    def _best(self, variable: Variable, posteriors: Floats, column: Any) -> NDArray[Any]:
        if variable.histogram is not None:
            return variable.histogram.rounded(posteriors @ variable.values())
        kind = str(column.dtype if hasattr(column, "dtype") else column.type).lower()
        if variable.cuts is None and variable.is_numeric and kind.startswith(_NUMBER_TYPES):
            return posteriors @ variable.values()
        return self._cells.get(variable.name, np.full(len(variable), np.nan))[posteriors.argmax(axis=1)]


def _cells_of_states(variable: Variable, codes: Codes, column: Any) -> NDArray[Any]:
    """Each state as the column itself holds it, such as a date and not its text."""
    cells, (states, rows) = np.array(variable.states, object), np.unique(codes, return_index=True)
    for state, cell in zip(states[states >= 0], cells_at(column, rows[states >= 0].tolist()), strict=True):
        cells[state] = cell.item() if isinstance(cell, np.number | np.str_ | np.bool_) else cell
    return cells
