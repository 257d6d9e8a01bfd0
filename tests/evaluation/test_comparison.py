from itertools import combinations, permutations

import numpy as np
import pytest

import natbn
from oracles import small_network


def colliders(arcs):
    joined = set(map(frozenset, arcs))
    return {(a, c, b) for a, c in arcs for b, d in arcs if c == d and a < b and {a, b} not in joined}


def naive_class(arcs):
    """Every arc of every equivalent graph."""
    orders = permutations("abcde")
    graphs = ({tuple(sorted(arc, key=order.index)) for arc in arcs} for order in orders)
    return set().union(*(graph for graph in graphs if colliders(graph) == colliders(arcs)))


def random_arcs(rng):
    return [arc for arc in combinations(rng.permutation(list("abcde")).tolist(), 2) if rng.random() < 0.55]


@pytest.mark.parametrize("seed", range(60))
def test_against_enumeration(seed):
    rng = np.random.default_rng(seed)
    one, other = random_arcs(rng), random_arcs(rng)
    result, mine = natbn.compare(one, other), naive_class(one)
    assert int(result) == result.shd == len(set(map(frozenset, mine ^ naive_class(other))))
    assert set(result.undecided) == {arc for arc in one if arc[::-1] in mine}
    assert natbn.compare(other, one).shd == result.shd


def test_the_kinds_of_difference():
    result = natbn.compare([("a", "b"), ("b", "c"), ("c", "d")], [("a", "b"), ("c", "b"), ("d", "e")])
    assert result[:3] == ([("c", "d")], [("d", "e")], [("a", "b"), ("b", "c")])
    assert "distance 4" in repr(result)


def test_networks_and_mistakes():
    net = small_network(0)
    assert natbn.compare(net, net).shd == natbn.compare(net, iter(net.arcs)).shd == 0
    assert natbn.compare(net, []).extra == net.arcs
    for other, message in (small_network(0, size=7), "'v6'"), ([("v0", "z")], "'z'"), ("net.json", "pairs"):
        with pytest.raises(natbn.NatbnError, match=message):
            natbn.compare(net, other)
    with pytest.raises(natbn.NatbnError, match="cycle"):
        natbn.compare([("a", "b"), ("b", "a")], [])
