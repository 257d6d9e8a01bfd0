"""The NAT evaluator, fitter and screen, against the gate equations and finite differences."""

import math

import numpy as np
import pytest

import natbn
from natbn.data.records import records_of
from natbn.families.nats import Aim
from natbn.model.gates import Gates, from_gates
from natbn.parallel import Workers
from natbn_core.nat.screening import cause_gains
from natbn_core.nat.search import TreeSearch
from natbn_core.nat.values import FamilyData, FittedNat
from oracles import naive_counts, naive_table, one_nat


def family_of(net, n, seed=0):
    records, causes = net.sample(n, seed=seed), range(len(net.variables) - 1)
    data = FamilyData.of_records(records_of(records, Workers(1)), causes, len(causes))
    return data, FittedNat.of_gates(*net.model.gates[len(causes)]), naive_counts(records, causes, len(causes))


def with_nat(net, nat):
    states = {name: net.states(name) for name in net.variables}
    return natbn.Network(states, {name: nat if name == "e" else net.family(name) for name in states})


def as_nat(net, fitted, **options):
    return from_gates(Gates(*fitted.gates(**options)), net.model.variables[:-1], net.model.variables[-1])


# 32 configurations fill a block, and 512 a panel.
@pytest.mark.parametrize("sizes", [[2], [31], [2] * 5, [3, 11], [2] * 9, [3, 3, 3, 19], [1, 4, 2]])
@pytest.mark.parametrize(("n_levels", "leak"), [(2, True), (3, False), (5, True)])
def test_the_likelihood_is_that_of_the_gate_equations(sizes, n_levels, leak):
    net = one_nat(len(sizes), sizes, n_levels, shuffle=True, leak=leak)
    data, fitted, counts = family_of(net, 20_000)
    expected = counts[counts > 0] @ np.log(naive_table(net, "e")[counts > 0])
    assert TreeSearch(data, Aim()).likelihood(fitted) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("prior", [1.0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_the_fit_is_the_mode_and_the_evidence_is_laplaces(seed, prior):
    n_levels = 2 + seed % 2
    net = one_nat(seed, [2, 3, 2], n_levels, shuffle=True)
    data, start, counts = family_of(net, 800)
    fitted = TreeSearch(data, Aim(prior, prior, tolerance=1e-13)).refitted(start)
    nat = as_nat(net, fitted, nearest_twin=False)
    rows = np.concatenate(list(nat.single_causals.values()))

    def model(logits):
        thetas = np.exp(np.column_stack([np.zeros(len(rows)), logits.reshape(len(rows), -1)]))
        thetas /= thetas.sum(axis=1, keepdims=True)
        single_causals = dict(zip(nat.single_causals, np.split(thetas, [1, 3, 4]), strict=True))
        return naive_table(with_nat(net, nat.with_single_causals(single_causals)), "e").ravel(), thetas.ravel()

    mode = np.log(rows[:, 1:] / rows[:, :1]).ravel()
    chances, thetas = model(mode)
    pairs = [(model(mode + step), model(mode - step)) for step in 1e-5 * np.eye(len(mode))]
    slopes, turns = (np.array([(up[at] - down[at]) / 2e-5 for up, down in pairs]) for at in (0, 1))
    np.testing.assert_allclose(slopes @ (counts.ravel() / chances) + prior * turns @ (1 / thetas), 0, atol=1e-4)
    totals = np.repeat(counts.sum(axis=-1).ravel(), n_levels)
    hessian = (slopes * totals / chances) @ slopes.T + n_levels * prior * (turns / thetas) @ turns.T
    expected = (
        counts.ravel() @ np.log(chances)
        + len(rows) * (math.lgamma(n_levels * prior) - n_levels * math.lgamma(prior))
        + prior * np.log(thetas).sum()
        + len(mode) / 2 * math.log(2 * math.pi)
        - np.linalg.slogdet(hessian)[1] / 2
    )
    assert fitted.evidence == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_the_twin_is_the_same_model_with_the_order_nearer_the_listed_one(seed):
    net = one_nat(seed, [2, 3, 2], 3, shuffle=True)
    twin = as_nat(net, FittedNat.of_gates(*net.model.gates[3]))
    np.testing.assert_allclose(naive_table(with_nat(net, twin), "e"), naive_table(net, "e"), atol=1e-12)
    assert twin.order in (None, (0, 2, 1), (1, 0, 2))


@pytest.mark.parametrize("seed", range(8))
def test_the_search_matches_trying_every_tree(seed):
    net = one_nat(seed, [2, 3, 2], 2 + seed % 2)
    data, _, _ = family_of(net, 3000)
    search = TreeSearch(data, Aim(learn_states=False))
    merits = []
    for tree in natbn.enumerate_nats([*net.parents("e"), natbn.LEAK]):
        start = with_nat(net, natbn.Nat(tree, net.family("e").single_causals)).model.gates[3]
        merits.append(search.refitted(FittedNat.of_gates(*start)).merit)
    assert search.best(0, 0, 0).merit > max(merits) - 1


@pytest.mark.parametrize("n_causes", [3, 10])
def test_screening_finds_the_missing_cause_at_about_its_gain(n_causes):
    names = [f"c{at}" for at in range(n_causes)]
    tree = natbn.dual(natbn.direct(natbn.dual(*names[1:-1], natbn.LEAK), names[-1]), names[0])
    rows = {leaf: [[0.85, 0.1, 0.05]] for leaf in (*names, natbn.LEAK)} | {names[-1]: [[0.5, 0.2, 0.3]]}
    net = one_nat(0, [2] * (n_causes + 30), 3)
    net = with_nat(net, natbn.Nat(tree, rows))
    records, child, aim = records_of(net.sample(8000, seed=1), Workers(1)), n_causes + 30, Aim(learn_states=False)
    lacking, whole = (
        TreeSearch(FamilyData.of_records(records, range(n), child), aim) for n in (n_causes - 1, n_causes)
    )
    base = lacking.best(0, 0, 0)
    gains = cause_gains(records, range(n_causes - 1), child, base, aim._asdict())
    gain = whole.best(0, 0, 0).likelihood - base.likelihood
    assert 0.6 * gain < gains[n_causes - 1] < 1.6 * gain
    assert gains[n_causes:child].max() < min(12, gain)


def test_a_nat_that_does_not_suit_the_data_is_refused():
    data, _, _ = family_of(one_nat(0, [2, 2], 2), 10)
    other = one_nat(0, [2, 3], 2).model.gates[2]
    with pytest.raises(ValueError, match="does not suit"):
        TreeSearch(data, Aim()).refitted(FittedNat.of_gates(*other))
    with pytest.raises(ValueError, match="do not form a NAT"):
        FittedNat.of_gates(*other._replace(inputs=other.inputs * 0))


def test_a_tree_holds_every_cause_even_if_its_fits_overflow():
    states, counts = family_of(one_nat(4, [3] * 4, 3), 2_000)[0].arrays()
    search = TreeSearch(FamilyData.of_arrays(states, counts * 1e40, [3] * 4), Aim())
    fitted = search.best(0, 0, 0)
    assert sorted(Gates(*fitted.gates()).inputs.flat) == list(range(8))
    assert not fitted.merit > -math.inf


@pytest.mark.parametrize(("size", "inactive", "n_levels"), [(4, 0, 2), (7, 6, 3), (12, 0, 4)])
def test_a_graded_cause_is_fitted_by_its_two_outer_rows(size, inactive, n_levels):
    net = one_nat(size, [size, 2], n_levels)
    rng, nat = np.random.default_rng(0), net.family("e")

    def graded(outer):
        rows = nat.single_causals | {"c0": np.linspace(*outer, size - 1)}
        return with_nat(net, natbn.Nat(nat.tree, rows, inactive={"c0": net.states("c0")[inactive]}))

    net = graded(rng.dirichlet(np.ones(n_levels), 2))
    data, start, counts = family_of(net, 3000)
    search = TreeSearch(data, Aim(grading=1, tolerance=1e-10))
    assert start.graded == [0]
    assert search.likelihood(start) == pytest.approx((counts * np.log(naive_table(net, "e"))).sum())
    nat = as_nat(net, search.refitted(start), nearest_twin=False)
    outer = nat.single_causals["c0"][[0, -1]]
    assert nat.single_causals["c0"] == pytest.approx(np.linspace(*outer, size - 1))

    def objective(rows):
        rows = rows / rows.sum(axis=1, keepdims=True)
        return (counts * np.log(naive_table(graded(rows), "e"))).sum() + np.log(rows).sum()

    assert all(objective(outer * np.exp(rng.normal(0, 0.01, outer.shape))) < objective(outer) for _ in range(10))
    assert TreeSearch(data, Aim()).refitted(start).graded == []
