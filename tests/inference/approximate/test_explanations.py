from itertools import combinations

import numpy as np
import pytest

import natbn
from natbn.clock import Clock
from natbn.inference.analysis import explanations as analysis
from natbn.inference.approximate import explanations
from natbn.inference.approximate.task import Task
from natbn.inference.questions import read_question
from natbn.parallel import Workers
from oracles import diagnosis, small_network, some_evidence, weighed


@pytest.mark.parametrize("search", ["branching", "conditioning", "both"])
@pytest.mark.parametrize("seed", range(30))
def test_searches_match_enumeration(seed, search, monkeypatch):
    net = small_network(seed, *[(12, 8, 2), (8, 5, 4), (9, 3, 3)][seed % 3], nat_share=0.7)
    evidence = some_evidence(net, np.random.default_rng(seed)) | {"v0": net.states("v0")[:2]}
    joint, task = weighed(net, evidence), Task(net._compiled, read_question(net.model, evidence), 2**30)
    leaders = explanations.Leaders(1 if search == "conditioning" else 1 + seed % 4)
    if search == "branching":
        explanations._branch(task, leaders, np.inf, Clock())
    elif search == "conditioning":
        for bits in range(12, 50):  # The smallest trees that can be built.
            monkeypatch.setattr(explanations, "_TREE_CELLS", 2 ** (bits / 2))
            explanations._condition(task, leaders, np.inf, Workers(1), Clock())
            if leaders.found:
                break
    else:
        leaders = explanations.explain(task, 1e9, seed, Workers(1), Clock(), leaders.count)
    best = np.sort(joint, axis=None)[::-1][: leaders.count]
    assert leaders.exact
    assert [joint[tuple(own.states)] for own in leaders.found] == pytest.approx(best)
    assert [own.log_probability for own in leaders.found] == pytest.approx(np.log(best))


@pytest.mark.parametrize("levels", [2, 3])
def test_hundreds_of_rare_causes_are_searched_exactly(levels):
    net = diagnosis(levels, 400, 2, levels=levels, share=0.7, rare=0.02)
    best = net.most_probable({"f0": 1, "f1": levels - 1}, method="exact")
    cases = [(), *combinations(range(400), 1), *combinations(range(400), 2)]
    codes = np.zeros((len(cases), 402), np.int8)
    codes[:, 400:] = 1, levels - 1
    for row, present in zip(codes, cases, strict=True):
        row[list(present)] = 1
    logs = net.log_likelihood(natbn.Dataset.from_codes(net.model.variables, codes))
    assert best.exact
    assert list(best.values()) == codes[logs.argmax()].tolist()


def test_the_best_found_says_so(monkeypatch):
    monkeypatch.setattr(analysis, "_SEARCH_BUDGET", 1e6)
    net, evidence = diagnosis(0, 100, 40, share=0.3, rare=0.6), {f"f{at}": 1 for at in range(20)}
    best = net.most_probable(evidence)
    assert not best.exact
    assert "not proven" in repr(best)
    assert best == net.most_probable(evidence, threads=1)
    neighbours = np.array(list(best.values())) ^ np.eye(141, 140, dtype=int)
    logs = net.log_likelihood(np.delete(neighbours, range(100, 120), axis=0))
    assert logs.argmax() == len(logs) - 1
    with pytest.raises(natbn.TooLarge, match="most probable explanation needs"):
        net.most_probable(evidence, method="exact")


def test_no_explanation_of_the_impossible():
    net = diagnosis(0, 80, 1, share=1, leak=False)
    states = {name: [0, 1] for name in [*net.variables, "copy"]}
    net = natbn.Network(
        states, {name: net.family(name) for name in net.variables} | {"copy": natbn.Table(["f0"], [[1, 0], [1, 0]])}
    )
    with pytest.raises(natbn.ImpossibleEvidence):
        net.most_probable({"copy": 1})
