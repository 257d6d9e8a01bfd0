"""With no options, `learn` finds what is there and nothing else."""

import numpy as np
import pytest

import natbn
from natbn import LEAK, Nat, Network, Table


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def mean_of(marginal):
    return sum(state * probability for state, probability in marginal.items())


@pytest.mark.parametrize(("rows", "states"), [(40, 2), (100, 4), (200, 8), (600, 15)])
@pytest.mark.parametrize("skewed", [False, True])
def test_noise_gets_hardly_an_arc(rng, rows, states, skewed):
    margins = [rng.dirichlet(np.ones(states)) if skewed else None for _ in range(20)]
    assert len(natbn.learn(np.column_stack([rng.choice(states, rows, p=own) for own in margins])).arcs) <= 1


def test_cuts_are_not_fitted_to_chance(rng):
    assert len(natbn.learn(rng.lognormal(size=(250, 25))).arcs) <= 1


def test_a_lookup_of_many_states_is_sharp(rng):
    towns = rng.integers(0, 500, 6000)
    net = natbn.learn({"town": [f"t{town}" for town in towns], "county": [f"c{town // 5}" for town in towns]})
    assert net.query({"town": "t42"})["county"]["c8"] > 0.99


def test_few_records_show_a_slope_over_many_levels(rng):
    first = rng.binomial(19, 0.5, 250)
    second = rng.binomial(first, 0.7) + rng.binomial(19 - first, 0.3)
    net = natbn.learn({"first": first, "second": second})
    means = [mean_of(net.query({"first": mark})["second"]) for mark in range(7, 13)]
    assert means == pytest.approx([5.7 + 0.4 * mark for mark in range(7, 13)], abs=0.6)
    assert means == sorted(means)


def doses(rows):
    """Three causes of six states, each of which raises the effect by the same `rows`."""
    states = {name: list(range(6)) for name in "abc"} | {"e": [0, 1]}
    single_causals = {name: [[1 - p, p] for p in rows] for name in "abc"} | {LEAK: [[0.97, 0.03]]}
    families = dict.fromkeys("abc", Table([], [0.5, *[0.1] * 5]))
    return Network(states, families | {"e": Nat(natbn.dual(*single_causals), single_causals)})


def bends(net):
    return [np.abs(np.diff(net.family("e").single_causals[name][:, 1], 2)).max() for name in "abc"]


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_score_grades_causes_that_rise_evenly_and_no_others(rng, gaps):
    even, jagged = doses(np.linspace(0.1, 0.8, 5)), doses([0.1, 0.8, 0.1, 0.8, 0.1])
    for source, other in (even, jagged), (jagged, even):
        table = source.sample(4000, seed=int(rng.integers(100))).to_pandas()
        table = table.mask(rng.random(table.shape) < gaps)
        for net in natbn.learn(table, local="nat", tiers=[list("abc"), ["e"]]), natbn.fit(other, table):
            assert np.abs(net.table("e") - source.table("e")).mean() < 0.03
            assert sum(bend < 1e-9 for bend in bends(net)) in ((2, 3) if source is even else (0,))


def test_a_graded_network_scores_the_same_after_a_save(tmp_path):
    records = doses(np.linspace(0.1, 0.8, 5)).sample(1500, seed=0)
    net = natbn.learn(records, local="nat")
    net.save(tmp_path / "net.json")
    assert natbn.score(natbn.load(tmp_path / "net.json"), records).total == pytest.approx(net.learning["total"])
    assert min(bends(natbn.fit(net, records, prior=1))) > 1e-6


def test_fitting_uses_the_prior_that_scoring_did(rng):
    """By the chain rule, one more record changes the evidence by the logarithm of its prediction."""
    parent = rng.integers(0, 8, 600)
    table = {"parent": parent, "child": rng.binomial(5, (1 + parent) / 10)}
    net = natbn.fit([("parent", "child")], table)
    more = {"parent": [*parent, 0], "child": [*table["child"], 2]}
    before, after = (natbn.score(net, own).families["child"].likelihood for own in (table, more))
    assert after - before == pytest.approx(np.log(net.table("child")[0, 2]), abs=0.2)


@pytest.mark.parametrize("search", ["order", "hill-climb"])
@pytest.mark.parametrize("options", [{"effort": 0.01}, {"time_limit": 1e-9}])
def test_a_search_keeps_its_starts_trees_and_ends_no_lower(search, options):
    source = natbn.random_network(14, max_parents=7, seed=4)
    records = source.sample(2500, seed=0)
    start = natbn.learn(records, start=source)
    assert any(isinstance(start.family(name), Nat) for name in start.variables)
    reversed_states = natbn.Dataset(records, states={name: source.states(name)[::-1] for name in source.variables})
    assert (
        natbn.learn(records, start=start, search=search, **options).learning["total"] >= start.learning["total"] - 1e-4
    )
    net = natbn.learn(reversed_states, start=start, search=search, **options)
    assert net.log_likelihood(records).sum() > start.log_likelihood(records).sum() - 40


def test_a_start_lends_its_cuts(rng):
    x = rng.random(400)
    table = {"x": x, "y": x > 0.5}
    start = natbn.learn(natbn.Dataset(table, bins={"x": [0.25, 0.45]}))
    assert natbn.learn(table, start=start).states("x") == start.states("x")


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_a_sample_stands_in_when_time_runs_out_on_the_whole_table(monkeypatch, gaps):
    """The clock is made to expire at the first check after the sample has been learned."""
    from natbn.learning import structure

    def sketch(dataset, learner, original=structure._sketch):
        model = original(dataset, learner)
        learner.clock._deadline = 0
        return model

    monkeypatch.setattr(structure, "_sketch", sketch)
    rng = np.random.default_rng(0)
    walk = rng.normal(size=(9000, 6)).cumsum(axis=1)
    net = natbn.learn(np.where(rng.random(walk.shape) < gaps, np.nan, walk), time_limit=1e4)
    assert set(map(frozenset, net.arcs)) >= {frozenset([f"V{at}", f"V{at + 1}"]) for at in range(1, 6)}
    assert net.learning["records"] == (pytest.approx(4000, rel=0.05) if gaps else 9000)


def test_a_start_that_is_too_large_to_fit_may_still_be_left(rng):
    start = [(f"V{at}", "V8") for at in range(1, 8)]
    assert len(natbn.learn(rng.integers(0, 10, (300, 8)), start=start, local="nat", effort=0.05).arcs) < 7
