"""The weights of a pool's terms, from records that their members did not see (Breiman, "Stacked Regressions")."""

import numpy as np
from scipy.optimize import minimize

from natbn_core.arrays import Codes, Floats

_USUAL, _USUAL_PRECISION = 0.5, 2.0
"""The Gaussian prior of the mean weight of each kind of term."""
_PRECISION = 10.0
"""That of each weight about its mean. With one weight for all, the log loss is 5% higher, and on some tables 15%."""
_CHANCE_GAIN = 3.0
"""About the nats that noise gains. Weights shrink by its share of the gain, as in James and Stein's estimator."""


def stacked_weights(terms: Floats, priors: Floats, classes: Codes, weights: Floats) -> Floats:
    """The likeliest weights, none below 0, for `terms` (kind, feature, row, class) beside the classes' log `priors`."""
    shape, rows = terms.shape[:2], np.arange(len(classes))
    terms = np.ascontiguousarray(terms.swapaxes(2, 3)).reshape(-1, len(priors), len(classes))
    terms -= terms.mean(axis=1, keepdims=True)
    flat, of_own = terms.reshape(len(terms), -1), terms[:, classes, rows] @ weights
    # Steps are scaled by each weight's curvature where the classes are even, which takes a third as many.
    scales = (_PRECISION + np.einsum("fkr,fkr,r->f", terms, terms, weights) / (4 * len(priors))) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        own = scaled * scales
        logs = (own @ flat).reshape(len(priors), -1) + priors[:, None]
        chances = np.exp(logs - (top := logs.max(axis=0)))
        sums, means = chances.sum(axis=0), own.reshape(shape).mean(axis=1).repeat(shape[1])
        pull = _PRECISION * (own - means), _USUAL_PRECISION * (means - _USUAL) / shape[1]
        value = (
            (top + np.log(sums)) @ weights - of_own @ own + (pull[0] @ (own - means) + pull[1] @ (means - _USUAL)) / 2
        )
        return value - priors[classes] @ weights, scales * (
            flat @ (chances * (weights / sums)).ravel() - of_own + sum(pull)
        )

    bounds, options = [(0, None)] * len(scales), {"ftol": 1e-5, "maxiter": 100}
    found = minimize(loss, _USUAL / 2 / scales, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    gain = (np.logaddexp.reduce(priors) - priors[classes]) @ weights - found.fun
    return (found.x * scales).reshape(shape) * (1 - _CHANCE_GAIN / max(gain, _CHANCE_GAIN))
