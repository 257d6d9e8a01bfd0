"""Random source networks, as in the experiment of Xiang and Sun."""

from itertools import pairwise
from numbers import Real

import numpy as np

from natbn.errors import NatbnError, TooLarge, check_whole
from natbn.model.families import Family, Nat, Table
from natbn.model.tree import Gate, Tree
from natbn.network import Network

MAX_ARCS = 1_000_000
_HUBS = 2


def random_network(
    n_variables: int, *, max_parents: int = 12, extra_arcs: float = 0.05, seed: int | None = None
) -> Network:
    """A connected network of binary and ternary variables, in which each family of several parents is a NAT.

    It is a polytree with the fraction `extra_arcs` more arcs, as far as there is room. Two families of the polytree
    have `max_parents` parents, and the others up to half as many. Trees are random and have no leak. Every
    distribution is uniform on the simplex. The variables' order says nothing about the arcs.
    """
    n, most = check_whole("n_variables", n_variables, 1), check_whole("max_parents", max_parents, 1)
    if isinstance(extra_arcs, bool) or not isinstance(extra_arcs, Real) or not 0 <= extra_arcs < np.inf:
        raise NatbnError(f"extra_arcs is {extra_arcs!r}; it must be a fraction of at least 0, such as 0.05")
    if n > MAX_ARCS or (n - 1) * (1 + extra_arcs) > MAX_ARCS:
        raise TooLarge(f"{n:,} variables with extra_arcs={extra_arcs} pass the limit of {MAX_ARCS:,} arcs")
    rng = np.random.default_rng(None if seed is None else check_whole("seed", seed))
    parents = _polytree(rng, n, most)
    _add_arcs(rng, parents, most, round(extra_arcs * (n - 1)))
    names = [f"v{number:0{len(str(n - 1))}}" for number in rng.permutation(n)]
    sizes = rng.integers(2, 4, n).tolist()
    families: dict[str, Family] = {}
    for child, own in enumerate(map(sorted, parents)):
        causes, flat = [names[parent] for parent in own], np.ones(sizes[child])
        if len(own) < 2:
            families[names[child]] = Table(causes, rng.dirichlet(flat, [sizes[parent] for parent in own]))
        else:
            tree = _tree(rng, [causes[at] for at in rng.permutation(len(own))], rng.random() < 0.5)
            families[names[child]] = Nat(tree, {names[at]: rng.dirichlet(flat, sizes[at] - 1) for at in own})
    return Network({name: range(size) for name, size in sorted(zip(names, sizes, strict=True))}, families)


def _polytree(rng: np.random.Generator, n: int, most: int) -> list[set[int]]:
    """Parents that precede their children. Each child joins so many separate trees, taking a parent from each."""
    degrees: list[int] = []
    left = n - 1
    while left:
        degrees.append(min(left, most if len(degrees) < _HUBS else int(rng.integers(max(1, min(most, n) // 2))) + 1))
        left -= degrees[-1]
    trees = [[root] for root in range(n - len(degrees))]
    parents: list[set[int]] = [set() for _ in trees]
    for degree in rng.permutation(degrees).tolist():
        joined, own = [len(parents)], set()
        for _ in range(degree):
            at = rng.integers(len(trees))
            trees[at], trees[-1] = trees[-1], trees[at]
            tree = trees.pop()
            own.add(tree[rng.integers(len(tree))])
            joined, tree = sorted((joined, tree), key=len, reverse=True)
            joined += tree
        trees.append(joined)
        parents.append(own)
    return parents


def _add_arcs(rng: np.random.Generator, parents: list[set[int]], most: int, count: int) -> None:
    with_room = [child for child, own in enumerate(parents) if len(own) < min(child, most)]
    while count and with_room:
        at = rng.integers(len(with_room))
        child = with_room[at]
        parent = int(rng.integers(child))
        count -= parent not in parents[child]
        parents[child].add(parent)
        if len(parents[child]) == min(child, most):
            with_room[at] = with_room[-1]
            with_room.pop()


def _tree(rng: np.random.Generator, causes: list[str], direct: bool) -> Tree:
    if len(causes) == 1:
        return causes[0]
    cuts = rng.choice(len(causes) - 1, rng.integers(1, min(len(causes), 4)), replace=False) + 1
    groups = (causes[start:stop] for start, stop in pairwise([0, *sorted(cuts), len(causes)]))
    return Gate("direct" if direct else "dual", (_tree(rng, group, not direct) for group in groups))
