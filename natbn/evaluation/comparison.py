"""`compare`: how two graphs differ in what data could tell apart."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from natbn.errors import NatbnError, listing
from natbn.learning.search.constraints import Arcs, parents_of
from natbn.model.graph import Parents, topological_order
from natbn.network import Network

type Arc = tuple[str, str]


class Comparison(NamedTuple):
    """The equivalence class of a network against that of another. `int()` of it is the distance."""

    extra: list[Arc]
    """The network's arcs between variables that the other does not join."""
    missing: list[Arc]
    """The other's arcs between variables that the network does not join."""
    misdirected: list[Arc]
    """The network's arcs that the other's class directs the other way, or that just one class directs."""
    undecided: list[Arc]
    """The network's arcs that point the other way in an equivalent graph."""

    @property
    def shd(self) -> int:
        """The structural Hamming distance."""
        return len(self.extra) + len(self.missing) + len(self.misdirected)

    def __int__(self) -> int:
        return self.shd

    def __repr__(self) -> str:
        lines = [f"Structural Hamming distance {self.shd}"]
        for kind, arcs in self._asdict().items():
            if arcs:
                lines.append(f"  {len(arcs)} {kind}: {listing(f'{parent} -> {child}' for parent, child in arcs)}")
        return "\n".join(lines)


def compare(net: Network | Arcs, other: Network | Arcs) -> Comparison:
    """The differences between the equivalence classes of two networks, or lists of (parent, child) arcs.

    The distance is that of Tsamardinos, Brown and Aliferis, "The max-min hill-climbing Bayesian network structure
    learning algorithm".
    """
    graphs = [list(g) if isinstance(g, Iterable) and not isinstance(g, str) else g for g in (net, other)]
    known = [graph.variables for graph in graphs if isinstance(graph, Network)]
    if len(known) == 2 and (odd := set(known[0]) ^ set(known[1])):
        raise NatbnError(f"only one of the networks has {listing(sorted(odd))}; compare networks of the same variables")
    arcs = [arc for graph in graphs if isinstance(graph, list) for arc in graph if isinstance(arc, Iterable)]
    names = known[0] if known else sorted({name for arc in arcs for name in arc if isinstance(name, str)})
    mine, theirs = _class_of(graphs[0], names, "net"), _class_of(graphs[1], names, "other")
    joined = {arc for arc in mine if arc in theirs or arc[::-1] in theirs}
    alike = {arc for arc in joined if theirs.get(arc) is mine[arc] or theirs.get(arc[::-1]) is mine[arc] is False}
    return Comparison(
        extra=[arc for arc in mine if arc not in joined],
        missing=[arc for arc in theirs if arc not in mine and arc[::-1] not in mine],
        misdirected=[arc for arc in mine if arc in joined and arc not in alike],
        undecided=[arc for arc, directed in mine.items() if not directed],
    )


def _class_of(graph: Network | Arcs, names: Sequence[str], what: str) -> dict[Arc, bool]:
    parents = parents_of(graph, names, what)
    fixed = compelled(parents, topological_order(parents, names, f"the arcs of {what}"))
    return {(names[p], names[child]): p in fixed[child] for child, own in enumerate(parents) for p in own}


def compelled(parents: Parents, order: Sequence[int]) -> list[set[int]]:
    """By child, the parents that it has in every equivalent graph.

    After Chickering, "A Transformational Characterization of Equivalent Bayesian Network Structures".
    """
    ranks = {node: rank for rank, node in enumerate(order)}
    fixed: list[set[int]] = [set() for _ in parents]
    for child in order:
        if own := set(parents[child]):
            last = max(own, key=ranks.__getitem__)
            shielded = fixed[last] <= own <= {last, *parents[last]}
            fixed[child] = fixed[last] if shielded else own
    return fixed
