"""scikit-learn estimators. They take arrays and data frames of numbers and labels, with gaps."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import DEFAULT_BINS
from natbn.data.dataset import Dataset, as_dataset
from natbn.data.encoding import Encoder
from natbn.data.frames import read_frame
from natbn.errors import DataError, check_choice
from natbn.inference.results import errors_of, likeliest, with_errors
from natbn.learning.binning.cuts import choose_bins, warn_of_notes
from natbn.learning.search.constraints import Arcs
from natbn.learning.structure import learn
from natbn.network import Network
from natbn.nml import histogram
from natbn_core.arrays import Floats

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('natbn.estimators needs scikit-learn 1.6 or later: pip install "natbn[sklearn]"') from error

__all__ = ["MdlDiscretizer", "NatClassifier", "NatDensity"]

_Columns = dict[str, Any]


class _OnTables(BaseEstimator):  # type: ignore[misc]
    """What turns scikit-learn's X into named columns, and those into a Dataset."""

    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, *, reset: bool = False) -> _Columns:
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

    def _dataset(self, columns: _Columns, weights: Any = None, states: dict[str, range] | None = None) -> Dataset:
        if weights is not None and not np.any(np.asarray(weights)):
            raise DataError("every sample weight is zero; give at least one row a positive weight")
        # A feature is there by choice, so whole numbers that never repeat are binned, not left out as an ID.
        counters = [name for name, cells in columns.items() if name not in (states or ()) and _never_repeats(cells)]
        dataset = Dataset(columns, states=states, weights=weights, bins=dict.fromkeys(counters, DEFAULT_BINS))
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


def _with_classes(columns: _Columns, y: Any) -> tuple[str, NDArray[Any]]:
    """Add y's classes to the columns, as positions. Returns the name that they got, and the classes."""
    name = y.name if isinstance(getattr(y, "name", None), str) and y.name else "class"
    while name in columns:
        name += "_"
    y = column_or_1d(y, warn=True)
    check_consistent_length(next(iter(columns.values())), y)
    if y.dtype.kind in "fO" and (gaps := [at for at, cell in enumerate(y.tolist()) if _is_no_class(cell)]):
        raise DataError(f"y is {y[gaps[0]]} in row {gaps[0] + 1}; give every row a class, or leave that row out")
    check_classification_targets(y)
    classes, columns[name] = np.unique(y, return_inverse=True)
    return name, classes


def _is_no_class(cell: object) -> bool:
    return not (isinstance(cell, str | int | np.generic) or (isinstance(cell, float) and np.isfinite(cell)))


class _Learner(_OnTables):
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
        tolerance: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion, self.local, self.search = criterion, local, search
        self.ess, self.prior, self.arc_prior, self.max_parents = ess, prior, arc_prior, max_parents
        self.effort, self.time_limit, self.random_state, self.n_jobs = effort, time_limit, random_state, n_jobs
        self.tolerance = tolerance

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


class NatClassifier(ClassifierMixin, _Learner):  # type: ignore[misc]
    """Predicts a class by its posterior in a learned network, `network_`, where it is the variable `target_`.

    With `structure="root"` the class has no parents, and the search starts from naive Bayes. `"augmented"` keeps
    the class a parent of every feature, and `"free"` treats it as any other column. A gap, or a state that training
    never saw, is summed out. `tolerance` is that of `Network.predict_proba`. The other options are those of
    `natbn.learn`, whose `score` is `criterion`.
    """

    def __init__(
        self,
        *,
        structure: str = "root",
        criterion: str = "bayes",
        local: str = "auto",
        search: str = "order",
        ess: float = 1.0,
        prior: float | None = None,
        arc_prior: float | None = None,
        max_parents: int | None = None,
        effort: float = 1.0,
        time_limit: float | None = None,
        tolerance: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            criterion=criterion,
            local=local,
            search=search,
            ess=ess,
            prior=prior,
            arc_prior=arc_prior,
            max_parents=max_parents,
            effort=effort,
            time_limit=time_limit,
            tolerance=tolerance,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.structure = structure

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a network of the features and the class."""
        check_choice("structure", self.structure, ("root", "augmented", "free"))
        columns = self._columns(X, reset=True)
        target, classes = _with_classes(columns, y)
        dataset = self._dataset(columns, sample_weight, {target: range(len(classes))})
        features = [name for name in dataset.names if name != target]
        naive: Arcs = [(target, name) for name in features if self.max_parents != 0]
        constraints = {"tiers": [[target], features], "required" if self.structure == "augmented" else "start": naive}
        self.network_ = self._learned(dataset, **({} if self.structure == "free" else constraints))
        self.target_, self.classes_ = target, classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's posterior, in the order of `classes_`."""
        columns = self._columns(X)
        columns[self.target_] = np.zeros(len(next(iter(columns.values()))), np.int8)
        return self.network_.predict_proba(columns, self.target_, unknown="missing", **self._answering())

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        posteriors = self.predict_proba(X)
        return likeliest(self.classes_, posteriors)


class NatDensity(DensityMixin, _Learner):  # type: ignore[misc]
    """The joint distribution of all columns, as a learned network, `network_`. A number counts by its bin.

    `tolerance` is that of `Network.log_likelihood`. The other options are those of `natbn.learn`, whose
    `score` is `criterion`.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a network of the columns."""
        self.network_ = self._learned(self._dataset(self._columns(X, reset=True), sample_weight))
        return self

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-probability, with gaps summed out. A state never seen in N records costs log(N + 2)."""
        columns = self._columns(X)
        dataset = as_dataset(columns, self.network_.model.variables, unknown="missing")
        logs = self.network_.log_likelihood(dataset, **self._answering())
        logs, errors = np.asarray(logs), errors_of(logs)
        for name, codes in zip(dataset.names, dataset.codes.T, strict=True):
            if codes.min() < 0:
                raw = read_frame({name: columns[name]})
                filled = [label is not None for label in Encoder(raw.columns[0], raw).labels]
                unseen = (codes < 0) & np.array([*filled, False])[raw.columns[0].positions]
                logs -= unseen * np.log(self.network_.learning["records"] + 2)
        return with_errors(logs, errors)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray[Any]:
        """Rows of labels, with a column for each of `network_.variables`."""
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return self.network_.sample(n_samples, seed=seed, threads=self._threads()).to_numpy()


class MdlDiscretizer(OneToOneFeatureMixin, TransformerMixin, _OnTables):  # type: ignore[misc]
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
