import numpy as np
import pytest

import natbn


@pytest.fixture(scope="module")
def records():
    return natbn.random_network(40, max_parents=6, extra_arcs=2, seed=1).sample(3000, seed=0)


@pytest.mark.parametrize("limit", [150, 700, 5000])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"local": "nat"},
        {"local": "noisy-max"},
        {"score": "bdeu"},
        {"score": "xiang-sun"},
        {"search": "hill-climb"},
        {"search": "hill-climb", "score": "bic", "local": "table"},
    ],
)
def test_the_limit_holds_and_is_used(records, limit, options):
    net = natbn.learn(records, max_query_cells=limit, **options)
    assert limit / 5 < net.plan().cells <= limit
    assert net.learning["max_query_cells"] == limit


def test_more_cells_buy_a_better_network(records):
    totals = [natbn.learn(records, max_query_cells=limit).learning["total"] for limit in (200, 1000, 20_000)]
    assert totals == sorted(set(totals))


def test_a_limit_that_does_not_bind_changes_nothing(records):
    options = {"score": "bdeu", "search": "hill-climb"}
    assert natbn.learn(records, max_query_cells=2**25, **options).arcs == natbn.learn(records, **options).arcs


def test_every_query_of_a_saved_network_is_exact_and_within_the_limit(records, tmp_path):
    natbn.learn(records, max_query_cells=3000).save(tmp_path / "net.json")
    net, rng = natbn.load(tmp_path / "net.json"), np.random.default_rng(0)
    for count in (0, 1, 5, 15, 30):
        names = rng.permutation(net.variables).tolist()
        evidence = {name: net.states(name)[0] for name in names[:count]}
        for targets in None, names[-1:], names[-8:]:
            assert net.plan(evidence, targets).cells <= 3000
            assert net.query(evidence, targets=targets).exact


def test_a_nat_pays_for_its_gates_and_not_for_its_table():
    causes = [f"c{at}" for at in range(16)]
    rows = {cause: [[0.4, 0.6]] for cause in causes} | {natbn.LEAK: [[0.98, 0.02]]}
    families = {cause: natbn.Table([], [0.92, 0.08]) for cause in causes}
    families["e"] = natbn.Nat(natbn.dual(*causes, natbn.LEAK), rows)
    source = natbn.Network(dict.fromkeys(families, (0, 1)), families)
    net = natbn.learn(source.sample(10_000, seed=0), max_query_cells=1000)
    assert sorted(net.parents("e")) == sorted(causes)
    assert net.plan().cells <= 1000


@pytest.mark.parametrize("local", ["auto", "table"])
def test_a_network_can_start_a_search_under_its_own_limit(records, local):
    first = natbn.learn(records, max_query_cells=1500, local=local)
    assert natbn.learn(records, max_query_cells=1500, local=local, start=first).plan().cells <= 1500


@pytest.mark.parametrize("search", ["order", "hill-climb"])
def test_a_limit_below_the_best_table_still_buys_arcs(search):
    a, b = np.random.default_rng(0).integers(0, 4, (2, 3000))
    assert natbn.learn({"a": a, "b": b, "c": np.maximum(a, b)}, score="bdeu", search=search, max_query_cells=63).arcs


def test_threads_change_no_arc(records):
    assert natbn.learn(records, max_query_cells=2000, threads=1).arcs == (
        natbn.learn(records, max_query_cells=2000, threads=3).arcs
    )


@pytest.mark.parametrize(("share", "time_limit"), [(0.1, None), (0.6, None), (0.1, 0.02), (0, 0.02)])
def test_the_limit_holds_with_gaps_and_a_time_limit(records, share, time_limit):
    gaps = np.random.default_rng(0).random((600, 15)) < share
    part = natbn.Dataset.from_codes(records.variables[-15:], np.where(gaps, -1, records.codes[:600, -15:]))
    assert natbn.learn(part, max_query_cells=70, time_limit=time_limit).plan().cells <= 70


def test_required_arcs_are_kept_or_refused(records):
    arcs = [(name, records.names[0]) for name in records.names[1:4]]
    assert set(arcs) <= set(natbn.learn(records, required=arcs, max_query_cells=400).arcs)
    with pytest.raises(natbn.TooLarge, match="max_query_cells is 110"):
        natbn.learn(records, required=arcs, max_query_cells=110)


@pytest.mark.parametrize("limit", [0, 2.5, 2**40, "many", 3])
def test_a_senseless_limit_is_refused(limit):
    with pytest.raises(natbn.NatbnError, match="max_query_cells"):
        natbn.learn({"a": [0, 1], "b": [0, 1]}, max_query_cells=limit)


def test_constant_columns_take_no_cells():
    assert natbn.learn({"a": ["x"] * 4, "b": ["y"] * 4}, max_query_cells=1).plan().cells <= 1
