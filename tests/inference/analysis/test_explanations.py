"""The likeliest states of some variables, by each method, against enumeration."""

import numpy as np
import pytest

import natbn
from oracles import cause_joint, diagnosis, small_network, some_evidence, weighed


def check(net, found, joint, names, k):
    """`joint` has an axis for each name."""
    joint = joint / joint.sum()
    best = np.sort(joint[joint > 0])[::-1][:k]
    assert [chance for _, chance in found] == pytest.approx(best, abs=1e-12)
    assert len({tuple(states.values()) for states, _ in found}) == len(found)
    for states, chance in found:
        assert list(states) == names
        assert joint[tuple(net.states(name).index(states[name]) for name in names)] == pytest.approx(chance, abs=1e-12)
    assert found.exact


def case(seed):
    net, rng = small_network(seed), np.random.default_rng(seed)
    evidence, kept = some_evidence(net, rng, 3), rng.permutation(6)[: rng.integers(1, 7)].tolist()
    return net, evidence, [net.variables[at] for at in kept], np.einsum(weighed(net, evidence), range(6), kept)


@pytest.mark.parametrize("seed", range(60))
def test_a_tree_sums_the_others_out(seed):
    net, evidence, names, joint = case(seed)
    found = net.explanations(evidence, 7, variables=names)
    check(net, found, joint, names, 7)
    check(net, net.explanations(evidence, 9), weighed(net, evidence), net.variables, 9)
    assert net.most_probable(evidence, variables=names) == found[0][0]
    assert list(found.to_pandas()) == [*names, "probability"]
    assert "%" in repr(found).splitlines()[-1]


@pytest.mark.parametrize("seed", range(30))
def test_a_search_of_queries_proves_the_same(seed):
    net, evidence, names, joint = case(seed)
    check(net, natbn.Ensemble([net, net]).explanations(evidence, 4, variables=names), joint, names, 4)


@pytest.mark.parametrize("n_named", [16, 13])
@pytest.mark.parametrize("seed", range(4))
def test_diseases_are_ranked_where_no_tree_of_them_fits(seed, n_named):
    net = diagnosis(seed, 16, 9)
    evidence = {f"f{at}": net.states("f0")[at % 3 > 0] for at in range(6)}
    joint, names = cause_joint(net, evidence), [f"c{at}" for at in range(n_named)]
    found = net.explanations(evidence, 5, variables=names, memory_limit=2**16)
    check(net, found, joint.sum(axis=tuple(range(n_named, 16))), names, 5)


def test_estimated_explanations_say_so():
    net = diagnosis(1, 12, 8, rare=0.3).to_tabular()
    evidence, names = {f"f{at}": net.states("f0")[1] for at in range(5)}, ["c0", "c1"]
    found, joint = net.explanations(evidence, 2, variables=names, memory_limit=64), net.joint(names, evidence)
    assert not found.exact
    assert "estimated" in repr(found)
    for (states, chance), error in zip(found, found.standard_errors, strict=True):
        assert abs(chance - joint[tuple(net.states(name).index(states[name]) for name in names)]) <= 4 * error + 1e-9
    with pytest.raises(natbn.TooLarge):
        net.most_probable(evidence, variables=names, memory_limit=64, method="exact")


def test_evidence_of_several_states_narrows_the_answers():
    net = diagnosis(2, 3, 2, levels=3, sizes=(3,))
    joint = weighed(net, {}, {"c0": [0, 1, 1], "f0": [1, 0, 1]}).sum(axis=(2, 3, 4))
    evidence = {"c0": net.states("c0")[1:], "f0": net.states("f0")[::2]}
    for model in net, natbn.Ensemble([net]):
        check(net, model.explanations(evidence, 20, variables=["c0", "c1"]), joint, ["c0", "c1"], 20)


def test_mistakes_are_named():
    net = small_network(0)
    with pytest.raises(natbn.NatbnError, match="k is 0"):
        net.explanations(k=0)
    with pytest.raises(natbn.TooLarge, match="1,000"):
        net.explanations(k=10**6)
    with pytest.raises(natbn.NatbnError, match="variables is empty"):
        net.most_probable(variables=[])
