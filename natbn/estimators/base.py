"""What the estimators share: reading X, and the options of learning."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from natbn.data.bins import DEFAULT_BINS
from natbn.data.dataset import Dataset
from natbn.data.weights import WeightKind
from natbn.errors import DataError
from natbn.learning.binning.cuts import warn_of_notes
from natbn.learning.structure import learn
from natbn.network import Network

Columns = dict[str, Any]


class OnTables(BaseEstimator):  # type: ignore[misc]
    """What turns scikit-learn's X into named columns, and those into a Dataset."""

    random_state: Any
    weight_kind: WeightKind | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, *, reset: bool = False) -> Columns:
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "columns") and all(X.shape):
            labels = X.column_names if hasattr(type(X), "column_names") else X.columns
            columns = [X.iloc[:, at] if hasattr(X, "iloc") else X[label] for at, label in enumerate(labels)]
        else:
            mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U"  # NumPy would make text of NaN.
            X = check_array(X, dtype=object if mixed else None, ensure_all_finite=False, estimator=self)
            columns = list(X.T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(columns))])
        if len(set(names)) < len(names):
            twice = next(name for name in names if list(names).count(name) > 1)
            raise DataError(f"two columns are named {twice!r}; give each a name of its own")
        return dict(zip(names, columns, strict=True))

    def _dataset(self, columns: Columns, weights: Any = None, states: dict[str, range] | None = None) -> Dataset:
        if weights is not None and not np.any(np.asarray(weights)):
            raise DataError("every sample weight is zero; give at least one row a positive weight")
        # A feature is there by choice, so whole numbers that never repeat are binned, not left out as an ID.
        counters = [name for name, cells in columns.items() if name not in (states or ()) and _never_repeats(cells)]
        kind = None if weights is None else self.weight_kind
        dataset = Dataset(
            columns, states=states, weights=weights, weight_kind=kind, bins=dict.fromkeys(counters, DEFAULT_BINS)
        )
        dataset.free_bins = tuple(dataset.numbers)
        return dataset

    def _seed(self) -> int:
        state = self.random_state
        return int(state if isinstance(state, int | np.integer) else check_random_state(state).randint(2**31 - 1))


def _never_repeats(cells: Any) -> bool:
    if str(getattr(cells, "dtype", "")).lower().startswith(("cat", "str", "obj")):
        return False
    values = np.asarray(cells)
    return values.dtype.kind in "iuf" and len(np.unique(values)) >= max(10, 0.9 * len(values))


class Learner(OnTables):
    """The options of `natbn.learn`. Its `score` is `criterion` here, since estimators have a method of that name."""

    def __init__(
        self,
        *,
        criterion: str = "bayes",
        local: str = "auto",
        search: str = "order",
        ess: float = 1.0,
        prior: float | None = None,
        arc_prior: float | None = None,
        max_parents: int | None = None,
        effort: float = 1.0,
        time_limit: float | None = None,
        weight_kind: WeightKind | None = None,
        tolerance: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion, self.local, self.search = criterion, local, search
        self.ess, self.prior, self.arc_prior, self.max_parents = ess, prior, arc_prior, max_parents
        self.effort, self.time_limit, self.random_state, self.n_jobs = effort, time_limit, random_state, n_jobs
        self.weight_kind, self.tolerance = weight_kind, tolerance

    def _learned(self, dataset: Dataset, **constraints: Any) -> Network:
        shared = ("local", "search", "ess", "prior", "arc_prior", "max_parents", "effort", "time_limit")
        options = {name: getattr(self, name) for name in shared} | constraints
        warn_of_notes(dataset)
        return learn(dataset, score=self.criterion, seed=self._seed(), threads=self._threads(), **options)

    def _answering(self) -> dict[str, Any]:
        """The options of the network's batch methods."""
        return {"threads": self._threads()} | ({} if self.tolerance is None else {"tolerance": self.tolerance})

    def _threads(self) -> int:
        return 1 if self.n_jobs is None else effective_n_jobs(self.n_jobs)
