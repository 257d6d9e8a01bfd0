"""Derivatives against differences of enumerated posteriors."""

import numpy as np
import pytest

import natbn
from oracles import diagnosis, small_network, some_evidence, weighed


def posterior(net, target, state, evidence):
    return weighed(net, evidence | {target: state}).sum() / weighed(net, evidence).sum()


def with_value(net, name, leaf, place, value):
    """The rest of the row moves in proportion, or evenly where it is all 0."""
    family = net.family(name)
    rows = np.array(family.probabilities if leaf is None else family.single_causals[leaf])
    row = rows[place[:-1]]
    row[place[-1]] = 0
    row += not row.any()
    row[place[-1]] = 0
    row *= (1 - value) / row.sum()
    row[place[-1]] = value
    edited = (
        natbn.Table(family.parents, rows)
        if leaf is None
        else family.with_single_causals(family.single_causals | {leaf: rows})
    )
    return net.with_family(name, edited)


def check(net, evidence, rng, tries=25):
    target = next(name for name in net.variables if name not in evidence)
    state = net.states(target)[-1]
    found, now = net.sensitivity(target, state, evidence), posterior(net, target, state, evidence)
    assert found.posterior == pytest.approx(now, abs=1e-12)
    assert set(found) == set(net.variables)
    for name in map(str, rng.choice(net.variables, tries)):
        family = net.family(name)
        leaf = (
            None
            if isinstance(family, natbn.Table)
            else list(family.single_causals)[rng.integers(len(family.single_causals))]
        )
        values, slopes = (
            (family.probabilities, found[name]) if leaf is None else (family.single_causals[leaf], found[name][leaf])
        )
        assert slopes.shape == values.shape
        if values.size and values.shape[-1] > 1:
            place = tuple(rng.integers(values.shape))
            step = 1e-6 if values[place] < 0.5 else -1e-6
            near, far = (
                posterior(with_value(net, name, leaf, place, values[place] + k * step), target, state, evidence)
                for k in (1, 2)
            )
            assert slopes[place] == pytest.approx((4 * near - far - 3 * now) / (2 * step), abs=1e-6, rel=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_derivatives_match_differences(seed):
    net, rng = small_network(seed, size=5), np.random.default_rng(seed)
    check(net, some_evidence(net, rng, 3), rng)


@pytest.mark.parametrize("seed", range(25))
def test_parameters_of_0_and_1_have_derivatives_too(seed):
    net, rng = small_network(seed, size=5), np.random.default_rng(seed)

    def thinned(rows):
        rows = rows * ((rng.random(rows.shape) < 0.5) | (rows == rows.max(axis=-1, keepdims=True, initial=0)))
        return rows / rows.sum(axis=-1, keepdims=True)

    for name in net.variables:
        own = net.family(name)
        if isinstance(own, natbn.Table):
            net = net.with_family(name, natbn.Table(own.parents, thinned(own.probabilities)))
        else:
            net = net.with_family(
                name, own.with_single_causals({leaf: thinned(rows) for leaf, rows in own.single_causals.items()})
            )
    check(net, some_evidence(net, rng, 3), rng)


@pytest.mark.parametrize("gates", [(natbn.dual,), (natbn.dual, natbn.direct)])
def test_wide_nats_stay_compact(gates):
    net = diagnosis(0, 60, 6, levels=3, gates=gates)
    evidence = {f"f{at}": net.states("f0")[at % 3] for at in range(6)}
    state = net.states("c1")[1]
    found = net.sensitivity("c1", state, evidence)
    for name in "f0", "f1", "f5":
        for leaf, rows in list(net.family(name).single_causals.items())[::9]:
            low, high = (with_value(net, name, leaf, (0, 1), rows[0, 1] + step) for step in (-1e-6, 1e-6))
            slope = (high.query(evidence)["c1"][state] - low.query(evidence)["c1"][state]) / 2e-6
            assert found[name][leaf][0, 1] == pytest.approx(slope, abs=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_records_name_each_parameter_and_give_true_swings(seed):
    net, rng = small_network(seed, size=5), np.random.default_rng(seed)
    evidence = some_evidence(net, rng, 2)
    target = next(name for name in net.variables if name not in evidence)
    state = net.states(target)[0]
    found = net.sensitivity(target, state, evidence)
    swings = [abs(own["doubled"] - own["halved"]) for own in found.records()]
    assert swings == sorted(swings, reverse=True)
    for own in found.records(4):
        name, family = own["variable"], net.family(own["variable"])
        leaf, row = None, [net.states(parent).index(label) for parent, label in own["given"].items()]
        if own["kind"] != "table":
            [leaf] = own["given"] or [natbn.LEAK]
            off = net.states(leaf).index(family.inactive.get(leaf, net.states(leaf)[0])) if row else 0
            row = [row[0] - (row[0] > off)] if row else [0]
        value = 2 * own["value"] / (1 + own["value"])
        edited = with_value(net, name, leaf, (*row, net.states(name).index(own["state"])), value)
        assert own["doubled"] == pytest.approx(posterior(edited, target, state, evidence), abs=1e-12)
        assert f"{name} = {own['state']}" in repr(found)
    assert len(found.to_pandas()) == len(swings)


def test_refusals():
    net = diagnosis(0, 12, 8).to_tabular()
    evidence = {f"f{at}": net.states("f0")[1] for at in range(8)}
    with pytest.raises(natbn.TooLarge, match="never estimated"):
        net.sensitivity("c0", net.states("c0")[0], evidence, memory_limit=64)
    with pytest.raises(natbn.NatbnError, match="no state 'x'"):
        net.sensitivity("c0", "x")
    sure = net.with_family("f0", natbn.Table([], [1, 0]))
    with pytest.raises(natbn.ImpossibleEvidence):
        sure.sensitivity("c0", net.states("c0")[0], evidence)
