"""`NatDensity`."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from natbn.data.dataset import as_dataset
from natbn.estimators.base import Averager
from natbn.inference.results import errors_of, with_errors
from natbn_core.arrays import Floats


class NatDensity(DensityMixin, Averager):  # type: ignore[misc]
    """The joint distribution of all columns, as an `ensemble_` of `n_networks`. `network_` is its typical member.

    `tolerance` is that of `Network.log_likelihood`, and `weight_kind` that of `Dataset`. The other options are those
    of `natbn.learn`, whose `score` is `criterion`.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the networks of the columns."""
        self._average(self._dataset(self._columns(X, reset=True), sample_weight))
        return self

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-probability, with gaps summed out. A binned column gives a density, for each of its units.

        A state never seen in N records costs log(N + 2).
        """
        columns = self._columns(X)
        variables = self.ensemble_.mixture.variables
        dataset = as_dataset(columns, variables, unknown="missing")
        logs = self.ensemble_.log_likelihood(dataset, **self._answering())
        logs, errors = np.asarray(logs), errors_of(logs)
        records = (self.ensemble_.learning or self.network_.learning)["records"]
        for variable, codes in zip(variables, dataset.codes.T, strict=True):
            if codes.min() < 0:
                logs -= ((codes < 0) & self._filled(columns, variable.name)) * np.log(records + 2)
            if variable.cuts is not None and variable.histogram is not None and variable.name in dataset.numbers:
                logs += variable.histogram.log_density(variable.cuts, dataset.numbers[variable.name])
        return with_errors(logs, errors)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None, *, numbers: bool = False) -> NDArray[Any]:
        """Rows of labels, with a column for each of `network_.variables`. `numbers` take the place of bins."""
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        source = self.network_ if len(self.ensemble_.members) == 1 else self.ensemble_
        return source.sample(n_samples, numbers=numbers, seed=seed, threads=self._threads()).to_numpy()
