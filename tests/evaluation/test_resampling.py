import pickle

import joblib
import numpy as np
import pandas as pd
import pytest

import natbn
from natbn.evaluation import resampling
from natbn.learning.search.constraints import Constraints
from natbn.parallel import Workers

QUICK = {"search": "hill-climb", "score": "bdeu"}


@pytest.fixture(scope="module")
def data():
    """a -> c <- b, x - y, and a loner."""
    rng = np.random.default_rng(0)
    a, b, x, lone = rng.integers(2, size=(4, 2000))
    c, y = (a | b) ^ (rng.random(2000) < 0.1), x ^ (rng.random(2000) < 0.2)
    return natbn.Dataset({"a": a, "b": b, "c": c, "x": x, "y": y, "lone": lone})


def frequencies(data):
    return natbn.Dataset(data, merge=True)


@pytest.mark.parametrize("form", [lambda data: data, frequencies, lambda data: data.with_weights(np.full(2000, 0.9))])
def test_strengths_and_directions(data, form):
    result = natbn.bootstrap(form(data), 20)
    assert result.strength["a", "c"] == result.strength["c", "a"] == result.strength["x", "y"] == 1
    assert result.direction["a", "c"] == 1 - result.direction["c", "a"] > 0.8
    assert result.direction["x", "y"] == pytest.approx(0.5, abs=0.15)
    assert {"x", "y"} in map(set, result.undecided)
    assert {"a", "c"} not in map(set, result.undecided)
    assert natbn.compare(result.consensus(), [("a", "c"), ("b", "c"), ("x", "y")]).shd == 0
    assert "a -> c" in repr(result)
    assert pickle.loads(pickle.dumps(result)).consensus() == result.consensus()


def test_a_run_is_learning_from_the_drawn_rows(data):
    few, result = data.take(slice(40)), natbn.bootstrap(data.take(slice(40)), 10, seed=3, **QUICK)
    runs = [natbn.learn(few.take(np.random.default_rng([3, run]).permutation(40)[:26]), **QUICK) for run in range(10)]
    for arc, strength in result.strength.items():
        assert strength == np.mean([arc in net.arcs or arc[::-1] in net.arcs for net in runs])
    assert min(result.strength.values()) < 1


def test_constraints_decide_directions_and_bind_the_consensus(data):
    result = natbn.bootstrap(data, 10, tiers=iter([["y"], ["x"]]), required=iter([("lone", "c")]), max_parents=2)
    assert result.direction["y", "x"] == result.direction["lone", "c"] == 1
    net = result.consensus(0)
    assert {("y", "x"), ("lone", "c")} <= set(net.arcs)
    assert max(len(net.parents(name)) for name in net.variables) == 2


def test_the_consensus_breaks_a_cycle_of_majorities(data):
    runs = [[(at, (at + 1) % 3, True) for at in range(3) if at != left_out] for left_out in (0, 1, 2, 2)]
    result = resampling.Bootstrap(runs, data, {"seed": 0}, Constraints(data.variables))
    assert sorted(result.consensus().arcs) == [("a", "b"), ("a", "c"), ("b", "c")]


def test_numbers_and_gaps():
    rng = np.random.default_rng(0)
    x = rng.random(300)
    table = {"x": np.where(rng.random(300) < 0.1, np.nan, x), "y": (x > 0.5) ^ (rng.random(300) < 0.1)}
    net = natbn.bootstrap(table, 3).consensus()
    assert net.cuts("x")
    assert len(net.arcs) == 1
    assert natbn.cross_validate(table, 3).mean > natbn.cross_validate(table, 3, max_parents=0).mean + 0.1


def test_leaving_one_out_by_hand():
    expected = (7 * np.log(7 / 11) + 3 * np.log(3 / 11)) / 10
    for table in {"a": [0] * 7 + [1] * 3}, natbn.Dataset({"a": [0, 1]}, weights=[7, 3]):
        result = natbn.cross_validate(table, 10, prior=1)
        assert float(result) == result.mean == pytest.approx(expected)
        assert result.standard_error == pytest.approx(np.std(result.scores, ddof=1) / np.sqrt(10))


def test_huge_frequencies_are_split_among_the_folds():
    result = natbn.cross_validate(natbn.Dataset({"a": [0, 1]}, weights=[3e9, 1e9]), 4)
    assert result.mean == pytest.approx(0.75 * np.log(0.75) + 0.25 * np.log(0.25))
    assert sum(net.learning["records"] for net in result.networks) == 3 * 4e9


def outcomes(data, **options):
    result = natbn.bootstrap(data.take(slice(100)), 9, **options)
    return result.strength, result.direction, result.undecided, natbn.cross_validate(data, 3, **options)


def test_threads_processes_and_progress_change_nothing(data):
    expected = outcomes(data, threads=1)
    assert outcomes(data, threads=3, progress=True) == outcomes(data, n_jobs=1) == expected
    assert outcomes(data, n_jobs=2) == expected
    assert outcomes(data, seed=1) != expected


@pytest.fixture
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        yield client


def test_a_dask_cluster_gives_the_same_on_one_thread_a_run(data, cluster):
    def watch():
        begin, Workers.counts = Workers.__init__, []

        def counted(self, threads):
            begin(self, threads)
            Workers.counts.append(self.count)

        Workers.__init__ = counted

    cluster.run(watch)
    with joblib.parallel_config(backend="dask"):
        remote = outcomes(data)
    assert remote == outcomes(data)
    assert set().union(*cluster.run(lambda: Workers.counts).values()) == {1}


def test_a_dask_group_by_gives_the_network_of_its_rows(data):
    frame = pd.DataFrame(data.to_numpy(), columns=data.names)
    rows = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)

    def counted(rows):
        table = rows.groupby(data.names, dropna=False, observed=True).size().compute()
        return natbn.Dataset(table.reset_index(name="count"), weights="count")

    assert natbn.learn(counted(rows), **QUICK) == natbn.learn(frame, **QUICK)
    assert natbn.learn(counted(rows.assign(y=rows.y.where(rows.a == 0)))).learning["records"] == len(frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: natbn.bootstrap(data, 0), "n is 0"),
        (lambda data: natbn.bootstrap(data, 2, scor="k2"), "'scor'"),
        (lambda data: natbn.bootstrap(data, 2, score="k3"), "'k3'"),
        (lambda data: natbn.bootstrap(data, 2, n_jobs=0), "n_jobs is 0"),
        (lambda data: natbn.bootstrap(data.take([]), 2), "no rows"),
        (lambda data: natbn.bootstrap(data, 2).consensus(50), "threshold is 50"),
        (lambda data: natbn.cross_validate(data, 1), "folds is 1"),
        (lambda data: natbn.cross_validate(data, 2001), "only 2,000 records"),
    ],
)
def test_mistakes_are_named(data, call, message):
    with pytest.raises(natbn.NatbnError, match=message):
        call(data)


def test_cross_validation_counts_the_rows_that_it_estimated(monkeypatch):
    records = natbn.random_network(6, max_parents=2, seed=0).sample(200, seed=0)
    codes = records.codes.copy()
    codes[:3, 1:] = -1
    gappy, original = natbn.Dataset.from_codes(records.variables, codes), natbn.Network.log_likelihood
    options = {"folds": 2, "search": "hill-climb", "required": [(records.names[1], records.names[0])]}
    exact = natbn.cross_validate(gappy, **options)
    monkeypatch.setattr(
        natbn.Network, "log_likelihood", lambda *given, **more: original(*given, **more, memory_limit=8)
    )
    found = natbn.cross_validate(gappy, **options)
    assert (exact.estimated_rows, found.estimated_rows) == (0, 3)
    assert "3 rows estimated" in repr(pickle.loads(pickle.dumps(found)))
    assert found.mean == pytest.approx(exact.mean, abs=1e-3)
    with pytest.raises(natbn.TooLarge):
        natbn.cross_validate(gappy, tolerance=0, **options)


@pytest.mark.parametrize("kind", [None, "frequency", "sampling"])
def test_resampling_makes_no_dependence_of_noise(kind):
    rng = np.random.default_rng(0)
    weights = {None: None, "frequency": np.ones(600), "sampling": rng.uniform(40, 50, 600)}[kind]
    runs = natbn.bootstrap(natbn.Dataset(rng.integers(5, size=(600, 6)), weights=weights), 10)
    assert max(runs.strength.values(), default=0) < 0.5
