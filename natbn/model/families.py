"""The two kinds of family, as users write them: a table and a NAT."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from natbn.errors import NatbnError, TooLarge, amount, listing
from natbn.model.labels import Label, plain_label
from natbn.model.tree import LEAK, Frozen, Gate, Leaf, Leak, Tree, leaves
from natbn_core.arrays import Floats

MAX_TABLE_CELLS = 2**26
MAX_TABLE_PARENTS = 63  # NumPy allows 64 axes.


def check_table_size(name: str, shape: Sequence[int], way_out: str = "a NAT needs no table") -> None:
    """Refuse a table past the size limit, before it is allocated."""
    cells = prod(shape)
    if cells > MAX_TABLE_CELLS or len(shape) - 1 > MAX_TABLE_PARENTS:
        raise TooLarge(
            f"the table of {name!r} given {len(shape) - 1} parents has {amount(cells)} cells, and the limit is "
            f"{MAX_TABLE_CELLS:,} cells and {MAX_TABLE_PARENTS} parents; {way_out}"
        )


def _frozen(values: ArrayLike, what: str) -> Floats:
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise NatbnError(f"{what} must be a rectangular array of numbers: {error}") from None
    array.setflags(write=False)
    return array.view()  # Unlike the owner of its memory, a view cannot be made writable again.


class Table(Frozen):
    """A conditional probability table: one axis a parent, in the order of `parents`, then the child."""

    __slots__ = ("parents", "probabilities")

    def __init__(self, parents: Iterable[str], probabilities: ArrayLike) -> None:
        if isinstance(parents, str | set | frozenset) or not isinstance(parents, Iterable):
            raise NatbnError(f"a table's parents are {parents!r}; give a list of names")
        self.parents = tuple(parents)
        self.probabilities = _frozen(probabilities, "a table's probabilities")

    @property
    def n_parameters(self) -> int:
        """The free parameters: one fewer than the child's states in each row."""
        return self.probabilities.size - self.probabilities.size // self.probabilities.shape[-1]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Table):
            return NotImplemented
        return self.parents == other.parents and np.array_equal(self.probabilities, other.probabilities)

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (self.parents, self.probabilities)

    def __repr__(self) -> str:
        return f"Table({list(self.parents)}, {np.array2string(self.probabilities, separator=', ', threshold=50)})"


class Nat(Frozen):
    """A non-impeding noisy-AND tree (Xiang, "Non-impeding Noisy-AND Tree Causal Models Over Multi-valued Variables").

    `single_causals` has, for each leaf, a row for each active state of the cause (one for the leak) and a
    column for each state of the effect, both in listed order. Its keys give the order of the parents.
    A cause's first state is inactive, and the effect's states rise as listed, unless `inactive` or
    `order` says otherwise.
    """

    __slots__ = ("_inactive", "_single_causals", "order", "parents", "tree")

    def __init__(
        self,
        tree: Tree,
        single_causals: Mapping[Leaf, ArrayLike],
        *,
        inactive: Mapping[str, Label] | None = None,
        order: Iterable[Label] | None = None,
    ) -> None:
        if not isinstance(tree, str | Leak | Gate):
            raise NatbnError(f"a NAT's tree is {tree!r}; build one with natbn.dual and natbn.direct")
        if not isinstance(single_causals, Mapping) or not isinstance(inactive, Mapping | None):
            raise NatbnError("a NAT's single_causals and inactive must be dicts by cause")
        if odd := set(leaves(tree)).symmetric_difference(single_causals):
            raise NatbnError(f"a NAT's tree and its single_causals differ in {listing(sorted(odd, key=str))}")
        if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable | None):
            raise NatbnError(f"a NAT's order is {order!r}; give a list of the effect's states, lowest first")
        self.tree = tree
        self.parents = tuple(leaf for leaf in single_causals if isinstance(leaf, str))
        self.order = None if order is None else tuple(map(plain_label, order))
        self._single_causals = {
            leaf: _frozen(rows, f"the single-causals of {leaf!r}") for leaf, rows in single_causals.items()
        }
        self._inactive = {cause: plain_label(state) for cause, state in (inactive or {}).items()}
        if strangers := [cause for cause in self._inactive if cause not in self.parents]:
            raise NatbnError(f"inactive names {listing(strangers)}, but the NAT's causes are {listing(self.parents)}")

    @property
    def single_causals(self) -> dict[Leaf, Floats]:
        """For each leaf, the effect's distribution when that leaf alone is active."""
        return dict(self._single_causals)

    @property
    def inactive(self) -> dict[str, Label]:
        """The inactive states that were named. That of any other cause is its first."""
        return dict(self._inactive)

    @property
    def has_leak(self) -> bool:
        """Whether the tree has a persistent leak."""
        return LEAK in self._single_causals

    @property
    def n_parameters(self) -> int:
        """The free parameters: one fewer than the effect's states in each single-causal row."""
        return sum(rows.size - len(rows) for rows in self._single_causals.values())

    def with_single_causals(self, single_causals: Mapping[Leaf, ArrayLike]) -> Nat:
        """The same tree, inactive states and order with other numbers."""
        return Nat(self.tree, single_causals, inactive=self._inactive, order=self.order)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Nat):
            return NotImplemented
        mine, theirs = ((nat.tree, nat.parents, nat._inactive, nat.order) for nat in (self, other))
        return mine == theirs and all(
            np.array_equal(rows, other._single_causals[leaf]) for leaf, rows in self._single_causals.items()
        )

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_nat, (self.tree, self._single_causals, self._inactive, self.order)

    def __repr__(self) -> str:
        options = {"inactive": self._inactive, "order": self.order and list(self.order)}
        rows = {leaf: rows.round(6).tolist() for leaf, rows in self._single_causals.items()}
        return f"Nat({self.tree!r}, {rows}{''.join(f', {key}={value}' for key, value in options.items() if value)})"


def _restore_nat(tree: Tree, rows: dict[Leaf, Floats], inactive: dict[str, Label], order: list[Label] | None) -> Nat:
    return Nat(tree, rows, inactive=inactive, order=order)


type Family = Table | Nat
