"""A model in the making: the checks that all readers share."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from math import prod

import numpy as np

from natbn.errors import FormatError, NatbnError, listing
from natbn.model.checks import checked_family
from natbn.model.families import MAX_TABLE_CELLS, MAX_TABLE_PARENTS, Family, Table, check_table_size
from natbn.model.graph import topological_order
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn_core.arrays import Floats
from natbn_core.io.scanner import sums_to_one

MAX_IMPLIED_CELLS = 2**22
"""How many more cells than bytes a file may have. Default rows let a tiny one declare any number."""


@contextmanager
def located(place: Callable[[], str]) -> Iterator[None]:
    """Begin the message of any bad value in the block with the place that the reader has reached."""
    try:
        yield
    except ValueError as error:
        raise FormatError(f"{place()}: {error}") from None


def line_at(text: bytes, offset: int) -> str:
    """The line that holds a byte, for a message."""
    breaks = max(text.count(b"\n", 0, offset), text.count(b"\r", 0, offset))
    return f"line {breaks + 1}"


class Draft:
    """The variables and families read so far from `text`. `place` words a family's position: by default, an offset."""

    def __init__(self, text: bytes, place: Callable[[int], str] | None = None) -> None:
        self._text, self._place = text, place or partial(line_at, text)
        self._positions: list[int] = []
        self.variables: dict[str, Variable] = {}
        self.families: dict[str, Family] = {}
        self._by_states: dict[tuple[Label, ...], Variable] = {}
        self._room = len(text) + MAX_IMPLIED_CELLS

    def add(self, variable: Variable) -> None:
        """Add a variable."""
        if self.variables.setdefault(variable.name, variable) is not variable:
            raise FormatError(f"the variable {variable.name!r} is declared twice; give each its own name")

    def declare(self, name: str, states: Iterable[str | int]) -> None:
        """Add a variable. Most repeat an earlier one's states, and sharing those saves a fifth of a load."""
        labels: tuple[Label, ...] = tuple(states)
        if (twin := self._by_states.get(labels)) is None:
            variable = self._by_states[labels] = Variable(name, labels)
        else:
            variable = twin.renamed(name)
        self.add(variable)

    def members(self, child: str, parents: Sequence[str]) -> list[Variable]:
        """The variables of a new family: the parents, then the child."""
        if child in self.families:
            raise FormatError(f"the probabilities of {child!r} are given twice; keep one set")
        names = (*parents, child)
        try:
            members = list(map(self.variables.__getitem__, names))
        except KeyError as error:
            raise FormatError(f"{error} is none of the declared variables, {listing(self.variables)}") from None
        if len(set(names)) < len(names):
            raise FormatError(f"the parents of {child!r} are {listing(parents)}; list each once, and not the child")
        return members

    def blank(self, members: Sequence[Variable]) -> Floats:
        """An unfilled table for a family."""
        return self.reserve(members[-1].name, [len(member.states) for member in members])

    def reserve(self, name: str, shape: list[int]) -> Floats:
        """An unfilled array for a variable's probabilities, unless it is more than the file could hold."""
        if len(shape) > MAX_TABLE_PARENTS + 1:
            raise FormatError(f"{name!r} has {len(shape) - 1:,} parents; a table may have {MAX_TABLE_PARENTS}")
        if (cells := prod(shape)) > MAX_TABLE_CELLS:
            check_table_size(name, shape, "give it fewer parents")
        self._room -= cells
        if self._room < 0:
            raise FormatError(
                f"the table of {name!r} has {cells:,} cells, far more than the file spells out; "
                f"a file's tables may have {MAX_IMPLIED_CELLS:,} more cells than it has bytes"
            )
        return np.empty(shape)

    def define(self, members: Sequence[Variable], family: Family, position: int) -> None:
        """Add a family, with rounded rows rescaled. A table must have the shape that `blank` gives."""
        if not (isinstance(family, Table) and sums_to_one(family.probabilities)):
            family = checked_family(family, members[:-1], members[-1])
        self.families[members[-1].name] = family
        self._positions.append(position)

    def model(self, info: dict[str, object] | None = None) -> Model:
        """The finished model."""
        if len(self.families) < len(self.variables):
            bare = (name for name in self.variables if name not in self.families)
            end = line_at(self._text, len(self._text.rstrip()))
            raise FormatError(f"{end}: the file ends with no probabilities for {listing(bare)}; is it cut short?")
        if not self.variables:
            raise FormatError("the file declares no variables; is it empty?")
        try:
            return Model(self.variables.values(), map(self.families.__getitem__, self.variables), info, trusted=True)
        except NatbnError:  # Only a cycle is left to find. Its place is the family that closes it.
            closing = bisect_left(range(len(self.families)), True, key=lambda last: self._cycle(last) is not None)
            raise FormatError(f"{self._place(self._positions[closing])}: {self._cycle(closing)}") from None

    def _cycle(self, last: int) -> NatbnError | None:
        """The error, if the families up to this one form a cycle."""
        nodes = {name: at for at, name in enumerate(islice(self.families, last + 1))}
        parents = [[nodes[parent] for parent in self.families[name].parents if parent in nodes] for name in nodes]
        try:
            topological_order(parents, list(nodes))
        except NatbnError as error:
            return error
        return None
