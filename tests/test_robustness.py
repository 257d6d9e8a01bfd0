"""The same answers under threads, forks and pickles, from odd arrays and huge weights; and saves that lose nothing."""

import itertools
import math
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
from drawn import EXAMPLES

import natbn
from natbn import nml
from natbn.scores import SCORES
from natbn_core.common.cpu import cpu_path

posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs fork and resource limits")


def inputs():
    """A network, its records, and those with gaps, all with empty caches."""
    source = natbn.random_network(10, max_parents=4, extra_arcs=0.3, seed=1)
    data = source.sample(700, seed=0)
    gaps = np.random.default_rng(0).random(data.codes.shape) < 0.05
    gapped = natbn.Dataset.from_codes(data.variables, np.asfortranarray(np.where(gaps, -1, data.codes), np.int8))
    return natbn.Network.from_model(source.model), data, gapped


JOBS = [
    lambda net, data, gapped: [net.query({name: 1}).probabilities.tolist() for name in net.variables * 3],
    lambda net, data, gapped: [net.query(do={name: 1}).probabilities.tolist() for name in net.variables],
    lambda net, data, gapped: net.query({net.variables[0]: 1}, method="sample", samples=999).probabilities.tolist(),
    lambda net, data, gapped: (net.joint(net.variables[:3]).tolist(), net.most_probable({net.variables[0]: 1})),
    lambda net, data, gapped: net.log_likelihood(gapped, threads=2).tolist(),
    lambda net, data, gapped: net.predict_proba(gapped, net.variables[3], threads=2).tolist(),
    lambda net, data, gapped: net.impute(gapped, threads=2).codes.tolist(),
    lambda net, data, gapped: net.sample(3000, seed=1, threads=2).codes.tolist(),
    lambda net, data, gapped: natbn.score(net, data).total,
    lambda net, data, gapped: natbn.learn(data, threads=2),
    lambda net, data, gapped: natbn.learn(data, score="fnml", search="hill-climb", threads=2),
    lambda net, data, gapped: natbn.learn(gapped, score="bdeu", threads=2),
    lambda net, data, gapped: natbn.fit(net, gapped, threads=2),
    lambda net, data, gapped: natbn.compress(net.to_tabular()),
]


def answers(*shared):
    return [job(*shared) for job in JOBS]


@pytest.fixture(scope="module")
def expected():
    return answers(*inputs())


def test_threads_share_one_network_and_one_dataset(expected):
    shared, together = inputs(), Barrier(4, timeout=300)

    def work(_):
        found = []
        for job in JOBS:
            together.wait()  # So that all meet each cache while it is empty.
            found.append(job(*shared))
        return found

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(together.parties) as pool:
            assert list(pool.map(work, range(together.parties))) == [expected] * together.parties
            assert list(pool.map(lambda job: job(*shared), JOBS)) == expected
    finally:
        sys.setswitchinterval(interval)


@posix
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("used", [False, True], ids=["fresh", "after threads"])
def test_a_forked_child_gives_the_same_answers(expected, used):
    shared, table = inputs(), natbn.read_table(EXAMPLES / "visits.csv").codes.tolist()
    if used:
        answers(*shared)
    context = multiprocessing.get_context("fork")
    results = context.Queue()

    def work():
        results.put((answers(*shared), natbn.read_table(EXAMPLES / "visits.csv").codes.tolist()))

    child = context.Process(target=work)
    child.start()
    try:
        assert results.get(timeout=120) == (expected, table)
    finally:
        child.kill()
        child.join()


@pytest.mark.parametrize("protocol", [2, 5])
def test_pickles_give_the_same_answers_and_hold_no_caches(expected, protocol):
    shared = inputs()
    size = len(pickle.dumps(shared, protocol))
    answers(*shared)
    saved = pickle.dumps(shared, protocol)
    assert len(saved) < 1.1 * size
    net, data, gapped = pickle.loads(saved)
    assert answers(net, data, gapped) == expected
    assert not data.codes.flags.writeable
    assert not any(net.table(name).flags.writeable for name in net.variables)


def test_results_can_be_pickled():
    net = inputs()[0]
    posterior, histogram = net.query({net.variables[0]: 1}), nml.histogram(np.arange(99) ** 2)
    assert pickle.loads(pickle.dumps(posterior))[net.variables[1]] == posterior[net.variables[1]]
    assert pickle.loads(pickle.dumps(histogram)) == histogram


def test_the_environment_caps_the_instruction_set():
    paths, script = ["portable", "avx2", "avx512"], "from natbn_core.common.cpu import cpu_path; print(cpu_path())"
    found = [
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"NATBN_CPU": cap}, text=True).strip()
        for cap in paths
    ]
    assert found == [min(cap, found[-1], key=paths.index) for cap in paths]
    assert cpu_path() == found[paths.index(os.environ.get("NATBN_CPU", "avx512"))]


def read_only(array):
    array = array.copy()
    array.setflags(write=False)
    return array


LAYOUTS = {
    "read-only": read_only,
    "strided": lambda array: read_only(np.stack([array, array + 1], axis=-1))[..., 0],
    "backwards": lambda array: np.flip(np.flip(array).copy()),
    "by column": np.asfortranarray,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": lambda array: np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape),
}
RNG = np.random.default_rng(0)
CELLS, WEIGHTS, VALUES = RNG.integers(2, size=(300, 3)), RNG.random(300), RNG.lognormal(size=300)
CELLS[:250, 2] = CELLS[:250, 0] | CELLS[:250, 1]


def by_hand(laid):
    rows = laid(np.array([[0.2, 0.8], [0.7, 0.3]]))
    nat = natbn.Nat(natbn.direct("a", "b"), {"a": rows[:1], "b": rows[1:]})
    families = {"a": natbn.Table([], rows[0]), "b": natbn.Table(["a"], rows), "c": nat}
    return natbn.Network({name: [0, 1] for name in families}, families)


ARRAY_JOBS = {
    "learn": lambda laid: natbn.learn(natbn.Dataset(laid(CELLS), weights=laid(WEIGHTS))),
    "floats": lambda laid: natbn.learn(laid(np.column_stack([CELLS, VALUES + CELLS[:, 0]]))),
    "columns": lambda laid: natbn.learn({"a": laid(CELLS[:, 0]), "b": laid(VALUES + 9 * CELLS[:, 0])}),
    "take": lambda laid: natbn.learn(natbn.Dataset(CELLS).with_weights(laid(WEIGHTS)).take(laid(np.arange(99)))),
    "families": lambda laid: by_hand(laid).query({"c": 1}).probabilities.tolist(),
    "likelihoods": lambda laid: by_hand(np.array).query(likelihoods={"c": laid(WEIGHTS[:2])}).probabilities.tolist(),
    "batch": lambda laid: by_hand(np.array).predict_proba(laid(CELLS), "c").tolist(),
    "histogram": lambda laid: nml.histogram(laid(VALUES)).pdf(laid(VALUES)).tolist(),
    "regret": lambda laid: nml.log_regret(laid(CELLS + 2), laid(CELLS * 99)).tolist(),
    "code length": lambda laid: nml.code_length(laid(CELLS[:20]), laid(np.array([2, 2, 2])), [(0, 1), (0, 2)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("job", ARRAY_JOBS)
def test_the_layout_of_an_array_does_not_matter(job, layout):
    assert ARRAY_JOBS[job](LAYOUTS[layout]) == ARRAY_JOBS[job](np.array)


@pytest.fixture(scope="module", params=[2.0**40, 2.0**52], ids=["2^40", "2^52"])
def census(request):
    """A network, each of its possible records, and whole weights in proportion to their probabilities."""
    net = natbn.random_network(5, max_parents=3, extra_arcs=0.3, seed=2)
    rows = np.array(list(itertools.product(*map(net.states, net.variables))))
    weights = np.round(np.exp(net.log_likelihood(rows)) * request.param)
    return net, rows[weights > 0], weights[weights > 0]


def weighted(net, rows, weights):
    return natbn.Dataset(rows, names=net.variables, weights=weights)


def divergence(found, net, rows, weights):
    return np.average(net.log_likelihood(rows) - found.log_likelihood(rows), weights=weights)


@pytest.mark.parametrize("search", ["order", "hill-climb"])
@pytest.mark.parametrize("score", SCORES)
def test_huge_weights_give_the_source_back(census, score, search):
    found = natbn.learn(weighted(*census), score=score, search=search)
    assert found.learning["records"] == census[2].sum()
    assert abs(divergence(found, *census)) < 1e-6


def test_huge_weights_are_counted_exactly(census):
    net, rows, weights = census
    total = 0.0
    for child in net.variables:
        members = [net.variables.index(name) for name in (*net.parents(child), child)]
        counts = np.zeros(net.table(child).shape)
        np.add.at(counts, tuple(rows[:, members].T), weights)
        for row in counts.reshape(-1, size := counts.shape[-1]):
            total += math.lgamma(size) - math.lgamma(size + row.sum()) + sum(map(math.lgamma, row + 1))
    assert natbn.score(net.to_tabular(), weighted(*census), score="k2").total == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize("gaps", [False, True], ids=["complete", "EM"])
@pytest.mark.parametrize("how", ["tables", "trees", "learn"])
def test_huge_weights_are_fitted(census, how, gaps):
    net, rows, weights = census
    if gaps:
        hidden = [np.where(np.arange(rows.shape[1]) == column, np.nan, rows) for column in range(rows.shape[1])]
        rows, weights = np.vstack(hidden), np.tile(weights, len(hidden))
    data = weighted(net, rows, weights)
    found = natbn.learn(data) if how == "learn" else natbn.fit(net if how == "trees" else net.to_tabular(), data)
    assert abs(divergence(found, *census)) < 1e-4


SAVE = """
import resource, signal, sys
import natbn
net = natbn.random_network(30, max_parents=3, seed=0)
name, killed = sys.argv[1:]
if name.startswith("table"):
    thing = net.sample(99, seed=0)
elif name.startswith("histogram"):
    thing = natbn.nml.histogram([n**3 for n in range(999)])
else:
    thing = natbn.plot.network(net) if name.endswith(".dot") else net
thing.save("whole-" + name)
# Past 64 bytes, a write fails as on a full disk, or the kernel kills the process in the middle of it.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed == "True" else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))
thing.save(name)
"""


@posix
@pytest.mark.parametrize("killed", [False, True], ids=["failed", "killed"])
@pytest.mark.parametrize("name", ["net.json", "net.bif.gz", "net.dot", "table.csv", "table.parquet", "histogram.json"])
def test_an_unfinished_save_leaves_the_old_file_whole(name, killed, tmp_path):
    (tmp_path / name).write_text("old")
    done = subprocess.run([sys.executable, "-c", SAVE, name, str(killed)], cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / name).read_text() == "old"
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert f"NatbnError: cannot write {name}" in done.stderr
        assert {path.name for path in tmp_path.iterdir()} == {name, f"whole-{name}"}
