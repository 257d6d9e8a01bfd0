import _thread
import os
import subprocess
import sys
import threading
from itertools import permutations, product

import numpy as np
import pytest

import natbn
from natbn import clock
from natbn.learning.structure import MAX_COLUMNS
from oracles import dirichlet_term, one_nat, small_network

SEARCHES = ["order", "hill-climb"]
SCORES = ["bayes", "xiang-sun", "bic", "bdeu", "k2", "fnml", "qnml"]


@pytest.fixture(scope="module")
def source():
    return natbn.random_network(14, max_parents=5, extra_arcs=0.1, seed=3)


@pytest.fixture(scope="module")
def records(source):
    return source.sample(3000, seed=0)


def divergence(source, net):
    test = source.sample(30_000, seed=99)
    return source.log_likelihood(test).mean() - net.log_likelihood(test).mean()


def bdeu(records, parents, child):
    cells = np.prod([len(records.variables[member]) for member in (*parents, child)])
    return dirichlet_term(records, sorted(parents), child, 1 / cells)


def is_acyclic(graph):
    left = set(range(len(graph)))
    while roots := {node for node in left if not graph[node] & left}:
        left -= roots
    return not left


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("score", SCORES)
def test_the_recorded_score_is_the_networks_own(records, source, score, search):
    net = natbn.learn(records, score=score, search=search)
    assert net.learning["total"] == pytest.approx(natbn.score(net, records, score=score).total, abs=1e-5)
    assert (net.learning["score"], net.learning["search"], net.learning["records"]) == (score, search, 3000)
    assert divergence(source, net) < 0.15


@pytest.mark.parametrize("seed", range(4))
def test_hill_climbing_ends_at_a_local_optimum(seed):
    records = small_network(seed, size=7).sample(600, seed=seed)
    graph = [set(own) for own in natbn.learn(records, score="bdeu", search="hill-climb").model.parents]
    scores = [bdeu(records, own, child) for child, own in enumerate(graph)]
    for parent, child in permutations(range(7), 2):
        toggled = {child: graph[child] ^ {parent}}
        for change in [toggled] + [toggled | {parent: graph[parent] | {child}}] * (parent in graph[child]):
            if is_acyclic([change.get(node, own) for node, own in enumerate(graph)]):
                assert sum(bdeu(records, own, node) - scores[node] for node, own in change.items()) < 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_the_order_search_finds_the_best_of_all_graphs(seed):
    records = small_network(seed, size=5, nat_share=0).sample(1500, seed=seed)
    subsets = [{node for node in range(5) if mask >> node & 1} for mask in range(32)]
    scores = [[(bdeu(records, own, child), own) for own in subsets if child not in own] for child in range(5)]
    best = max(
        sum(max(score for score, own in scores[node] if own <= set(order[:at])) for at, node in enumerate(order))
        for order in permutations(range(5))
    )
    assert natbn.learn(records, score="bdeu", effort=20).learning["total"] == pytest.approx(best, abs=1e-6)


def test_nats_beat_tables_on_data_from_nats(records, source):
    assert divergence(source, natbn.learn(records)) < 0.8 * divergence(source, natbn.learn(records, local="table"))


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_wide_nat_is_recovered_however_its_states_are_listed(shuffle):
    tree = natbn.dual(natbn.direct("c0", natbn.dual("c1", "c2")), natbn.direct("c3", "c4"), "c5", natbn.LEAK)
    rows = {leaf: [[0.3, 0.3, 0.4]] for leaf in tree.leaves[:-1]} | {natbn.LEAK: [[0.95, 0.03, 0.02]]}
    causes = {name: natbn.Table([], [0.6, 0.4]) for name in tree.leaves[:-1]}
    states = {name: ["off", "on"] for name in causes} | {"e": ["low", "mid", "high"]}
    source = natbn.Network(states, causes | {"e": natbn.Nat(tree, rows)})
    listed = {"c0": ["on", "off"], "c2": ["on", "off"], "e": ["mid", "low", "high"]}
    nat = natbn.learn(natbn.Dataset(source.sample(8000, seed=1), states=listed if shuffle else None)).family("e")
    assert nat.tree == tree
    assert nat.inactive == ({"c0": "off", "c2": "off"} if shuffle else {})
    assert nat.order == (("low", "mid", "high") if shuffle else None)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("local", ["table", "nat", "noisy-max"])
def test_local_decides_the_kind_of_family(records, local, search):
    net = natbn.learn(records, local=local, search=search)
    wide = [net.family(name) for name in net.variables if len(net.parents(name)) > 1]
    assert wide
    assert all(isinstance(family, natbn.Table if local == "table" else natbn.Nat) for family in wide)
    assert local != "noisy-max" or all(family.tree == natbn.dual(*family.tree.leaves) for family in wide)


@pytest.mark.parametrize("score", [score for score in SCORES if score != "xiang-sun"])
def test_nothing_gets_probability_zero(score):
    causes = np.random.default_rng(0).integers(0, 2, (2000, 4))
    records = natbn.Dataset(np.column_stack([causes, causes.any(axis=1), causes[:, 0]]))
    net = natbn.learn(records, score=score)
    assert np.isfinite(net.log_likelihood(np.array(list(product([0, 1], repeat=6))))).all()


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("score", ["bayes", "bdeu"])
def test_constraints_hold(records, score, search):
    names, free = records.names, natbn.learn(records, score=score, search=search)
    required, forbidden, tiers = [(names[-1], names[-2])], free.arcs[::2], [names[8:], names[:3]]
    forbidden = [arc for arc in forbidden if arc not in required]
    net = natbn.learn(
        records, score=score, search=search, required=required, forbidden=forbidden, tiers=tiers, max_parents=2
    )
    assert set(required) <= set(net.arcs)
    assert not set(forbidden) & set(net.arcs)
    assert not any(parent in tiers[1] and child in tiers[0] for parent, child in net.arcs)
    assert max(len(net.parents(name)) for name in names) == 2
    assert net.learning["required"] == [list(required[0])]


@pytest.mark.parametrize("search", SEARCHES)
def test_one_arc_required_and_all_else_forbidden(records, search):
    arc = tuple(records.names[:2])
    others = set(permutations(records.names, 2)) - {arc}
    assert natbn.learn(records, search=search, required=[arc], forbidden=others).arcs == [arc]


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_never_ends_below_its_start(records, source, search):
    net = natbn.learn(records, score="bdeu", search=search, start=source)
    assert net.learning["total"] >= natbn.score(source, records, score="bdeu").total


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("a", "b")], "forbidden": [("a", "b")]}, "'a' -> 'b' is one of the required arcs"),
        ({"required": [("a", "b"), ("b", "a")]}, "cycle"),
        ({"required": [("a", "b")], "tiers": [["b"], ["a"]]}, "rule it out"),
        ({"required": [("a", "b")], "max_parents": 0}, "max_parents is 0"),
        ({"required": [("a", "b")], "start": [("b", "a")]}, "cycle"),
        ({"required": ("a", "b")}, "pairs"),
        ({"forbidden": [("a", "z")]}, "forbidden names 'z'"),
        ({"tiers": [["a"], ["a", "b"]]}, "two tiers"),
        ({"tiers": ["a", "b"]}, "list of lists"),
        ({"score": "aic"}, "'bayes'"),
        ({"score": "bdeu", "local": "nat"}, "is for tables"),
        ({"search": "tabu"}, "'order'"),
        ({"ess": 0}, "ess is 0"),
        ({"prior": float("nan")}, "prior is nan"),
        ({"threads": 0}, "threads is 0"),
        ({"time_limit": -1}, "time_limit is -1"),
        ({"seed": 0.5}, "seed is 0.5"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(natbn.NatbnError, match=message):
        natbn.learn({"a": [0, 1], "b": [0, 1]}, **options)


def test_huge_options_and_weights_are_harmless_or_refused():
    table = {"a": [0, 1] * 9, "b": [0, 1] * 9}
    assert natbn.learn(table, max_parents=sys.maxsize).arcs == [("a", "b")]
    with pytest.raises(natbn.NatbnError, match="effort"):
        natbn.learn(table, effort=1e308)
    with pytest.raises(natbn.TooLarge, match="rescale"):
        natbn.learn(natbn.Dataset(table, weights=[1e25] * 18))


def test_a_required_family_too_large_for_a_nat_is_no_silent_table():
    records = np.random.default_rng(0).integers(0, 16, (500, 3))
    with pytest.raises(natbn.TooLarge, match="single-causals"):
        natbn.learn(records, local="nat", required=[("V1", "V3"), ("V2", "V3")])


def test_too_many_columns_are_refused():
    with pytest.raises(natbn.TooLarge, match="columns"):
        natbn.learn(np.zeros((2, MAX_COLUMNS + 1), np.int8))


@pytest.mark.parametrize(
    "options", [{}, {"score": "bdeu", "search": "hill-climb"}, {"score": "xiang-sun", "search": "hill-climb"}]
)
def test_threads_change_no_byte(tmp_path, options):
    rows = 60_000 if options.get("score") == "bdeu" else 1500
    records = natbn.random_network(30, max_parents=5, extra_arcs=0.1, seed=1).sample(rows, seed=0)
    for threads in (1, 3):
        natbn.learn(records.take(slice(None)), threads=threads, **options).save(tmp_path / f"{threads}.json")
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "3.json").read_bytes()


def test_identical_columns_under_other_hash_seeds(tmp_path):
    (tmp_path / "twins.csv").write_text("left,right,other\n" + "no,no,x\nyes,yes,y\nyes,yes,x\n" * 20)
    for run in "12":
        script = f"import natbn; natbn.learn('twins.csv', threads={run}).save('{run}.json')"
        environment = os.environ | {"PYTHONHASHSEED": run}
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "1.json").read_bytes() == (tmp_path / "2.json").read_bytes()
    assert ("left", "right") in natbn.load(tmp_path / "1.json").arcs


@pytest.mark.parametrize("score", SCORES)
def test_weights_equal_repeated_rows_in_any_order(records, score):
    weights = np.random.default_rng(0).integers(0, 3, len(records))
    repeated = records.take(np.repeat(np.arange(len(records)), weights)[::-1])
    nets = [natbn.learn(data, score=score, search="hill-climb") for data in (records.with_weights(weights), repeated)]
    assert sorted(nets[0].arcs) == sorted(nets[1].arcs)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("checks", [0, 30, 300, 1500])
def test_a_time_limit_returns_the_best_network_so_far(monkeypatch, records, search, checks):
    ticks = iter(range(10**9))
    monkeypatch.setattr(clock, "monotonic", lambda: next(ticks))
    arc = tuple(records.names[:2])
    net = natbn.learn(records, search=search, time_limit=checks + 0.5, required=[arc], threads=1)
    assert arc in net.arcs
    assert next(ticks) < checks + 200
    assert net.learning["total"] >= natbn.score(natbn.fit([arc], records), records).total - 1e-6


def test_ctrl_c_stops_every_thread():
    records = natbn.random_network(150, max_parents=12, extra_arcs=0.3, seed=0).sample(20_000, seed=0)
    before, timer = threading.active_count(), threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        natbn.learn(records, threads=2, effort=1000)
    timer.join()
    assert threading.active_count() == before


def test_progress_goes_to_stderr(records, capsys):
    natbn.learn(records, progress=True)
    printed = capsys.readouterr()
    assert "hill climbing" in printed.err
    assert not printed.out


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("table", [{"a": ["x"]}, {"a": ["x"], "b": ["y"]}, {"a": [0, 1] * 9, "same": ["x"] * 18}])
def test_tiny_tables_and_constant_columns(table, score):
    net = natbn.learn(table, score=score)
    assert (net.variables, net.arcs) == (list(table), [])


def test_exclusive_or_is_found_among_noise():
    bits = np.random.default_rng(0).integers(0, 2, (1000, 40))
    bits[:, 30] = bits[:, 5] ^ bits[:, 17]
    assert natbn.learn(bits).query({"V6": 1, "V18": 0})["V31"][1] > 0.95


def test_a_column_of_a_thousand_states():
    codes = np.random.default_rng(0).integers(0, 1000, 30_000)
    net = natbn.learn({"code": [f"k{code}" for code in codes], "odd": codes % 2})
    assert len(net.states("code")) == 1000
    assert net.query({"code": "k7"})["odd"][1] > 0.9


def test_seventy_required_parents_make_a_nat_and_no_table():
    source = one_nat(0, [2] * 70, 2)
    records = source.sample(1500, seed=0)
    assert len(natbn.fit(source.arcs, records).family("e").single_causals) == 71
    assert isinstance(natbn.learn(records, required=source.arcs, effort=0.05).family("e"), natbn.Nat)
    with pytest.raises(natbn.TooLarge, match="cells"):
        natbn.learn(records, required=source.arcs, score="bdeu")


def test_a_uniform_number_that_drives_a_column_gets_its_arc():
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 10, 2000)
    net = natbn.learn({"dose": dose, "effect": rng.random(2000) < np.where(dose > 7, 0.9, 0.1)})
    assert len(net.arcs) == 1
    assert net.query({"dose": 99.0})["effect"][True] > 0.8


def test_a_column_that_is_left_out_is_reported():
    with pytest.warns(UserWarning, match="name"):
        net = natbn.learn({"name": [f"person {at}" for at in range(200)], "a": [0, 1] * 100})
    assert net.variables == ["a"]


def test_a_family_too_large_for_a_nat_loses_parents_however_little_the_effort():
    a, b = np.random.default_rng(0).integers(0, 16, (2, 5000))
    columns = {"a": a, "b": b, "c": (a + b) % 16 // 2 * 2 + a % 2 * (b > 11), "d": np.maximum(a, b)}
    net = natbn.learn(natbn.Dataset(columns, states=dict.fromkeys(columns, range(16))), local="nat", effort=1e-3)
    assert max(len(net.parents(name)) for name in columns) == 1
