"""Each sampler alone, against enumeration."""

from functools import partial
from itertools import pairwise

import numpy as np
import pytest

import natbn
from natbn.clock import Clock
from natbn.inference.approximate.chains import Annealing, find_jumps, sites_of
from natbn.inference.approximate.conditioning import Conditioned, CutsetSearch
from natbn.inference.approximate.importance import TreeSampler, Weighting
from natbn.inference.approximate.tallies import Tally, Wanted
from natbn.inference.approximate.task import Task
from natbn.inference.questions import read_question
from natbn.parallel import Workers
from oracles import cause_joint, diagnosis, marginals, small_network, some_evidence, weighed

NO_JUMPS = np.zeros(0, np.int32)


def task_of(net, evidence, **options):
    return Task(net._compiled, read_question(net.model, evidence, **options), 2**30)


def smallest_tree(task, *arguments, **options):
    trees = (task.tree(2 ** (bits / 2), 1, *arguments, **options) for bits in range(8, 50))
    return next(tree for tree in trees if tree.built)


def jumping(task):
    """Chains with arbitrary jumps, which must leave the posterior as it is."""
    inner = task.inner.tolist()
    moves = [[2, a, 0, 1, b, 1, 0] for a, b in pairwise(inner)]
    return Annealing(task, sites_of(task), 0.5, np.array(moves, np.int32).ravel(), 0)


def conditioned(task):
    searches = (CutsetSearch(task, partial(task.tree, 2 ** (bits / 2), 1)) for bits in range(8, 50))
    search = next(search for search in searches if search.find_cutset(Clock()))
    assert search.search(1e-9, np.inf, Workers(1), Clock())
    return Conditioned(search, 1e-9, False, Workers(1), Clock())


SAMPLERS = {
    "weighting": Weighting,
    "whole tree": lambda task: TreeSampler(task, task.tree(1e6, 1)),
    "split tree": lambda task: TreeSampler(task, smallest_tree(task), 0.8, 5),
    "forward tree": lambda task: TreeSampler(task, smallest_tree(task, forward=True), 1, 5),
    "chains": lambda task: Annealing(task, sites_of(task), 0.5, NO_JUMPS, 0),
    "jumps": jumping,
    "conditioning": conditioned,
}


def estimate_by(sampler, task, islands=100):
    wanted = Wanted(task, range(len(task.compiled.sizes)))
    parts = [Tally.of(wanted, sampler.draw(islands // 2, key), islands // 2, ~key % 2**64) for key in (1, 2)]
    return parts[0].plus(parts[1]).estimate(wanted, sampler)


@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize("seed", range(12))
def test_estimates_lie_within_their_errors(kind, seed):
    net = small_network(seed, *[(10, 4, 3), (13, 9, 2), (5, 3, 10)][seed % 3], nat_share=0.6)
    evidence = some_evidence(net, np.random.default_rng(seed), 4)
    likelihoods = {name: np.arange(len(net.states(name))) + 0.5 for name in net.variables[: seed % 4]}
    joint, task = weighed(net, evidence, likelihoods), task_of(net, evidence, likelihoods=likelihoods)
    found = estimate_by(SAMPLERS[kind](task), task)
    assert (np.abs(found.probabilities - marginals(net, joint)) <= 4.5 * found.errors + 1e-12).all()
    assert abs(found.log_evidence + task.question.log_scale - np.log(joint.sum())) <= 4.5 * found.log_error + 1e-9
    assert found.errors.max() < 0.03


@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize("seed", range(4))
def test_findings_that_factorise_or_not(kind, seed):
    net = diagnosis(seed, 10, 6, levels=3, gates=(natbn.dual, natbn.direct), rare=0.5, leak=seed % 2)
    evidence = dict(zip(net.variables[10:], [0, 2, 1, 0, 0, 1], strict=True))
    joint, task = cause_joint(net, evidence), task_of(net, evidence | {"c0": 1})
    joint[0] = 0
    found = estimate_by(SAMPLERS[kind](task), task)
    expected = [joint.sum(axis=tuple(set(range(10)) - {axis}))[1] / joint.sum() for axis in range(10)]
    assert (np.abs(found.probabilities[1:20:2] - expected) <= 4.5 * found.errors[1:20:2] + 1e-12).all()
    assert abs(found.log_evidence - np.log(joint.sum())) <= 4.5 * found.log_error + 1e-9


@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_open_cases_are_bounded_from_above(seed, maximise):
    net = small_network(seed, 16, 5, 2, nat_share=0)
    evidence = {name: "s1" for name in net.variables if all(name not in own for own in map(net.parents, net.variables))}
    joint, task = weighed(net, evidence), task_of(net, evidence)
    truth = np.log(joint.max() if maximise else joint.sum())
    search = CutsetSearch(task, partial(task.tree, smallest_tree(task).memory / 5, 1), maximise=maximise)
    assert search.find_cutset(Clock())
    while not search.search(1e-9, 8 * search.spent + 8, Workers(1), Clock()):
        assert search.log_total <= truth + 1e-12
        assert not len(search.logs) or truth <= search.log_total + np.log1p(search.gap) + 1e-12
    assert search.log_total == pytest.approx(truth)


def rivals():
    """Either of two rare diseases explains five findings, and no single change leads from one to the other."""
    rows = {"a": [[0.1, 0.9]], "b": [[0.2, 0.8]], natbn.LEAK: [[1 - 1e-5, 1e-5]]}
    families = dict.fromkeys("ab", natbn.Table([], [1 - 1e-4, 1e-4]))
    families |= {f"f{at}": natbn.Nat(natbn.dual(*rows), rows) for at in range(5)}
    return natbn.Network(dict.fromkeys(families, (0, 1)), families), {f"f{at}": 1 for at in range(5)}


def test_jumps_cross_between_modes():
    net, evidence = rivals()
    task = task_of(net, evidence)
    plain = Annealing(task, sites_of(task), 0.5, NO_JUMPS, 0)
    firsts, lasts, _ = zip(*map(plain.ends, range(16)), strict=True)
    jumps = find_jumps(np.concatenate(firsts), np.concatenate(lasts))
    assert jumps.tolist() in ([2, 0, 0, 1, 1, 1, 0], [2, 1, 0, 1, 0, 1, 0])
    without, found = estimate_by(plain, task), estimate_by(Annealing(task, sites_of(task), 0.5, jumps, 0), task)
    assert found.errors.max() < without.errors.max() / 2
    np.testing.assert_allclose(found.probabilities, net.query(evidence).probabilities, atol=4 * found.errors.max())
