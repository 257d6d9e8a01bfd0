import math
from itertools import product

import numpy as np
import pytest

import natbn
from natbn import LEAK, Nat, Network, Table
from natbn.nml import log_regret
from oracles import dirichlet_term, naive_counts, naive_table, one_nat, small_network

HALF = [0.5, 0.5]
# Table 1 of Xiang and Sun.
EXAMPLE = {"a": [0, 1, 1, 1, 1, 1, 1, 1], "b": [0, 0, 0, 0, 1, 1, 0, 0], "c": [0, 0, 1, 0, 1, 1, 1, 0]}
EXAMPLE["d"] = [1, 1, 0, 0, 1, 0, 0, 0]


def example_network(tree):
    c = Nat(tree, {leaf: [HALF] for leaf in tree.leaves})
    families = {"a": Table([], HALF), "b": Table([], HALF), "c": c, "d": Table(["b"], [HALF, HALF])}
    return Network({name: [0, 1] for name in "abcd"}, families)


def test_every_figure_of_the_papers_example():
    score = natbn.score(example_network(natbn.direct("a", "b")), EXAMPLE, score="xiang-sun")
    families = [score.families[name] for name in "abcd"]
    assert [math.exp(own.likelihood) for own in families] == pytest.approx([1 / 72, 1 / 252, 3 / 3920, 1 / 630])
    assert [-own.local_prior / math.log(2) for own in families] == pytest.approx([1.5, 1.5, 4, 3])
    assert [math.exp(own.global_prior) for own in families] == pytest.approx([1, 1, 0.25, 0.5])
    assert math.exp(score.likelihood) == pytest.approx(6.69517e-11, rel=1e-5)
    assert (math.exp(score.local_prior), math.exp(score.global_prior)) == pytest.approx((2**-10, 0.125))
    assert score.total == pytest.approx(score.likelihood + score.local_prior + score.global_prior)


def test_the_papers_method_gives_the_papers_estimates():
    arcs = [("a", "c"), ("b", "c"), ("b", "d")]
    others = set(product("abcd", repeat=2)) - set(arcs)
    net = natbn.learn(EXAMPLE, score="xiang-sun", search="hill-climb", local="nat", required=arcs, forbidden=others)
    nat = net.family("c")
    assert not nat.has_leak
    assert (nat.single_causals["a"][0, 1], nat.single_causals["b"][0, 1]) == pytest.approx((3 / 7, 1 / 2))


def test_an_effect_with_no_active_cause_contradicts_a_nat_without_a_leak():
    records = EXAMPLE | {"c": [1, *EXAMPLE["c"][1:]]}
    assert natbn.score(example_network(natbn.dual("a", "b")), records, score="xiang-sun").total == -math.inf
    leaky = natbn.score(example_network(natbn.dual("a", "b", LEAK)), records, score="xiang-sun").families["c"]
    assert math.isfinite(leaky.likelihood)
    assert -leaky.local_prior / math.log(2) == pytest.approx(3 + 1.5 + 2 * 3)  # The tree, the leak, two causes twice.


def test_unseen_configurations():
    records = natbn.Dataset({"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "c": [0, 0, 1, 2]})
    net = natbn.fit([("a", "c"), ("b", "c")], records, local="table")
    np.testing.assert_allclose(net.table("c").sum(axis=-1), 1)
    assert net.table("c").min() > 0
    assert natbn.score(net, records, score="bdeu").families["c"].total == pytest.approx(-5.048376, abs=1e-6)
    assert natbn.score(net, records, score="k2").families["c"].total == pytest.approx(-4.276666, abs=1e-6)


@pytest.mark.parametrize("n", [40, 3000])
def test_each_table_score_is_its_formula(n):
    net = small_network(3, most_states=4, nat_share=0)
    records = net.sample(n, seed=0)
    scores = {name: natbn.score(net, records, score=name) for name in ("k2", "bic", "fnml", "qnml")}
    scores["bdeu"] = natbn.score(net, records, score="bdeu", ess=5)
    scores["bayes"] = natbn.score(net, records, prior=0.5, arc_prior=0.2)
    for child, parents in enumerate(net.model.parents):
        counts = naive_counts(records, parents, child)
        states, rows = counts.shape[-1], counts.size // counts.shape[-1]
        likelihood = dirichlet_term(records, parents, child, 0)
        expected = {
            "bdeu": dirichlet_term(records, parents, child, 5 / counts.size),
            "k2": dirichlet_term(records, parents, child, 1),
            "bayes": dirichlet_term(records, parents, child, 0.5) + len(parents) * math.log(0.2),
            "bic": likelihood - rows * (states - 1) / 2 * math.log(n),
            "fnml": likelihood - np.sum(log_regret(states, counts.sum(axis=-1).astype(int))),
            "qnml": likelihood - log_regret(rows * states, n) + log_regret(rows, n),
        }
        found = {name: score.families[net.variables[child]].total for name, score in scores.items()}
        assert found == pytest.approx(expected, abs=1e-8)


def test_laplaces_approximation_is_near_the_integral():
    net = one_nat(2, [2, 2], 2)
    records = net.sample(400, seed=0)
    counts, grid = naive_counts(records, [0, 1], 2), (np.arange(14) + 0.5) / 14
    states = {name: [0, 1] for name in net.variables}
    logs = []
    for tails in product(grid, repeat=3):
        rows = {leaf: [[1 - tail, tail]] for leaf, tail in zip(("c0", "c1", LEAK), tails, strict=True)}
        families = {"c0": net.family("c0"), "c1": net.family("c1"), "e": net.family("e").with_single_causals(rows)}
        logs.append((counts * np.log(naive_table(Network(states, families), "e"))).sum())
    integral = np.logaddexp.reduce(logs) - math.log(len(logs))
    assert natbn.score(net, records, prior=1).families["e"].likelihood == pytest.approx(integral, abs=0.5)


@pytest.mark.parametrize("score", ["fnml", "qnml"])
def test_nml_scores_predict_sequentially(score):
    net = natbn.learn({"a": ["x", "x", "x", "y"]}, score=score)
    weights = np.array([4 * (4 / 3) ** 3, 2 * 2])
    np.testing.assert_allclose(net.table("a"), weights / weights.sum())


def test_a_score_needs_complete_records_and_a_network():
    with pytest.raises(natbn.DataError, match="'a' has missing"):
        natbn.score(example_network(natbn.dual("a", "b")), EXAMPLE | {"a": [None, *EXAMPLE["a"][1:]]})
    with pytest.raises(natbn.NatbnError, match="give a Network"):
        natbn.score("model.json", EXAMPLE)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"ess": 5}, "ess"),
        ({"score": "k2", "ess": 5}, "ess"),
        *(({"score": score, "prior": 2}, "prior") for score in ("bic", "bdeu", "fnml", "qnml")),
    ],
)
def test_an_option_that_the_score_does_not_use_is_refused(options, name):
    net = small_network(0)
    with pytest.raises(natbn.NatbnError, match=f"{name} is .*, but"):
        natbn.score(net, net.sample(20, seed=0), **options)
