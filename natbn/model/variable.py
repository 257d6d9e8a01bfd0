"""A variable: a name, its states and, if it stands for a number, the cuts between them."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import islice, pairwise
from math import isfinite, isnan

import numpy as np

from natbn.errors import NatbnError, TooLarge, listing
from natbn.model.histogram import ValueHistogram
from natbn.model.labels import Key, label_key, plain_label
from natbn_core.arrays import Floats

MAX_STATES = 2**15 - 1


class Variable:
    """A discrete variable. With `cuts`, state i stands for the numbers in [cuts[i − 1], cuts[i]).

    Its `histogram` says where in those bins they lie. That is fitted, as a family is, so equality leaves it out.
    """

    __slots__ = ("_positions", "cuts", "histogram", "name", "states")

    def __init__(self, name: str, states: Iterable[object], cuts: Iterable[float] | None = None) -> None:
        self.name = _checked_name(name)
        self.histogram: ValueHistogram | None = None
        if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
            raise NatbnError(f"the states of {name!r} are {states!r}; give a list of labels")
        self.states = tuple(map(plain_label, islice(states, MAX_STATES + 1)))
        self.cuts = None if cuts is None else tuple(map(float, cuts))
        if not self.states:
            raise NatbnError(f"{name!r} has no states; give at least one")
        if len(self.states) > MAX_STATES:
            raise TooLarge(f"{name!r} has more states than the limit of {MAX_STATES:,}")
        self._positions: dict[Key, int] = {}
        for position, state in enumerate(self.states):
            first = self._positions.setdefault(label_key(state), position)
            if first != position:
                raise NatbnError(f"{name!r} lists one state twice, as {self.states[first]!r} and {state!r}")
        if self.cuts is not None and not (
            len(self.cuts) == len(self.states) - 1
            and all(map(isfinite, self.cuts))
            and all(low < high for low, high in pairwise(self.cuts))
        ):
            raise NatbnError(
                f"the cuts of {name!r} are {listing(self.cuts)}; give {len(self.states) - 1} finite, rising numbers"
            )

    def renamed(self, name: str) -> Variable:
        """The same states and cuts under another name, shared and not checked again."""
        twin = Variable.__new__(Variable)
        twin.name, twin.states, twin.cuts = _checked_name(name), self.states, self.cuts
        twin._positions, twin.histogram = self._positions, self.histogram
        return twin

    def with_histogram(self, histogram: ValueHistogram | None) -> Variable:
        """The same variable with another histogram, or with none."""
        if histogram is not None and (self.cuts is None or not histogram.covers(self.cuts)):
            raise NatbnError(f"the histogram of {self.name!r} does not fit its cuts; it needs an edge at each")
        twin = self.renamed(self.name)
        twin.histogram = histogram
        return twin

    @property
    def is_numeric(self) -> bool:
        """Whether its states are bins, or numbers themselves."""
        return self.cuts is not None or all(type(state) in (int, float) for state in self.states)

    def values(self) -> Floats:
        """The number that each state is or, for a bin, the mean of those in it."""
        if self.cuts is None:
            keys = [label_key(state) for state in self.states]
            if any(isinstance(key, str) for key in keys):
                raise NatbnError(f"{self.name!r} has the states {listing(self.states)}, which are not all numbers")
            return np.array(keys, float)
        if self.histogram is None:
            raise NatbnError(
                f"{self.name!r} has bins, but no histogram of the numbers in them; "
                "natbn.fit(net, data) adds one from a table of numbers"
            )
        return self.histogram.means(self.cuts)

    def find(self, label: object) -> int | None:
        """The position of a state in any spelling, or of a number's bin. None if there is none."""
        if isinstance(label, np.generic):
            label = label.item()
        if not isinstance(label, str | int | float):
            return None
        key = label_key(label)
        if self.cuts is None or isinstance(key, str):
            return self._positions.get(key)
        return None if isnan(key) else bisect_right(self.cuts, key)

    def index(self, label: object) -> int:
        """As `find`, but an unknown label is an error."""
        position = self.find(label)
        if position is None:
            number = "" if self.cuts is None else "a number or "
            raise NatbnError(f"{self.name!r} has no state {label!r}; give {number}one of {listing(self.states)}")
        return position

    def __len__(self) -> int:
        return len(self.states)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Variable):
            return NotImplemented
        return (self.name, self._positions, self.cuts) == (other.name, other._positions, other.cuts)

    def __hash__(self) -> int:
        return hash((self.name, len(self.states)))

    def __repr__(self) -> str:
        cuts = "" if self.cuts is None else f", cuts={list(self.cuts)}"
        return f"Variable({self.name!r}, {list(self.states)}{cuts})"


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not name:
        raise NatbnError(f"{name!r} cannot name a variable; give a non-empty string")
    return str(name)
