from itertools import count, pairwise
from unittest.mock import Mock

import numpy as np
import pytest

import natbn
from natbn import clock
from natbn.learning.missing import completing, em
from natbn.parallel import Workers
from oracles import naive_joint, one_nat, small_network


def with_gaps(data, share, seed=0):
    blank = np.random.default_rng(seed).random(data.codes.shape) < share
    return natbn.Dataset.from_codes(data.variables, np.where(blank, -1, data.codes))


def objective(net, data, prior):
    """The penalised likelihood, by enumeration."""
    joint = naive_joint(net)
    rows, counts = np.unique(data.codes, axis=0, return_counts=True)
    logs = [np.log(joint[tuple(slice(None) if code < 0 else code for code in row)].sum()) for row in rows]
    return counts @ logs + prior * sum(np.log(own).sum() for name in net.variables for own in numbers(net.family(name)))


def numbers(family):
    return [family.probabilities] if isinstance(family, natbn.Table) else list(family.single_causals.values())


def nudged(net, rng):
    def nudge(rows):
        rows = rows * np.exp(rng.normal(0, 0.03, rows.shape))
        return rows / rows.sum(axis=-1, keepdims=True)

    def family(own):
        if isinstance(own, natbn.Table):
            return natbn.Table(own.parents, nudge(own.probabilities))
        return own.with_single_causals({leaf: nudge(rows) for leaf, rows in own.single_causals.items()})

    return natbn.Network({v: net.states(v) for v in net.variables}, {v: family(net.family(v)) for v in net.variables})


def divergence(source, net):
    test = source.sample(20_000, seed=99)
    return (source.log_likelihood(test) - net.log_likelihood(test)).mean()


@pytest.mark.parametrize("seed", range(6))
def test_em_climbs_to_a_maximum_of_the_penalised_likelihood(seed):
    source = small_network(seed, size=5)
    data = with_gaps(source.sample(400, seed=seed), 0.3)
    net = natbn.fit(source, data, prior=0.8)
    trace, rng = net.learning["trace"], np.random.default_rng(seed)
    assert len(trace) > 2
    assert net.learning["converged"]
    assert trace == sorted(trace)
    assert trace[-1] == pytest.approx(objective(net, data, 0.8), abs=1e-6)
    assert net.learning["log_likelihood"] == pytest.approx(net.log_likelihood(data).sum())
    assert max(objective(nudged(net, rng), data, 0.8) for _ in range(5)) < trace[-1]


def test_gaps_that_depend_on_another_column_leave_no_bias():
    data = {"a": [0] * 40 + [1] * 60, "b": [0] * 30 + [1] * 10 + [0] * 2 + [1] * 8 + [None] * 50}
    net = natbn.fit([("b", "a")], data, prior=1e-6)
    assert net.joint(["a", "b"]) == pytest.approx(np.array([[0.3, 0.1], [0.12, 0.48]]), abs=2e-3)
    assert (net.learning["records"], net.learning["missing_cells"]) == (100, 50)


def latent_class(rows):
    leaves = dict.fromkeys("abcd", natbn.Table(["h"], rows))
    return natbn.Network({name: [0, 1] for name in "habcd"}, {"h": natbn.Table([], [0.5, 0.5])} | leaves)


@pytest.mark.parametrize("column", [{}, {"h": [None] * 3000}])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.filterwarnings("ignore:the data have no values")
def test_a_hidden_variable_is_found_from_a_symmetric_start(column, seed):
    sample = latent_class([[0.9, 0.1], [0.2, 0.8]]).sample(3000, seed=0).to_numpy()
    data = dict(zip("abcd", sample.T[1:], strict=True)) | column
    net = natbn.fit(latent_class([[0.5, 0.5], [0.5, 0.5]]), data, seed=seed)
    assert np.sort(net.table("a")[:, 1]) == pytest.approx([0.1, 0.8], abs=0.04)
    assert net.learning["never_observed"] == ["h"]
    assert net.learning["trace"] == sorted(net.learning["trace"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:the data have no values")
def test_hidden_states_keep_their_meaning(seed):
    source = latent_class([[0.9, 0.1], [0.2, 0.8]])
    data = dict(zip("abcd", source.sample(2000, seed=0).to_numpy().T[1:], strict=True))
    assert natbn.fit(source, data, seed=seed).table("a") == pytest.approx(source.table("a"), abs=0.05)


def test_weights_are_repeats():
    source = small_network(1, nat_share=0)
    data, repeats = with_gaps(source.sample(200, seed=0), 0.2), np.arange(200) % 4
    weighted, repeated = natbn.fit(source, data.with_weights(repeats)), data.take(np.arange(200).repeat(repeats))
    assert naive_joint(weighted) == pytest.approx(naive_joint(natbn.fit(source, repeated)), abs=1e-6)


@pytest.mark.parametrize("local", ["auto", "table", "nat", "noisy-max"])
def test_arcs_alone_get_fitted(local):
    source = small_network(3, nat_share=1)
    net = natbn.fit(source.arcs, with_gaps(source.sample(3000, seed=0), 0.15), local=local)
    assert net.learning["parameters"] == "exact EM"
    assert divergence(source, net) < (0.3 if local == "noisy-max" else 0.06)


def test_sampling_takes_over_where_exact_em_is_too_large(monkeypatch):
    monkeypatch.setattr(em, "MEMORY_LIMIT", 16)
    source = small_network(3)
    data = with_gaps(source.sample(3000, seed=0), 0.3)
    for net in natbn.fit(source, data), natbn.learn(data):
        assert net.learning["parameters"] == "sampled EM"
        assert "trace" not in net.learning
        assert divergence(source, net) < 0.08


def test_an_impossible_row_is_named():
    roots = dict.fromkeys("ab", natbn.Table([], [0.5, 0.5]))
    effect = natbn.Nat(natbn.dual("a", "b"), {cause: [[0.5, 0.5]] for cause in "ab"})
    net = natbn.Network({name: [0, 1] for name in "abe"}, roots | {"e": effect})
    with pytest.raises(natbn.ImpossibleEvidence, match="row 2"):
        natbn.fit(net, {"a": [None, 0], "b": [1, 0], "e": [1, 1]})


@pytest.mark.parametrize("closely", [False, True])
@pytest.mark.parametrize("weight", [0.5, 1, 7])
def test_completions_weigh_what_their_rows_did(closely, weight):
    source = small_network(2, size=9)
    data = with_gaps(source.sample(300, seed=0), 0.4).with_weights(np.full(300, weight), "frequency")
    records, exact, sampled = completing.completed(source.model, data, 0, Workers(1), closely=closely)
    for each in records, completing.first_completion(data, 0, Workers(1), clock.Clock()):
        assert each.codes.min() == 0
        assert completing.weights_of(each).sum() == pytest.approx(300 * weight)
    assert exact + sampled == (data.codes < 0).any(axis=1).sum()
    assert sampled > 0
    assert (exact > 0) == (closely or weight > 1)


def test_structural_em_recovers_a_network_and_repeats(tmp_path):
    source = natbn.random_network(15, max_parents=4, seed=1)
    whole = source.sample(4000, seed=0)
    data = with_gaps(whole, 0.1)
    net = natbn.learn(data, threads=1)
    assert divergence(source, net) < divergence(source, natbn.learn(whole)) + 0.015
    record = net.learning
    assert record["records"] == 4000
    assert record["exact_rows"] + record["sampled_rows"] == (data.codes < 0).any(axis=1).sum()
    net.save(tmp_path / "one.json")
    natbn.learn(data, threads=3).save(tmp_path / "three.json")
    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "three.json").read_bytes()
    assert natbn.load(tmp_path / "one.json").learning == record


def test_a_mostly_missing_column_keeps_its_dependence_and_gains_no_other():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(2, size=3000) for name in "abcd"}
    noisy = columns["a"] ^ (rng.random(3000) < 0.33)
    net = natbn.learn(columns | {"rare": np.where(rng.random(3000) < 0.9, np.nan, noisy)})
    assert list(map(set, net.arcs)) == [{"a", "rare"}]


@pytest.mark.parametrize("weight", [50, 1e9])
def test_chance_in_a_heavy_rows_draw_is_no_evidence(weight, monkeypatch):
    monkeypatch.setattr(completing, "_MOST_DRAWS", 5000)
    rows = np.array([np.where(np.arange(16) == at, state, np.nan) for at in range(16) for state in (0, 1)])
    data = natbn.Dataset(rows, weights=[weight] * 32)
    assert natbn.learn(data, local="table", search="hill-climb", arc_prior=1e-3).arcs == []


def test_constraints_and_the_time_limit_hold_with_gaps():
    data = with_gaps(small_network(0).sample(500, seed=0), 0.2)
    for limit in None, 1e-9:
        net = natbn.learn(data, required=[("v0", "v1")], max_parents=1, time_limit=limit)
        assert ("v0", "v1") in net.arcs
        assert max(len(net.parents(name)) for name in net.variables) == 1


@pytest.mark.parametrize("score", ["bayes", "xiang-sun", "bic", "bdeu", "k2", "fnml", "qnml"])
def test_constant_and_empty_columns_stay(score):
    table = {"a": [0, 1, None] * 20, "b": [0, 1, 1] * 20, "same": ["x", None] * 30, "empty": [None] * 60}
    net = natbn.learn(natbn.Dataset(table, states={"empty": ["no", "yes"]}), score=score)
    assert net.variables == list(table)
    assert list(map(set, net.arcs)) == [{"a", "b"}]


def test_titanic_links_the_deck_to_the_class(public_data):
    net = natbn.learn(public_data / "tables" / "titanic.csv")
    assert net.learning["records"] == 891
    assert net.query({"pclass": 1})["deck"]["C"] > 2 * net.query({"pclass": 3})["deck"]["C"]


def copies(size, noise=0.05):
    """A chain in which each variable mostly copies the last."""
    names, rows = [f"v{at}" for at in range(size)], noise / 2 + (1 - 1.5 * noise) * np.eye(3)
    families = {name: natbn.Table([last], rows) for last, name in pairwise(names)}
    return natbn.Network({name: [0, 1, 2] for name in names}, {"v0": natbn.Table([], [1 / 3] * 3)} | families)


def test_em_sharpens_its_prior_as_the_fit_improves():
    source = copies(8, 0.001)
    data = with_gaps(source.sample(1500, seed=0), 0.7)
    net = natbn.fit(source.arcs, data)
    assert net.learning["trace"] == sorted(net.learning["trace"])
    assert divergence(source, net) < 0.7 * divergence(source, natbn.fit(source.arcs, data, prior=1))


@pytest.mark.parametrize("weight", [None, 2.0])
def test_obvious_arcs_survive_when_most_cells_are_missing(weight):
    source = copies(8, 0.2)
    data = with_gaps(source.sample(4000, seed=1), 0.7)
    net = natbn.learn(data if weight is None else data.take(slice(3000)).with_weights(np.full(3000, weight)))
    assert set(map(frozenset, net.arcs)) >= set(map(frozenset, source.arcs))
    assert divergence(source, net) < (0.08 if weight is None else 0.2)


def test_hidden_arcs_obey_the_constraints():
    data = with_gaps(copies(5).sample(1500, seed=0), 0.6)
    net = natbn.learn(data, forbidden=[("v1", "v2"), ("v2", "v1")], max_parents=1)
    assert {"v1", "v2"} not in list(map(set, net.arcs))
    assert max(len(net.parents(name)) for name in net.variables) == 1


@pytest.mark.parametrize("ticks", [5, 20, 60, 200, 550, 1500])
def test_local_holds_whenever_time_runs_out(monkeypatch, ticks):
    monkeypatch.setattr(clock, "monotonic", count().__next__)
    data = with_gaps(one_nat(0, [2, 2, 2], 2).sample(1500, seed=0), 0.45)
    net = natbn.learn(data, local="noisy-max", required=[("c0", "e")], time_limit=ticks, threads=1)
    assert all(isinstance(net.family(name), natbn.Nat) for name in net.variables if len(net.parents(name)) > 1)
    assert net.learning.get("total", -1e9) < -2000


def test_a_table_of_nothing_but_gaps():
    net = natbn.learn(natbn.Dataset({"a": [None] * 5, "b": [None] * 5}, states={"a": [0, 1], "b": [0, 1]}))
    assert net.arcs == []


@pytest.mark.parametrize("arcs", [[("a", "rare")], [("rare", "a")], None])
def test_sampled_em_does_not_dilute_a_mostly_missing_column(monkeypatch, arcs):
    monkeypatch.setattr(em, "expected_counts", Mock(side_effect=natbn.TooLarge))
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=20_000)
    table = {"a": a, "rare": np.where(rng.random(20_000) < 0.9, np.nan, a ^ (rng.random(20_000) < 0.05))}
    net = natbn.learn(table) if arcs is None else natbn.fit(arcs, table)
    assert net.query({"a": 1})["rare"][1] == pytest.approx(0.95, abs=0.025)
