"""Information gain and the impact of findings, against enumeration."""

from itertools import product

import numpy as np
import pytest

import natbn
from oracles import diagnosis, small_network, some_evidence, weighed


def mutual_information(joint, one, other):
    pair = joint.sum(axis=tuple(set(range(joint.ndim)) - {one, other})) / joint.sum()
    apart = np.outer(pair.sum(axis=1), pair.sum(axis=0))
    return float((pair[pair > 0] * np.log(pair[pair > 0] / apart[pair > 0])).sum())


def case(seed):
    net, rng = small_network(seed), np.random.default_rng(seed)
    evidence = some_evidence(net, rng, 3)
    return net, evidence, next(name for name in net.variables if name not in evidence)


def marginal(net, joint, name):
    return joint.sum(axis=tuple(set(range(joint.ndim)) - {net.variables.index(name)})) / joint.sum()


@pytest.mark.parametrize("seed", range(40))
def test_gains_are_mutual_informations_in_falling_order(seed):
    net, evidence, target = case(seed)
    gains, joint, at = net.information_gain(target, evidence), weighed(net, evidence), net.variables.index
    expected = {
        name: mutual_information(joint, at(target), at(name))
        for name in net.variables
        if name not in (*evidence, target)
    }
    assert dict(gains) == pytest.approx(expected, abs=1e-12)
    assert list(gains.values()) == sorted(gains.values(), reverse=True)
    assert gains.exact


@pytest.mark.parametrize("seed", range(10))
def test_a_target_and_a_candidate_may_be_narrowed_to_some_states(seed):
    net = diagnosis(seed, 3, 3, levels=3, sizes=(3,), rare=0.5)
    evidence = {name: net.states(name)[1:] for name in ("c0", "f1")}
    joint = weighed(net, {}, {name: [0, 1, 1] for name in evidence})
    gains, at = net.information_gain("c0", evidence, candidates=["f1", "c2", "c0"]), net.variables.index
    assert dict(gains) == pytest.approx(
        {name: mutual_information(joint, 0, at(name)) for name in ("f1", "c2")}, abs=1e-12
    )


@pytest.mark.parametrize("gates", [(natbn.dual,), (natbn.direct,), (natbn.dual, natbn.direct)])
@pytest.mark.parametrize("levels", [2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_findings_that_a_pass_foresees_agree_with_tables(seed, levels, gates):
    net = diagnosis(seed, 14, 34, levels=levels, gates=gates, share=0.5)
    evidence = {f"f{at}": net.states("f0")[(at % (levels - 1)) + 1] for at in range(10)}
    expected = net.to_tabular().information_gain("c3", evidence)
    assert dict(net.information_gain("c3", evidence, memory_limit=2**21, tolerance=0)) == pytest.approx(
        dict(expected), abs=1e-11
    )


def test_costs_divide_the_gains():
    net, evidence, target = case(3)
    plain = net.information_gain(target, evidence)
    best = next(iter(plain))
    costly = net.information_gain(target, evidence, costs={best: 1e9})
    assert dict(costly) == pytest.approx({**plain, best: plain[best] / 1e9})
    assert next(iter(costly)) != best
    assert costly.to_pandas().set_index("variable")["cost"][best] == 1e9
    assert "nats/cost" in repr(costly)


def test_an_ensemble_ranks_by_its_mixture():
    first = small_network(1)
    name = first.variables[2]
    size = len(first.states(name))
    second = first.with_family(name, natbn.Table([], np.arange(1, size + 1) / sum(range(size + 1))))
    evidence = {name: first.states(name)[0]}
    joint, both = weighed(first, evidence) + weighed(second, evidence), natbn.Ensemble([first, second])
    target = first.variables[0]
    for other, gain in both.information_gain(target, evidence).items():
        assert gain == pytest.approx(mutual_information(joint, 0, first.variables.index(other)), abs=1e-12)
    before = marginal(first, weighed(first, {}) + weighed(second, {}), target)
    shifts = both.evidence_impact(target, evidence)[name]
    assert list(shifts.values()) == pytest.approx(marginal(first, joint, target) - before, abs=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_an_impact_is_the_posterior_less_that_without_the_finding(seed):
    net, evidence, target = case(seed)
    impact, whole = net.evidence_impact(target, evidence), marginal(net, weighed(net, evidence), target)
    assert set(impact) == set(evidence)
    for finding, shifts in impact.items():
        rest = {name: state for name, state in evidence.items() if name != finding}
        assert list(shifts) == net.states(target)
        assert list(shifts.values()) == pytest.approx(whole - marginal(net, weighed(net, rest), target), abs=1e-12)
    sizes = [sum(map(abs, own.values())) for own in impact.values()]
    assert sizes == pytest.approx(sorted(sizes, reverse=True))
    assert len(impact.to_pandas()) == len(evidence) * len(whole)
    assert len(repr(impact).splitlines()) == 2 + len(evidence)


@pytest.mark.parametrize("seed", range(3))
def test_estimates_say_so_and_their_errors_cover_the_truth(seed):
    net = diagnosis(seed, 12, 8, rare=0.4).to_tabular()
    evidence = {f"f{at}": net.states("f0")[at % 2] for at in range(4)}
    gains, truth = net.information_gain("c0", evidence, memory_limit=64), net.information_gain("c0", evidence)
    assert not gains.exact
    assert "estimated" in repr(gains)
    assert all(abs(gains[name] - truth[name]) <= 4 * gains.standard_errors[name] + 1e-9 for name in truth)
    impact, truth = net.evidence_impact("c0", evidence, memory_limit=64), net.evidence_impact("c0", evidence)
    assert not impact.exact
    assert "Estimated" in repr(impact)
    for name, state in product(truth, net.states("c0")):
        assert abs(impact[name][state] - truth[name][state]) <= 4 * impact.standard_errors[name][state] + 1e-9
    with pytest.raises(natbn.TooLarge):
        net.information_gain("c0", evidence, memory_limit=64, tolerance=0)


def test_mistakes_are_named():
    net = natbn.Network(
        {"a": [0, 1], "b": [0, 1], "c": [0, 1]},
        {"a": natbn.Table([], [1, 0]), "b": natbn.Table(["a"], [[1, 0], [0, 1]]), "c": natbn.Table([], [0.5, 0.5])},
    )
    assert dict(net.information_gain("a")) == {"b": 0, "c": 0}
    assert "none" in repr(net.information_gain("a", candidates=[]))
    with pytest.raises(natbn.ImpossibleEvidence, match="b=1"):
        net.information_gain("c", {"b": 1})
    with pytest.raises(natbn.NatbnError, match="stands in the evidence"):
        net.information_gain("a", {"a": 0})
    with pytest.raises(natbn.NatbnError, match="the cost of 'b' is 0"):
        net.information_gain("a", costs={"b": 0})
    with pytest.raises(natbn.NatbnError, match="no variable 'z'"):
        net.information_gain("a", costs={"z": 1})
    with pytest.raises(KeyError, match="not ranked"):
        net.information_gain("a")["a"]
