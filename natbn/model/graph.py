"""Directed graphs, as a list of parents for each node."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from natbn.errors import NatbnError

type Parents = Sequence[Sequence[int]]


def children_of(parents: Parents) -> list[list[int]]:
    """The children of each node, rising."""
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    return children


def ancestral_set(parents: Parents, order: Sequence[int], nodes: Iterable[int], cut: Container[int] = ()) -> set[int]:
    """The nodes and their ancestors, without the arcs into those that are `cut`. The order is topological."""
    found = set(nodes)
    for child in reversed(order):
        if child in found and child not in cut:
            found.update(parents[child])
    return found


def pair_shares(graphs: Sequence[Parents]) -> dict[tuple[int, int], float]:
    """The share of the graphs that join two nodes, under both orders of each pair that any joins, the largest first."""
    arcs = ((parent, child) for graph in graphs for child, own in enumerate(graph) for parent in own)
    counts = Counter((min(arc), max(arc)) for arc in arcs)
    return {arc: count / len(graphs) for pair, count in counts.most_common() for arc in (pair, pair[::-1])}


def topological_order(parents: Parents, names: Sequence[str], what: str = "the arcs") -> list[int]:
    """The nodes, each after its parents. A cycle is an error that spells it out."""
    children = children_of(parents)
    waiting = [len(own) for own in parents]
    order = [node for node, count in enumerate(waiting) if not count]
    for node in order:
        for child in children[node]:
            waiting[child] -= 1
            if not waiting[child]:
                order.append(child)
    if len(order) < len(parents):
        cycle = [repr(names[node]) for node in _a_cycle(parents, waiting)]
        shown = cycle if len(cycle) <= 12 else [*cycle[:10], "...", cycle[-1]]
        raise NatbnError(f"{what} form a cycle, {' -> '.join(shown)}; remove one of them")
    return order


def _a_cycle(parents: Parents, waiting: list[int]) -> list[int]:
    """Every node still waiting has a waiting parent, so a walk up from one must meet itself."""
    node = next(node for node, count in enumerate(waiting) if count)
    steps: dict[int, int] = {}
    while node not in steps:
        steps[node] = len(steps)
        node = next(parent for parent in parents[node] if waiting[parent])
    return [node, *reversed(list(steps)[steps[node] :])]


def markov_blanket(parents: Parents, node: int) -> list[int]:
    """A node's parents, its children and their other parents, rising."""
    families = ({child, *own} for child, own in enumerate(parents) if child == node or node in own)
    return sorted(set().union(*families) - {node})


def d_connected(parents: Parents, sources: Iterable[int], given: Container[int]) -> set[int]:
    """The nodes that an active trail joins to a source (Shachter, "Bayes-Ball: The Rational Pastime")."""
    children = children_of(parents)
    visits = [(node, True) for node in sources]  # And whether the ball comes from a child.
    seen = set(visits)
    for node, rising in visits:
        onward = [(parent, True) for parent in parents[node]] if rising != (node in given) else []
        onward += [(child, False) for child in children[node]] if node not in given else []
        visits += [visit for visit in onward if visit not in seen]
        seen.update(onward)
    return {node for node, _ in seen if node not in given}
