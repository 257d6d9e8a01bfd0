"""`NatClassifier`."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from natbn.data.weights import WeightKind
from natbn.errors import DataError, check_choice, check_whole
from natbn.estimators.base import Columns, Learner
from natbn.evaluation.runs import run_all
from natbn.inference.results import errors_of, likeliest, with_errors
from natbn.learning.binning.cuts import warn_of_notes
from natbn.learning.pooling.pool import pool
from natbn.learning.search.constraints import Arcs
from natbn.learning.structure import learn
from natbn.model.mixture import check_members
from natbn_core.arrays import Floats


class NatClassifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """Predicts a class from a pool of `n_networks` small networks, each with its own records and bins.

    `network_` is one network to read, in which the class is the variable `target_`. With `n_networks=1` it makes the
    predictions too. With `structure="root"` its class has no parents, and the search starts from naive Bayes.
    `"augmented"` keeps the class a parent of every feature, and `"free"` treats it as any other column.
    `tolerance` is that of `Network.predict_proba`, and `weight_kind` that of `Dataset`. The other options are those of
    `natbn.learn`, whose `score` is `criterion`. Of those, the pool heeds `max_parents` and `time_limit`.
    """

    def __init__(
        self,
        *,
        n_networks: int = 32,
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
        weight_kind: WeightKind | None = None,
        tolerance: float | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_networks=n_networks,
            criterion=criterion,
            local=local,
            search=search,
            ess=ess,
            prior=prior,
            arc_prior=arc_prior,
            max_parents=max_parents,
            effort=effort,
            time_limit=time_limit,
            weight_kind=weight_kind,
            tolerance=tolerance,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.structure = structure

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the networks of the features and the class."""
        n = check_whole("n_networks", self.n_networks, 1)
        check_members(n)
        check_choice("structure", self.structure, ("root", "augmented", "free"))
        columns = self._columns(X, reset=True)
        target, classes = _with_classes(columns, y)
        dataset = self._dataset(columns, sample_weight, {target: range(len(classes))})
        features = [name for name in dataset.names if name != target]
        naive: Arcs = [(target, name) for name in features if self.max_parents != 0]
        constraints = {"tiers": [[target], features], "required" if self.structure == "augmented" else "start": naive}
        options: dict[str, Any] = self._options(n > 1, 2) | ({} if self.structure == "free" else constraints)
        warn_of_notes(dataset, 1)
        self.network_, self._pool = learn(dataset, threads=self._threads(), **options), None
        if n > 1:
            runner = partial(run_all, n_jobs=self.n_jobs, threads=1, progress=False)
            limits = {name: options[name] for name in ("max_parents", "time_limit", "seed")}
            self._pool = pool(dataset, target, self.network_.model.variables, n, run_all=runner, **limits)
        self.target_, self.classes_ = target, classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each row's posterior, in the order of `classes_`. A state that training never saw counts as a gap."""
        columns = self._columns(X)
        columns[self.target_] = np.zeros(len(next(iter(columns.values()))), np.int8)
        if self._pool is not None:
            return self._pool.posteriors(columns, self._threads())
        return self.network_.predict_proba(columns, self.target_, unknown="missing", **self._answering())

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`. An estimate's errors are those of the logarithms, to first order."""
        posteriors = self.predict_proba(X)
        errors = errors_of(posteriors)
        with np.errstate(divide="ignore"):
            relative = (
                None if errors is None else np.divide(errors, posteriors, np.zeros(errors.shape), where=errors > 0)
            )
            return with_errors(np.log(posteriors), relative)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's likeliest class."""
        posteriors = self.predict_proba(X)
        return likeliest(self.classes_, posteriors)


def _with_classes(columns: Columns, y: Any) -> tuple[str, NDArray[Any]]:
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
