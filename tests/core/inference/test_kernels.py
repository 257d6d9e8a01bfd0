import os
import subprocess
import sys

import numpy as np
import pytest

import natbn
from natbn.inference.compiled import Compiled
from natbn_core.inference.alignment import order_causes
from natbn_core.inference.annealing import anneal
from natbn_core.inference.branching import Branching
from natbn_core.inference.cutsets import sum_cases
from natbn_core.inference.findings import pass_cause
from natbn_core.inference.incomplete import Incomplete
from natbn_core.inference.junction import JunctionTree, predict_effects
from natbn_core.inference.observed import add_observed
from natbn_core.inference.packed import Packed
from natbn_core.inference.proposals import Proposal
from natbn_core.inference.sites import Sites
from natbn_core.inference.tallies import tally

NET = natbn.random_network(6, max_parents=3, seed=0)
COMPILED = Compiled(NET.model)
PACKED, CODES = COMPILED.packed, NET.sample(4, seed=0).codes
CHILD, GATES = next(iter(NET.model.gates.items()))


def tree(observed=(), effort=1):
    return JunctionTree(PACKED, range(6), observed, (), 1e6, effort)


def annealed(moves):
    sites, codes = Sites(PACKED, COMPILED.logs, range(6), ()), np.zeros((64, 6), np.int8, order="F")
    sums = np.zeros(COMPILED.first_state[-1])
    return anneal(sites, codes, np.ones(1), np.array(moves, np.int32), 0, codes, np.zeros(64), sums)


def packed_with(**changes):
    families = [NET.model.gates.get(child, values) for child, values in enumerate(PACKED.values)]
    families[CHILD] = GATES._replace(**changes)
    return Packed(COMPILED.sizes, NET.model.parents, families, NET.model.order)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Packed([2], [[0]], [np.eye(2)], [0]),
        lambda: Packed([2], [[]], [np.ones(3)], [0]),
        lambda: packed_with(inputs=GATES.inputs + 5),
        lambda: packed_with(inactive=GATES.inactive + 3),
        lambda: packed_with(rows=GATES.rows[1:]),
        lambda: tree([6]),
        lambda: tree(effort=0).propagate({}, None, None),
        lambda: tree([0]).propagate({}, None, None),
        lambda: tree().propagate({0: 3}, None, None),
        lambda: tree().propagate({}, {0: np.ones(4)}, None),
        lambda: tree().propagate({}, None, np.ones(3)),
        lambda: COMPILED.sampler.fill(CODES.copy("F"), 0, 5, 0, False),
        lambda: add_observed(PACKED, COMPILED.logs, np.zeros(1, np.int32), CODES + 3, 0, 4, np.zeros(4)),
        lambda: JunctionTree(PACKED, (), [CHILD], (), 1e6, 1, effects=[(CHILD, 1)]).propagate({CHILD: 0}, None, None),
        lambda: JunctionTree(PACKED, (), (), (), 1e6, 1, effects=[(CHILD, 1)]),
        lambda: predict_effects(PACKED, [NET.model.order[0]], np.zeros(COMPILED.first_state[-1])),
        lambda: Proposal(tree(), {}, None, 0, 1).draw(CODES.copy("F"), np.zeros(4), 0),
        lambda: sum_cases(
            tree([0]), {0: 0}, None, np.zeros(1, np.int32), np.full((1, 1), 7, np.int32), np.zeros(1), None
        ),
        lambda: Sites(PACKED, COMPILED.logs, [0, 6], ()),
        lambda: Sites(PACKED, COMPILED.logs, [0], [1], {1: 9}),
        lambda: annealed([2, 0, 0, 1]),
        lambda: annealed([1, 0, 0, 9]),
        lambda: tally(PACKED, CODES, np.ones(4), np.zeros(1, np.int32), np.zeros((1, COMPILED.sizes[0]))),
        lambda: Branching(PACKED, np.full(6, 9, np.int32), frozenset(), {}, 0, max),
        lambda: pass_cause(np.ones(4), np.array([2], np.int32), np.ones(2), np.ones((2, 1, 2)), np.ones(4), np.ones(4)),
        lambda: order_causes([[0, 6]], 6),
        lambda: Incomplete(PACKED, CODES, 0, 4, np.zeros(3), 1e6),
        lambda: Incomplete(PACKED, CODES, 0, 4, np.zeros(4), 1e6).predict(0, np.zeros((4, 9))),
        lambda: Incomplete(PACKED, CODES, 0, 4, np.zeros(4), 1e6).choose(CODES, True),
    ],
)
def test_kernels_check_their_arguments(call):
    with pytest.raises(ValueError, match=r"\w"):
        call()


def test_more_search_never_gives_a_larger_tree_and_all_trees_agree():
    compiled = Compiled(natbn.random_network(80, max_parents=5, extra_arcs=0.6, seed=3).model)
    trees = [JunctionTree(compiled.packed, range(80), (), (), 1e7, effort) for effort in (1e-9, 1, 30)]
    assert trees[0].cells >= trees[1].cells >= trees[2].cells < trees[0].cells
    answers = np.empty((3, compiled.first_state[-1]))
    for each, out in zip(trees, answers, strict=True):
        each.propagate({0: 1, 40: 0}, None, out)
    np.testing.assert_allclose(answers[1:], answers[:2], atol=1e-12)


def test_every_instruction_set_gives_the_same_samples_and_posteriors():
    net = natbn.random_network(60, extra_arcs=0.3, seed=0)
    script = (
        "import natbn; net = natbn.random_network(60, extra_arcs=0.3, seed=0); "
        "print(*net.sample(999, seed=0).codes.sum(axis=0), *net.query({'v00': 1}).probabilities)"
    )
    expected = [*net.sample(999, seed=0).codes.sum(axis=0), *net.query({"v00": 1}).probabilities]
    for path in "portable", "avx2":
        output = subprocess.check_output([sys.executable, "-P", "-c", script], env=os.environ | {"NATBN_CPU": path})
        np.testing.assert_allclose(np.array(output.split(), float), expected, rtol=0, atol=1e-12)
