"""The errors that bad input can raise. Each message names the culprit, the value seen and what would do."""

from collections.abc import Collection, Iterable
from itertools import islice
from math import isfinite
from numbers import Integral, Real


class NatbnError(ValueError):
    """A mistake in what natbn was given."""


class DataError(NatbnError):
    """A table, or a cell of one, that cannot be used."""


class FormatError(NatbnError):
    """A model file that cannot be read or written."""


class ImpossibleEvidence(NatbnError):
    """Evidence to which the network gives probability zero."""


class TooLarge(NatbnError):
    """A job past one of the stated limits, refused before anything is allocated."""


def listing(items: Iterable[object], most: int = 10) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(item) for item in islice(items, most + 1)]
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])


def amount(count: int) -> str:
    """A count for a message, short even if it is astronomical."""
    return f"{count:,}" if count < 10**30 else f"about 2^{count.bit_length() - 1}"


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse an option that is none of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise NatbnError(f"{name} is {value!r}; it must be one of {listing(choices)}")


def check_whole(name: str, value: object, least: int = 0) -> int:
    """`value` as an int, provided that it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise NatbnError(f"{name} is {value!r}; it must be a whole number of at least {least}")
    return int(value)


def check_positive(name: str, value: object) -> float:
    """`value` as a float, provided that it is finite and above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not (isfinite(value) and float(value) > 0):
        raise NatbnError(f"{name} is {value!r}; it must be a finite number above 0")
    return float(value)
