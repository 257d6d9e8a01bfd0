"""The tree of a NAT: NIN-AND gates over causes and, at most once, a persistent leak."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from functools import cache
from itertools import combinations, product
from math import comb, exp, lgamma, log, pi, sqrt
from typing import Literal

from natbn.errors import NatbnError, TooLarge, check_choice, check_whole

MAX_DEPTH = 100
_MAX_COUNTED = 1_000


class Leak(Enum):
    """The type of `LEAK`, the leaf that is always active."""

    LEAK = "leak"

    def __repr__(self) -> str:
        return "LEAK"

    __str__ = __repr__


LEAK = Leak.LEAK

type Kind = Literal["dual", "direct"]
type Leaf = str | Leak


class Frozen:
    """A value whose attributes are set once, in its constructor."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        if hasattr(self, name):
            self.__delattr__(name)
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        kind = type(self).__name__
        raise AttributeError(f"a {kind} cannot be changed; make a new one, and give its family to net.with_family")


class Gate(Frozen):
    """A NIN-AND gate. An input of the gate's own kind is merged into it, and the order of inputs is immaterial."""

    __slots__ = ("depth", "inputs", "kind", "leaves")

    def __init__(self, kind: Kind, inputs: Iterable[Tree]) -> None:
        check_choice("a gate's kind", kind, ("dual", "direct"))
        merged: list[Tree] = []
        for branch in inputs:
            if not isinstance(branch, str | Leak | Gate):
                raise NatbnError(f"{branch!r} cannot be an input of a gate; give a cause's name, LEAK or a gate")
            merged += branch.inputs if isinstance(branch, Gate) and branch.kind == kind else [branch]
        if len(merged) < 2:
            raise NatbnError(f"a {kind} gate needs at least two inputs, and has {merged}")
        self.kind: Kind = kind
        self.inputs: tuple[Tree, ...] = tuple(merged)
        self.leaves: tuple[Leaf, ...] = tuple(leaf for branch in merged for leaf in leaves(branch))
        self.depth: int = 1 + max((branch.depth for branch in merged if isinstance(branch, Gate)), default=0)
        if self.depth > MAX_DEPTH:
            raise TooLarge(f"gates are nested {self.depth} deep; the limit is {MAX_DEPTH}")
        if len(set(self.leaves)) < len(self.leaves):
            twice = next(leaf for leaf in self.leaves if self.leaves.count(leaf) > 1)
            raise NatbnError(f"{twice!r} stands twice in one tree; a NAT takes each cause once")

    def _shape(self) -> tuple[str, frozenset[object]]:
        return self.kind, frozenset(branch._shape() if isinstance(branch, Gate) else branch for branch in self.inputs)

    def __eq__(self, other: object) -> bool:
        return self._shape() == other._shape() if isinstance(other, Gate) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._shape())

    def __reduce__(self) -> tuple[type[Gate], tuple[Kind, tuple[Tree, ...]]]:
        return Gate, (self.kind, self.inputs)

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(map(repr, self.inputs))})"


type Tree = Leaf | Gate


def dual(*inputs: Tree) -> Gate:
    """A gate whose inputs reinforce each other: the effect takes the highest level that an active one gives."""
    return Gate("dual", inputs)


def direct(*inputs: Tree) -> Gate:
    """A gate whose inputs undermine each other: the effect takes the lowest level that an active one gives."""
    return Gate("direct", inputs)


def leaves(tree: Tree) -> tuple[Leaf, ...]:
    """The leaves of a tree, left to right."""
    return tree.leaves if isinstance(tree, Gate) else (tree,)


def count_nats(n_leaves: int) -> int:
    """How many NATs there are over so many labelled leaves: 1, 2, 8, 52, 472, ..."""
    n = check_whole("n_leaves", n_leaves, 1)
    if n > _MAX_COUNTED:
        raise TooLarge(f"n_leaves is {n:,}; NATs are counted exactly up to {_MAX_COUNTED:,} leaves")
    # rooted[m] counts the trees of m leaves under a given kind of root. The first leaf's branch takes
    # `size` leaves, and the others form one more branch or several: twice rooted, unless one is left.
    rooted = [0, 1]
    for m in range(2, n + 1):
        ways = (comb(m - 1, size - 1) * rooted[size] * rooted[m - size] for size in range(1, m - 1))
        rooted.append(2 * sum(ways) + (m - 1) * rooted[m - 1])
    return rooted[n] * min(n, 2)


@cache
def log_count_nats(n_leaves: int) -> float:
    """The logarithm of `count_nats`. Past 100 leaves, the asymptotic form, which is within 0.001 there."""
    if n_leaves <= 100:
        return log(count_nats(n_leaves))
    radius = 2 * log(2) - 1
    leading = lgamma(n_leaves + 1) - n_leaves * log(radius) - 1.5 * log(n_leaves)
    return leading + log(sqrt(radius / pi) * exp(0.36 / n_leaves))


def enumerate_nats(causes: Sequence[Leaf]) -> Iterator[Tree]:
    """Every NAT over the given leaves, each once, lazily."""
    if len(causes) == 0:
        raise NatbnError("there are no causes; a NAT needs at least one")
    yield from _rooted(tuple(causes), "dual")
    if len(causes) > 1:
        yield from _rooted(tuple(causes), "direct")


def _rooted(causes: tuple[Leaf, ...], kind: Kind) -> Iterator[Tree]:
    if len(causes) == 1:
        yield causes[0]
        return
    below: Kind = "direct" if kind == "dual" else "dual"
    for blocks in _partitions(causes):
        if len(blocks) > 1:
            for inputs in product(*(_rooted(block, below) for block in blocks)):
                yield Gate(kind, inputs)


def _partitions(causes: tuple[Leaf, ...]) -> Iterator[list[tuple[Leaf, ...]]]:
    if not causes:
        yield []
        return
    first, *others = causes
    for size in range(len(causes)):
        for mates in combinations(others, size):
            for blocks in _partitions(tuple(cause for cause in others if cause not in mates)):
                yield [(first, *mates), *blocks]
