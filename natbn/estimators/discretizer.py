"""`MdlDiscretizer`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import check_consistent_length

from natbn.data.dataset import Dataset
from natbn.errors import check_choice
from natbn.estimators.base import OnTables
from natbn.learning.binning.cuts import choose_bins
from natbn.nml import histogram
from natbn_core.arrays import Floats


class MdlDiscretizer(OneToOneFeatureMixin, TransformerMixin, OnTables):  # type: ignore[misc]
    """Replaces each measurement by the number of its bin. Gaps, labels and columns of a few whole numbers stay.

    `method="dependence"` cuts as `natbn.learn` does, to keep what a column says of the others and of any y.
    `"density"` cuts each column by its MDL histogram. `cuts_` holds the cuts by column.
    """

    def __init__(self, *, method: str = "dependence", random_state: Any = 0) -> None:
        self.method, self.random_state = method, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the cuts."""
        check_choice("method", self.method, ("dependence", "density"))
        columns = self._columns(X, reset=True)
        features, rows = list(columns), len(next(iter(columns.values())))
        # A constant stands in for an absent y, so that a table of nothing but IDs is no error.
        target = np.zeros(rows) if y is None or np.ndim(np.asarray(y)) != 1 else np.asarray(y)
        check_consistent_length(target, range(rows))
        dataset = self._dataset(columns | {"_".join(["y", *features]): target})
        if self.method == "dependence":
            variables = choose_bins(dataset, seed=self._seed(), threads=1).variables
            cuts = {variable.name: np.array(variable.cuts) for variable in variables if variable.cuts is not None}
        else:
            cuts = {name: _histogram_cuts(values) for name, values in dataset.numbers.items() if name in columns}
        self.cuts_ = {name: cuts[name] for name in features if name in cuts}
        return self

    def transform(self, X: Any) -> NDArray[Any]:
        """An array of floats, with NaN for gaps, or of objects if a column holds labels."""
        columns = self._columns(X)
        for name, cuts in self.cuts_.items():
            codes = Dataset({name: columns[name]}, bins={name: cuts}).codes[:, 0]
            columns[name] = np.where(codes < 0, np.nan, codes)
        arrays = [np.asarray(cells) for cells in columns.values()]
        dtype = float if all(array.dtype.kind in "iufb" for array in arrays) else object
        return np.column_stack([array.astype(dtype) for array in arrays])


def _histogram_cuts(values: Floats) -> Floats:
    finite = values[np.isfinite(values)]
    return np.array(histogram(finite).edges[1:-1] if len(finite) else [])
