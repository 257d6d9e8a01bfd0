import networkx as nx
import pytest

import natbn


@pytest.mark.parametrize("seed", range(5))
def test_the_shape_of_the_papers_sources(seed):
    net = natbn.random_network(80, max_parents=12, extra_arcs=0.05, seed=seed)
    assert len(net.arcs) == 79 + 4
    assert nx.is_connected(nx.Graph(net.arcs))
    assert sorted(len(net.parents(name)) for name in net.variables)[-2:] == [12, 12]
    assert {len(net.states(name)) for name in net.variables} == {2, 3}
    assert all(isinstance(net.family(name), natbn.Nat) == (len(net.parents(name)) > 1) for name in net.variables)
    assert net == natbn.random_network(80, seed=seed) != natbn.random_network(80, seed=seed + 1)


@pytest.mark.parametrize(("n", "most", "arcs"), [(1, 3, 0), (2, 3, 1), (5, 9, 10), (6, 1, 5)])
def test_extra_arcs_stop_when_there_is_no_room(n, most, arcs):
    assert len(natbn.random_network(n, max_parents=most, extra_arcs=10, seed=0).arcs) == arcs


@pytest.mark.parametrize("options", [{"max_parents": 0}, {"extra_arcs": -1}, {"extra_arcs": "5%"}, {"seed": 0.5}])
def test_bad_arguments_are_named(options):
    with pytest.raises(natbn.NatbnError, match=next(iter(options))):
        natbn.random_network(10, **options)
