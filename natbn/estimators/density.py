"""`NatDensity`."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from natbn.data.dataset import as_dataset
from natbn.data.encoding import Encoder
from natbn.data.frames import read_frame
from natbn.data.records import weights_of
from natbn.estimators.base import Learner
from natbn.inference.results import errors_of, with_errors
from natbn_core.arrays import Floats


class NatDensity(DensityMixin, Learner):  # type: ignore[misc]
    """The joint distribution of all columns, as a learned network, `network_`. A number counts by its bin.

    `tolerance` is that of `Network.log_likelihood`, and `weight_kind` that of `Dataset`. The other options are those
    of `natbn.learn`, whose `score` is `criterion`.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a network of the columns."""
        dataset = self._dataset(self._columns(X, reset=True), sample_weight)
        self.network_, self.ranges_ = self._learned(dataset), {}
        counted = weights_of(dataset) > 0
        for name, values in dataset.numbers.items():
            if len(seen := values[np.isfinite(values) & counted]):
                self.ranges_[name] = float(seen.min()), float(seen.max())
        return self

    def score_samples(self, X: Any) -> Floats:
        """Each row's log-probability, with gaps summed out.

        A state never seen in N records costs log(N + 2), and a number pays for lying beyond its column's `ranges_`.
        """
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
        for name, (low, high) in self.ranges_.items():
            logs -= _cost_beyond(dataset.numbers.get(name, np.zeros(1) + low), low, high)
        return with_errors(logs, errors)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> NDArray[Any]:
        """Rows of labels, with a column for each of `network_.variables`."""
        check_is_fitted(self)
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        return self.network_.sample(n_samples, seed=seed, threads=self._threads()).to_numpy()


def _cost_beyond(values: Floats, low: float, high: float) -> Floats:
    """The tail of Student's t with five degrees of freedom, scaled to a quarter of the range. Gaps cost nothing."""
    beyond = np.nan_to_num(np.maximum(np.maximum(low - values, values - high), 0), posinf=1e300)
    scale = (high / 4 - low / 4) or 1.0
    return 6 * (np.log(np.hypot(beyond, scale)) - np.log(scale))
