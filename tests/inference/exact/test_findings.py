"""Exact inference that uses the evidence inside NATs."""

import numpy as np
import pytest

import natbn
from natbn.inference.exact import findings, plans
from natbn.inference.expectation import expected_counts
from natbn.parallel import Workers
from oracles import cause_joint, diagnosis, random_nat

BOTH = natbn.dual, natbn.direct


@pytest.fixture(autouse=True)
def pruned(monkeypatch):
    """Small networks would get trees that serve any evidence."""
    monkeypatch.setattr(plans.Planner, "_whole", None)
    monkeypatch.setattr(plans, "_shared_plan", lambda *_: None)


def causes_of(net):
    return [name for name in net.variables if not net.parents(name)]


def check(net, evidence, **options):
    joint, post = cause_joint(net, evidence), net.query(evidence, targets=causes_of(net), method="exact", **options)
    expected = np.concatenate([np.einsum(joint, range(joint.ndim), [axis]) for axis in range(joint.ndim)])
    np.testing.assert_allclose(post.probabilities, expected / joint.sum(), rtol=1e-9)
    assert post.log_evidence == pytest.approx(np.log(joint.sum()), rel=1e-11)


@pytest.mark.parametrize("seed", range(30))
def test_findings_of_any_level_and_gate_match_enumeration(seed, monkeypatch):
    monkeypatch.setattr(findings, "_LEAST_LINKS", 0 if seed % 2 else 10**9)
    levels, rng = 2 + seed % 3, np.random.default_rng(seed)
    net = diagnosis(
        seed, 9, 7, levels=levels, sizes=(2, 3), gates=BOTH, share=0.2 + 0.2 * (seed % 4), leak=seed % 5 > 0
    )
    for _ in range(3):
        check(net, {f"f{at}": int(rng.integers(levels)) for at in range(7)})


@pytest.mark.parametrize("seed", range(20))
def test_observed_trees_of_any_shape_match_enumeration(seed):
    rng, net = np.random.default_rng(seed), diagnosis(seed, 11, 0, rare=0.6)
    states = {name: net.states(name) for name in net.variables} | {f"f{at}": list(range(2 + at)) for at in range(4)}
    families = {name: net.family(name) for name in net.variables}
    families |= {f"f{at}": random_nat(rng, states, net.variables[at:], f"f{at}", seed % 2) for at in range(4)}
    check(natbn.Network(states, families), {f"f{at}": int(rng.integers(2 + at)) for at in range(4)})


def test_a_pass_takes_known_causes_likelihoods_and_other_children():
    base = diagnosis(0, 12, 8, levels=3)
    states = {name: base.states(name) for name in base.variables} | {"sign": [0, 1], "risk": [0, 1]}
    families = {name: base.family(name) for name in base.variables} | {"risk": natbn.Table([], [0.5, 0.5])}
    families |= {
        "sign": natbn.Table(["c3"], [[0.9, 0.1], [0.2, 0.8]]),
        "c4": natbn.Table(["risk"], np.eye(2) * 0.6 + 0.2),
    }
    net, evidence = natbn.Network(states, families), {f"f{at}": 1 + at % 2 for at in range(8)} | {"c0": 1, "c1": 0}
    assert "a pass over the causes" in repr(net.plan(evidence))
    question = {"evidence": evidence, "likelihoods": {"c2": [1, 5]}, "do": {"c5": 1}}
    np.testing.assert_allclose(net.query(**question).probabilities, net.to_tabular().query(**question).probabilities)


def test_masses_that_do_not_fit_are_computed_again():
    net, evidence = diagnosis(1, 150, 10, share=0.8, rare=0.02), {f"f{at}": 1 for at in range(10)}
    limit = net.plan(evidence).memory / 4
    assert net.plan(evidence, memory_limit=limit).memory <= limit
    tight = net.query(evidence, method="exact", memory_limit=limit)
    np.testing.assert_allclose(tight.probabilities, net.query(evidence).probabilities, rtol=1e-12)


@pytest.mark.parametrize(("gate", "levels", "level"), [(natbn.dual, 2, 0), (natbn.dual, 4, 0), (natbn.direct, 3, 2)])
def test_findings_that_factorise_cost_no_more_than_their_arcs(gate, levels, level):
    net = diagnosis(0, 200, 100, levels=levels, gates=(gate,), share=0.3)
    assert net.plan({f"f{at}": level for at in range(100)}).cells < 3 * len(net.arcs)


@pytest.mark.parametrize("nested", [False, True])
def test_the_cost_follows_the_findings_and_not_the_treewidth(nested):
    net = diagnosis(0, 300, 6, share=0.5)
    families = {name: net.family(name) for name in net.variables}
    for name in net.variables[300:] if nested else ():
        first, second, *rest = families[name].single_causals
        families[name] = natbn.Nat(natbn.dual(natbn.direct(first, second), *rest), families[name].single_causals)
    net = natbn.Network({name: net.states(name) for name in families}, families)
    assert net.plan({f"f{at}": 1 for at in range(6)}).cells < 100 * 2**6 * len(net.arcs)


def test_nothing_is_subtracted():
    """Inclusion and exclusion would give 0, or noise. Past the range of a double, a tree takes over."""
    for chance in 1e-12, 1e-100:
        causes = [f"c{at}" for at in range(10)]
        families = dict.fromkeys(causes, natbn.Table([], [0.5, 0.5]))
        nat = natbn.Nat(natbn.dual(*causes), dict.fromkeys(causes, ((1 - chance, chance),)))
        families |= {f"f{at}": nat for at in range(6)}
        post = natbn.Network(dict.fromkeys(families, (0, 1)), families).query({f"f{at}": 1 for at in range(6)})
        active = np.array([bin(case).count("1") for case in range(1024)], float)
        assert post.log_evidence == pytest.approx(np.log((active**6).mean()) + 6 * np.log(chance), rel=1e-10)


def test_impossible_findings_are_refused():
    net = diagnosis(0, 20, 8, leak=False)
    evidence = {f"f{at}": 1 for at in range(8)} | dict.fromkeys(net.parents("f0"), 0)
    with pytest.raises(natbn.ImpossibleEvidence):
        net.query(evidence)


def test_unobserved_findings_follow_from_independent_causes():
    net = diagnosis(0, 10, 40, levels=3, sizes=(2, 3), gates=(natbn.dual, natbn.direct, natbn.dual), leak=False)
    for evidence in {"f0": 0, "f2": 0, "c1": 1}, {"f0": 1}:
        assert len(net.plan(evidence).effects) == 38 or evidence["f0"]
        np.testing.assert_allclose(net.query(evidence).probabilities, net.to_tabular().query(evidence).probabilities)


def test_a_second_question_of_the_same_variables_gets_its_own_answer():
    net = diagnosis(2, 8, 3, levels=3, gates=BOTH)
    for states in np.ndindex(3, 3, 3):
        check(net, {f"f{at}": state for at, state in enumerate(states)})


def test_rows_use_their_evidence_too():
    net, rng = diagnosis(3, 14, 8, levels=3, gates=BOTH, share=0.9), np.random.default_rng(0)
    codes = np.column_stack([np.full((12, 14), -1), rng.choice(3, (12, 8), p=[0.6, 0.1, 0.3])])
    rows = natbn.Dataset.from_codes(net.model.variables, codes)
    joints = [cause_joint(net, {f"f{at}": state for at, state in enumerate(row[14:])}) for row in codes]
    np.testing.assert_allclose(net.log_likelihood(rows, tolerance=0), np.log([joint.sum() for joint in joints]))
    together = net.impute(rows, tolerance=0).codes[:, :14]
    assert [joint[tuple(row)] for joint, row in zip(joints, together, strict=True)] == pytest.approx(
        list(map(np.max, joints))
    )
    cases = np.array(list(np.ndindex(joints[0].shape)))
    complete = np.column_stack([np.tile(cases, (12, 1)), codes[:, 14:].repeat(len(cases), axis=0)])
    weights = np.concatenate([joint.ravel() / joint.sum() for joint in joints])
    found, expected = (
        expected_counts(net.model, records, Workers(1)).counts
        for records in (rows, natbn.Dataset.from_codes(net.model.variables, complete, weights))
    )
    np.testing.assert_allclose(np.concatenate(found, axis=None), np.concatenate(expected, axis=None), atol=1e-9)


def test_findings_that_bring_back_a_state_whose_prior_underflowed():
    """Signs put c0 = 0 at 1e-400. Each finding then all but rules out c0 = 1, which would have passed its level."""
    causes = [f"c{at}" for at in range(10)]
    rows = dict.fromkeys(causes, ((0.5, 0.4, 0.1),)) | {"c0": [[1e-100, 1e-100, 1]]}
    families = dict.fromkeys(causes, natbn.Table([], [0.5, 0.5]))
    families |= {f"s{at}": natbn.Table(["c0"], [[1, 1e-200], [0, 1]]) for at in range(2)}
    findings = {f"f{at}": natbn.Nat(natbn.dual(*causes), rows) for at in range(6)}
    net = natbn.Network(dict.fromkeys(families, (0, 1)) | dict.fromkeys(findings, (0, 1, 2)), families | findings)
    evidence = dict.fromkeys([*findings, "s0", "s1"], 1)
    post = net.query(evidence)
    assert post["c0"][0] == pytest.approx(1)
    assert post.log_evidence == pytest.approx(net.to_tabular().query(evidence).log_evidence)
