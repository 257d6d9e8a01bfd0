"""What the estimators share: reading X, and the options of learning."""

from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from natbn.data.bins import DEFAULT_BINS
from natbn.data.dataset import Dataset
from natbn.data.encoding import Encoder
from natbn.data.frames import read_frame
from natbn.data.weights import WeightKind
from natbn.ensembles import Ensemble
from natbn.errors import DataError, check_positive, check_whole
from natbn.evaluation.ensembles import ensemble
from natbn.learning.binning.cuts import warn_of_notes
from natbn.learning.structure import learn
from natbn.parallel import usable_cores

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

    @staticmethod
    def _filled(columns: Columns, name: str) -> NDArray[np.bool_]:
        """Which rows of a column hold something other than a gap."""
        raw = read_frame({name: columns[name]})
        filled = [label is not None for label in Encoder(raw.columns[0], raw).labels]
        return np.array([*filled, False])[raw.columns[0].positions]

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
        n_networks: int = 16,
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
        self.n_networks = n_networks
        self.criterion, self.local, self.search = criterion, local, search
        self.ess, self.prior, self.arc_prior, self.max_parents = ess, prior, arc_prior, max_parents
        self.effort, self.time_limit, self.random_state, self.n_jobs = effort, time_limit, random_state, n_jobs
        self.weight_kind, self.tolerance = weight_kind, tolerance

    def _options(self, several: bool, parts: int) -> dict[str, Any]:
        """Those of `learn`. Where there are `several` networks, each search is quick, and gets a part of the time."""
        shared = ("local", "search", "ess", "prior", "arc_prior", "max_parents", "effort", "time_limit")
        options = {name: getattr(self, name) for name in shared} | {"score": self.criterion, "seed": self._seed()}
        if several and self.search == "order":
            options["search"] = "quick"
        if several and self.time_limit is not None:
            options["time_limit"] = check_positive("time_limit", self.time_limit) / parts
        return options

    def _answering(self) -> dict[str, Any]:
        """The options of the network's batch methods."""
        return {"threads": self._threads()} | ({} if self.tolerance is None else {"tolerance": self.tolerance})

    def _threads(self) -> int:
        """For work that stays in this process. joblib says how many, as it does for scikit-learn's own estimators."""
        return min(effective_n_jobs(self.n_jobs), usable_cores())


class Averager(Learner):
    """An estimator whose answers come from an `ensemble_`, with one `network_` to read."""

    def _average(self, dataset: Dataset) -> None:
        n = check_whole("n_networks", self.n_networks, 1)
        options = self._options(n > 1, n + 1)
        warn_of_notes(dataset)
        if n == 1:
            self.ensemble_ = Ensemble([learn(dataset, threads=self._threads(), **options)])
        else:
            self.ensemble_ = ensemble(dataset, n, n_jobs=self.n_jobs, threads=1, **options)
        self.network_ = self.ensemble_.typical
