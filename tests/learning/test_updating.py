"""`update`, against Dirichlet arithmetic and against one fit to all records."""

import numpy as np
import pytest

import natbn
from natbn import Dataset, Network, Table
from oracles import naive_counts, naive_joint, one_nat, small_network

COIN = Network(
    {"a": ["no", "yes"], "b": ["low", "high"]},
    {"a": Table([], [0.6, 0.4]), "b": Table(["a"], [[0.9, 0.1], [0.2, 0.8]])},
)


def divergence(net, other):
    mine, theirs = naive_joint(net), naive_joint(other)
    return float((mine * np.log((mine + 1e-300) / (theirs + 1e-300))).sum())


def with_gaps(records, share, seed):
    hidden = np.random.default_rng(seed).random(records.codes.shape) < share
    return Dataset.from_codes(records.variables, np.where(hidden, -1, records.codes))


@pytest.mark.parametrize("seed", range(8))
def test_tables_follow_the_bde_prior(seed):
    net = small_network(seed, nat_share=0)
    records, joint = small_network(seed, nat_share=0).sample(300, seed=1), naive_joint(net)
    moved = natbn.update(net, records, strength=1e7)
    for child, name in enumerate(net.variables):
        parents = list(map(net.variables.index, net.parents(name)))
        cells = 1e7 * np.einsum(joint, range(joint.ndim), [*parents, child]) + naive_counts(records, parents, child)
        assert moved.table(name) == pytest.approx(cells / cells.sum(axis=-1, keepdims=True), abs=1e-12)
    assert moved.learning["records"] == 1e7 + 300


def test_weights_count_as_records_and_frozen_families_stay():
    rows = {"a": ["yes", "no"], "b": ["low", "low"]}
    moved = natbn.update(COIN, Dataset(rows, weights=[30, 10]), strength=60, frozen=["b"])
    assert moved.table("a") == pytest.approx([0.46, 0.54])
    assert moved.family("b") == COIN.family("b")
    assert moved.learning == {"records": 100, "experience": {"b": 60}}


def test_gaps_reach_the_fixed_point_of_em():
    with pytest.warns(UserWarning, match="hidden"):
        moved = natbn.update(COIN, {"a": [None] * 40, "b": ["high"] * 40}, strength=60)
    if_high = moved.query({"b": "high"})["a"]["yes"]
    assert moved.table("a")[1] == pytest.approx((24 + 40 * if_high) / 100, abs=1e-5)
    assert moved.table("b")[1, 1] == pytest.approx((19.2 + 40 * if_high) / (24 + 40 * if_high), abs=1e-5)


def test_records_may_contradict_a_zero():
    sure = COIN.with_family("b", Table(["a"], [[1, 0], [1, 0]]))
    for known in "yes", None:
        assert natbn.update(sure, {"a": [known, "no"], "b": ["high", "low"]}, strength=20).query()["b"]["high"] > 0.03


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize("seed", range(5))
def test_updates_in_turn_end_near_one_fit(seed, share):
    truth = small_network(seed)
    batches = [with_gaps(truth.sample(500, seed=at), share, at) for at in range(6)]
    net = natbn.fit(truth, batches[0])
    first = divergence(truth, net)
    for batch in batches[1:]:
        net = natbn.update(net, batch)
    whole = natbn.fit(truth, Dataset.from_codes(batches[0].variables, np.concatenate([own.codes for own in batches])))
    assert divergence(truth, net) < min(divergence(truth, whole) + 0.01, first)
    assert net.learning["records"] == 3000
    assert net.model.gates.keys() == truth.model.gates.keys()


@pytest.mark.parametrize("leak", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_a_nat_keeps_its_tree_and_moves_by_its_strength(seed, leak):
    net = one_nat(seed, [2, 3, 2], 3, shuffle=True, leak=leak)
    nat, rng = net.family("e"), np.random.default_rng(seed)
    redrawn = {leaf: rng.dirichlet([2] * 3, len(rows)) for leaf, rows in nat.single_causals.items()}
    truth = net.with_family("e", nat.with_single_causals(redrawn))
    records = truth.sample(20_000, seed=seed)
    firm, even, loose = (natbn.update(net, records, strength=strength) for strength in (1e9, 20_000, 5))
    assert divergence(net, firm) < 1e-6
    assert divergence(truth, loose) < 0.002
    assert divergence(truth, loose) < divergence(truth, even) < divergence(truth, net) / 2
    moved = even.family("e")
    assert (moved.tree, moved.inactive, moved.order, moved.parents) == (nat.tree, nat.inactive, nat.order, nat.parents)


def test_a_new_state_is_refused_or_added():
    rows = {"a": ["maybe"] * 10 + ["yes"], "b": ["high"] * 10 + ["top"]}
    with pytest.raises(natbn.DataError, match="unknown='add'"):
        natbn.update(COIN, rows, strength=50)
    with pytest.raises(natbn.NatbnError, match="frozen"):
        natbn.update(COIN, rows, strength=50, unknown="add", frozen="a")
    assert natbn.update(COIN, rows, strength=50, unknown="missing").states("a") == ["no", "yes"]
    moved = natbn.update(COIN, rows, strength=50, unknown="add")
    assert (moved.states("a"), moved.states("b")) == (["no", "yes", "maybe"], ["low", "high", "top"])
    assert moved.query()["a"]["maybe"] == pytest.approx(10 / 61, abs=0.02)
    assert moved.query({"a": "maybe"})["b"]["high"] > 0.8


def test_a_nat_takes_new_states_too():
    net = one_nat(0, [2, 3], 3, shuffle=True)
    rows = {"c0": ["new"] * 50, "c1": [net.states("c1")[0]] * 50, "e": ["worst"] * 50}
    moved = natbn.update(net, rows, strength=200, unknown="add")
    assert moved.family("e").tree == net.family("e").tree
    assert moved.log_likelihood(rows)[0] > np.log(0.01)


def test_strength_survives_saving_and_editing(tmp_path):
    truth = small_network(2)
    net, more = natbn.learn(truth.sample(400, seed=0)), truth.sample(100, seed=1)
    net.save(tmp_path / "net.json")
    assert natbn.update(natbn.load(tmp_path / "net.json"), more) == natbn.update(net, more, strength=400)
    name = net.variables[0]
    for twin in net.to_tabular(), natbn.compress(net), net.with_family(name, net.family(name)):
        assert natbn.update(twin, more).learning["records"] == 500
    assert "total" not in natbn.update(net, more).learning
    with pytest.raises(natbn.NatbnError, match="strength is needed"):
        natbn.update(truth, more)
    with pytest.raises(natbn.NatbnError, match="strength is -1"):
        natbn.update(truth, more, strength=-1)


def test_a_variable_that_the_records_lack_gains_no_strength():
    with pytest.warns(UserWarning, match="no values of 'b'"):
        moved = natbn.update(COIN, {"a": ["yes"] * 40}, strength=60)
    assert moved.family("b") == COIN.family("b")
    assert moved.learning["experience"] == {"b": 60}


def test_numbers_join_the_histogram():
    rng = np.random.default_rng(0)
    old, new = rng.integers(0, 100, 2000).astype(float), rng.integers(0, 100, 2000) // 50 * 50.0
    net = natbn.learn(Dataset({"x": old}, bins={"x": [50]}))
    assert natbn.update(net, {"x": new + 7}).query()["x"]["<50"] == pytest.approx(0.5, abs=0.03)
    assert sum(natbn.update(net, {"x": new}).model.variables[0].histogram.counts) == pytest.approx(4000)


def test_an_ensemble_updates_each_member():
    truth = small_network(4)
    members, more = natbn.ensemble(truth.sample(200, seed=0), 3), truth.sample(2000, seed=1)
    moved = natbn.update(members, more)
    assert moved.members == [natbn.update(own, more, strength=200) for own in members.members]
    assert moved.learning["records"] == 2200


@pytest.mark.parametrize("seed", range(30))
def test_a_fit_may_start_from_single_causals_of_0(seed):
    net, rng = one_nat(seed, [2, 2, 3, 2, 3], 4, shuffle=True), np.random.default_rng(seed)
    nat = net.family("e")
    thin = {leaf: rows * np.where(rng.random(rows.shape) < 0.3, 1e-11, 1) for leaf, rows in nat.single_causals.items()}
    net = net.with_family("e", nat.with_single_causals({leaf: own / own.sum(1)[:, None] for leaf, own in thin.items()}))
    records = net.sample(1000, seed=seed)
    assert divergence(net, natbn.fit(net, records)) < 0.08
    assert divergence(net, natbn.update(net, records, strength=1000)) < 0.02
