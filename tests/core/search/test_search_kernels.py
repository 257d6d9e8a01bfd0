import math

import numpy as np
import pytest

import natbn
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import whole_tree
from natbn.learning.scoring import scorer
from natbn.learning.search.config import SearchConfig
from natbn.parallel import Workers
from natbn.scores.base import Settings
from natbn_core.nat.values import FittedNat
from natbn_core.search import operators
from natbn_core.search.cliques import Cliques
from natbn_core.search.rounds import Round
from natbn_core.search.rules import Rules
from natbn_core.search.scorer import FamilyScorer
from natbn_core.search.state import SearchState
from oracles import one_nat


def scorer_of(records, name="bdeu"):
    score, n = scorer(name, records, Settings(), Workers(1)), len(records.variables)
    rules = Rules([(1 << n) - 1 ^ 1 << child for child in range(n)], [0] * n, n, math.inf)
    return FamilyScorer(score, score.aim() if name == "bayes" else None, True, rules, vars(SearchConfig()))


def proposed(operator, state, families, seed=0):
    proposals = Round(operator, range(len(state)), state, families, seed, math.inf)
    proposals.run(None)
    return proposals.moves()


def adopted(families, parents):
    state = SearchState(parents, {})
    state.apply(proposed(operators.ADOPT, state, families))
    return state


# Sets of nodes are words of 64 bits.
@pytest.mark.parametrize("n", [5, 64, 65, 130])
def test_moves_keep_the_graph_acyclic_and_the_total_that_of_its_families(n):
    records = natbn.random_network(n, max_parents=3, extra_arcs=0.3, seed=n).sample(400, seed=0)
    families = scorer_of(records)
    state = adopted(families, [()] * n)
    for seed, operator in enumerate([operators.CHANGE_ARC, operators.REORDER, operators.PERTURB, operators.REFINE]):
        for move in proposed(operator, state, families, seed):
            before, earlier = state.total, state.copy()
            if state.apply([move])[0]:
                assert state.total > before - 1e-6
                assert earlier.total == before
        SearchState(state.parents, {})  # Which refuses a cycle.
        expected = sum(families.score.table(own, child).total for child, own in enumerate(state.parents))
        assert state.total == pytest.approx(expected, abs=1e-6)
    assert any(state.parents)


def test_a_move_gains_what_it_promised_and_can_be_undone():
    families = scorer_of(natbn.random_network(12, max_parents=4, seed=0).sample(1000, seed=0), "bayes")
    state = adopted(families, [()] * 12)
    start = state.copy()
    for move in proposed(operators.REORDER, state, families):
        assert state.apply([move])[0] == [move]
        assert state.total - start.total == pytest.approx(move.gain)
        assert state.apply([move]) == ([], [])
        state.restore(start)
    assert state.parents == [()] * 12


@pytest.mark.parametrize("seed", range(4))
def test_the_cliques_foresee_the_cells_that_tables_add(seed):
    records = natbn.random_network(70, max_parents=4, extra_arcs=0.5, seed=seed).sample(500, seed=0)
    net, families = natbn.learn(records, score="bdeu", search="hill-climb", max_parents=1), scorer_of(records)
    state, tree = adopted(families, net.model.parents), whole_tree(Compiled(net.model).packed, 70, 1e9, 0)
    cliques = Cliques(tree, 1e9)
    families.rules.charge(cliques, 0)
    assert state.apply(proposed(operators.REFINE, state, families))[0]
    neighbours, sizes, cells = [{node} for node in range(70)], families.score.sizes, 0
    for graph in net.model.parents, state.parents:
        for child, own in enumerate(graph):
            for member in (*own, child):
                neighbours[member] |= {*own, child}
    for node in cliques.order:
        cells += math.prod(sizes[other] for other in neighbours[node])
        for other in neighbours[node] - {node}:
            neighbours[other] = (neighbours[other] | neighbours[node]) - {node}
    assert 1e9 - cliques.spare == cells


@pytest.mark.parametrize("parents", [[(1,), (0,)], [(0,), ()], [(2,), ()], [(1, 1), ()]])
def test_a_state_refuses_what_is_no_acyclic_graph(parents):
    with pytest.raises(ValueError, match=r"cycle|parent"):
        SearchState(parents, {})


def test_parts_for_other_columns_are_refused():
    families = scorer_of(natbn.Dataset(np.eye(3, dtype=int)), "bayes")
    with pytest.raises(ValueError, match="same columns"):
        Round(operators.ADOPT, [0], SearchState([()] * 2, {}), families, 0, 0)
    with pytest.raises(ValueError, match="same columns"):
        Round(operators.ADOPT, [3], SearchState([()] * 3, {}), families, 0, 0)
    other = FittedNat.of_gates(*one_nat(0, [2, 3], 2).model.gates[2])
    with pytest.raises(ValueError, match="does not suit"):
        proposed(operators.ADOPT, SearchState([(), (), (0, 1)], {2: other}), families)
