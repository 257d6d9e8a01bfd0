"""The regret of a multinomial: the logarithm of its NML normaliser C(k, n)."""

import math
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from natbn.errors import NatbnError, check_choice
from natbn.nml.checks import as_numbers, as_whole, require
from natbn_core.arrays import Floats
from natbn_core.nml import regret as kernel

MAX_RECORDS = 2**53


def _exact(k: Floats, n: Floats) -> Floats:
    out = np.empty(len(k))
    kernel.log_regrets(k, n, out)
    return out


def _szpankowski(k: Floats, n: Floats) -> Floats:
    """The expansion for a fixed k, to an error of order n^(−3/2)."""
    lgamma = np.vectorize(math.lgamma, otypes=[float])
    ratio = k * np.exp(lgamma(k / 2) - lgamma((k - 1) / 2)) / 3
    leading = (k - 1) / 2 * np.log(n / 2) + math.log(math.pi) / 2 - lgamma(k / 2)
    return leading + ratio * np.sqrt(2 / n) + ((3 + k * (k - 2) * (2 * k + 1)) / 36 - ratio**2) / n


def _large_k(k: Floats, n: Floats) -> Floats:
    """Szpankowski and Weinberger's approximation, for a k that grows with n."""
    a = k / n
    excess = 2 / a / (1 + np.sqrt(1 + 4 / a))  # Their c − 1, kept apart since a huge k would round it away.
    return n * (np.log(a) + (a + 2) * np.log1p(excess) - 1 / (1 + excess)) - np.log1p(excess + 2 / a) / 2


_METHODS = {"exact": _exact, "szpankowski": _szpankowski, "large-k": _large_k}


@overload
def log_regret(k: float, n: float, *, method: str = "exact") -> float: ...
@overload
def log_regret(k: ArrayLike, n: ArrayLike, *, method: str = "exact") -> Floats | float: ...
def log_regret(k: ArrayLike, n: ArrayLike, *, method: str = "exact") -> Floats | float:
    """log C(k, n) for `n` records of a variable with `k` states. Arrays broadcast.

    `method` is "exact", "szpankowski" (for n far above k) or "large-k". Between two whole
    numbers of records, as weights give, the exact value is interpolated linearly.
    """
    if method == "exact" and type(k) is int and type(n) is int and 1 <= k < 1e308 and 0 <= n <= MAX_RECORDS:
        return kernel.log_regret(k, n)
    check_choice("method", method, _METHODS)
    states, records = as_whole("k", k, 1), as_numbers("n", n)
    require("n", records, (records >= 0) & (records <= MAX_RECORDS), "a number from 0 to 2**53")
    try:
        states, records = np.broadcast_arrays(states, records)
    except ValueError:
        raise NatbnError(f"k has shape {states.shape} and n {records.shape}; give shapes that broadcast") from None
    out = np.zeros(states.shape)
    costly = (states > 1) & (records > 0)
    out[costly] = _METHODS[method](states[costly], records[costly])
    return out if out.ndim else float(out)


def log_regret_product(k: ArrayLike, n: ArrayLike, *, method: str = "exact") -> float:
    """The regret of independent multinomials, with `k[i]` states and `n` (or `n[i]`) records each."""
    return float(np.sum(log_regret(k, n, method=method)))
