"""Answers that say when they are not exact."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from natbn.model.labels import Label
from natbn_core.arrays import Floats


class Estimates(np.ndarray[Any, Any]):
    """An array in which some numbers are estimates. Arithmetic and indexing give plain arrays."""

    exact = False
    standard_errors: Floats
    """Shaped as the array, and 0 where it is exact. For predicted states, those of the posteriors behind them."""

    def __new__(cls, values: NDArray[Any], standard_errors: Floats) -> Self:
        array = values.view(cls)
        array.standard_errors = standard_errors
        return array

    @property
    def estimated(self) -> NDArray[np.bool_]:
        """By row: whether it holds an estimate."""
        return np.atleast_1d(self.standard_errors.any(axis=tuple(range(1, self.standard_errors.ndim))))

    def __array_finalize__(self, source: Any) -> None:
        self.standard_errors = np.broadcast_to(np.nan, self.shape)  # Not known for a transpose or other view.

    def copy(self, order: Any = "C") -> Self:
        """A copy that keeps the errors."""
        return type(self)(np.array(self, order=order), self.standard_errors)

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, _: Any) -> Self:
        return type(self)(np.array(self), self.standard_errors.copy())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()] if return_scalar else np.asarray(array)

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimates, (np.asarray(self), self.standard_errors)

    def __repr__(self) -> str:
        error = self.standard_errors.max(initial=0)
        return f"{np.asarray(self)!r}  # Estimated" + f", with standard errors up to {error:.2g}" * bool(error > 0)


def with_errors(values: NDArray[Any], errors: Floats | None) -> NDArray[Any]:
    """The values, as `Estimates` if there are errors."""
    return values if errors is None else Estimates(values, errors)


def errors_of(values: NDArray[Any]) -> Floats | None:
    """The inverse of `with_errors`."""
    return values.standard_errors if isinstance(values, Estimates) else None


def likeliest(labels: NDArray[Any], posteriors: Floats) -> NDArray[Any]:
    """The label of each row's highest posterior."""
    return with_errors(labels[np.asarray(posteriors).argmax(axis=1)], errors_of(posteriors))


def likeliest_states(states: Sequence[Label], posteriors: Floats) -> NDArray[Any]:
    """As `likeliest`, in an array of numbers if the states are all of one such type."""
    numbers = {type(state) for state in states} in ({int}, {float}, {bool})
    return likeliest(np.array(states, None if numbers else object), posteriors)


class Weighed(NamedTuple):
    """An answer, with the log-likelihood of the evidence in each row that it is about."""

    logs: Floats
    values: Floats
    errors: tuple[Floats, Floats] | None = None
    """Of those two, unless both are exact."""

    @classmethod
    def of(cls, logs: Floats, values: Floats, log_errors: Floats | None, errors: Floats | None) -> Weighed:
        """With errors of which either may be absent."""
        if errors is None and (log_errors is None or not log_errors.any()):
            return cls(logs, values)
        log_errors = np.zeros(len(logs)) if log_errors is None else log_errors
        return cls(logs, values, (log_errors, np.zeros(values.shape) if errors is None else errors))

    def of_values(self, values: Floats, errors: Floats | None) -> Weighed:
        """The same weights for another answer."""
        return self.of(self.logs, values, self.errors and self.errors[0], errors)

    @property
    def estimated(self) -> NDArray[np.bool_]:
        """By row: whether its weight is an estimate."""
        return np.zeros(len(self.logs), bool) if self.errors is None else self.errors[0] > 0


class Explanation(dict[str, Label]):
    """A state for each variable."""

    exact: bool = True
    """Whether it is proven the likeliest. Otherwise it is the best that a search found."""

    def __repr__(self) -> str:
        return super().__repr__() + "  # The best found, not proven the likeliest" * (not self.exact)
