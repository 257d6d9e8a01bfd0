"""Reading a network's graph, and editing copies of it."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import natbn
from natbn import Network, Table
from natbn.model.expansion import rows_of
from oracles import naive_table, one_nat, small_network


@pytest.mark.parametrize("seed", range(15))
def test_independence_is_d_separation(seed):
    net, rng = small_network(seed, size=8, most_parents=2), np.random.default_rng(seed)
    graph = net.to_networkx()
    for a, b in combinations(net.variables, 2):
        given = [name for name in net.variables if name not in (a, b) and rng.random() < 0.3]
        assert net.independent(a, b, given) == nx.is_d_separator(graph, a, b, set(given))
    for name in net.variables:
        blanket = net.markov_blanket(name)
        assert set(blanket) == set(nx.moral_graph(graph)[name])
        assert net.independent(name, set(net.variables) - {name, *blanket}, blanket)


def test_with_family_leaves_the_original_and_checks_the_copy():
    net = Network({"a": [0, 1], "b": [0, 1]}, {"a": Table([], [0.5, 0.5]), "b": Table(["a"], [[1, 0], [0, 1]])})
    apart = net.with_family("b", Table([], [0.2, 0.801]))
    assert (net.arcs, apart.arcs, net.query()["b"][0]) == ([("a", "b")], [], 0.5)
    assert apart.table("b").sum() == pytest.approx(1)
    for name, family, words in (
        ("a", Table(["b"], [[1, 0], [0, 1]]), "cycle"),
        ("a", Table([], [0.5, 0.6]), "sums to"),
        ("a", [0.5, 0.5], "natbn.Table"),
        ("z", Table([], [1]), "no variable"),
    ):
        with pytest.raises(natbn.NatbnError, match=words):
            net.with_family(name, family)


def test_families_cannot_be_changed():
    net = one_nat(0, [2, 2], 2)
    table, nat = net.family("c0"), net.family("e")
    for value, name in (table, "probabilities"), (table, "parents"), (nat, "tree"), (nat.tree, "kind"):
        with pytest.raises(AttributeError, match="with_family"):
            setattr(value, name, None)
    for array in table.probabilities, nat.single_causals["c0"]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.setflags(write=True)


def test_cuts_make_binned_variables(tmp_path):
    families = {"age": Table([], [0.2, 0.5, 0.3]), "fever": Table(["age"], [[0.9, 0.1], [0.5, 0.5], [0.3, 0.7]])}
    net = Network({"age": ["child", "adult", "old"]}, families, cuts={"age": [18, 65], "fever": [38]})
    assert net.states("fever") == ["<38", ">=38"]
    assert net.query({"age": 65})["fever"][39.5] == net.query({"age": "old"})["fever"][">=38"] == pytest.approx(0.7)
    net.save(tmp_path / "net.json")
    assert natbn.load(tmp_path / "net.json") == net
    for states, cuts in ([1, 2, 3], [18, 65]), (["a", "b", "c"], [18]), (["a", "b", "c"], [65, 18]):
        with pytest.raises(natbn.NatbnError, match="'age'"):
            Network({"age": states, "fever": ["no", "yes"]}, families, cuts={"age": cuts})


@pytest.mark.parametrize("seed", range(10))
def test_rows_of_a_family_need_no_table(seed):
    net = small_network(seed)
    for child, name in enumerate(net.variables):
        table = naive_table(net, name)
        states = np.array(list(np.ndindex(table.shape[:-1])), np.int16)
        assert rows_of(net.model, child, states) == pytest.approx(table.reshape(len(states), -1), abs=1e-14)
