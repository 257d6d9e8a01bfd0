"""Turning what users pass into arrays of numbers."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike

from natbn.errors import DataError
from natbn_core.arrays import Floats


def as_numbers(name: str, values: ArrayLike) -> Floats:
    """`values` as floats, in which None and masked cells have become NaN."""
    try:
        if np.asarray(values).dtype.kind in "cmM":
            raise TypeError("complex numbers, dates and durations have no one value as a float")
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"{name} is {reprlib.repr(values)}; give real numbers ({error})") from None
    mask = getattr(values, "mask", None)
    return np.where(mask, np.nan, numbers) if isinstance(mask, np.ndarray) else numbers


def require(name: str, values: Floats, fine: ArrayLike, wanted: str) -> None:
    """Refuse the first of `values` that is not `fine`."""
    if not np.all(fine):
        place = np.unravel_index(np.argmin(fine), values.shape)
        where = f"[{', '.join(map(str, place))}]" if place else ""
        raise DataError(f"{name}{where} is {values[place]:.15g}; it must be {wanted}")


def as_whole(name: str, values: ArrayLike, least: int) -> Floats:
    """`values` as floats, provided that all are whole numbers of at least `least`."""
    numbers = as_numbers(name, values)
    fine = np.isfinite(numbers) & (numbers >= least) & (numbers == np.floor(numbers))
    require(name, numbers, fine, f"a whole number of at least {least}")
    return numbers
