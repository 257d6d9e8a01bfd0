"""Each stated limit is refused before the work starts: in a process with little memory to spare."""

import os
import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's"),
    pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="ASan reserves terabytes of addresses"),
]

SCRIPT = """
import functools, gzip, resource, sys
from pathlib import Path
import numpy as np
import natbn
from natbn import nml

def star(n):
    '''A NAT "y" of n coins.'''
    causes = [f"x{i}" for i in range(n)]
    families = dict.fromkeys(causes, natbn.Table([], [0.5, 0.5]))
    families["y"] = natbn.Nat(natbn.dual(*causes), dict.fromkeys(causes, [[0.5, 0.5]]))
    return natbn.Network(dict.fromkeys(families, [0, 1]), families)

def many_tables(n):
    '''n tables of 2^20 cells.'''
    families = {f"y{i}": natbn.Table(["x"], np.broadcast_to(2**-10, (1024, 1024))) for i in range(n)}
    families["x"] = natbn.Table([], np.full(1024, 2**-10))
    return natbn.Network(dict.fromkeys(families, range(1024)), families)

def dense():
    return natbn.random_network(300, max_parents=6, extra_arcs=4, seed=0)

def load(name, contents):
    Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    natbn.load(name)

def default_row(n):
    '''A short BIF file whose last table has n parents.'''
    names = [f"x{i}" for i in range(n)]
    text = "network n {}" + "".join(f"variable {v} {{ type discrete [2] {{a, b}}; }}" for v in [*names, "y"])
    text += "".join(f"probability ({v}) {{ table 0.5, 0.5; }}" for v in names)
    return text + f"probability (y | {', '.join(names)}) {{ default 0.5, 0.5; }}"

def columns(n, states):
    labels = [f"s{i}" for i in range(states)]
    return natbn.Dataset({f"x{i}": labels for i in range(n)}, states={f"x{i}": labels for i in range(n)})

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
try:
    exec(sys.argv[1])
except natbn.NatbnError as error:
    print(type(error).__name__, error)
"""

TOO_LARGE = {
    "states": ("natbn.Network({'x': range(40_000)}, {'x': natbn.Table([], [1])})", "32,767"),
    "declared states": ("natbn.Dataset({'x': [1]}, states={'x': range(40_000)})", "32,767"),
    "table": ("star(26).table('y')", "67,108,864"),
    "tabular twin": ("star(1000).to_tabular()", "67,108,864"),
    "fitted table": ("natbn.fit([(f'x{i}', 'x0') for i in range(1, 40)], columns(40, 2), local='table')", "67,108,864"),
    "fitted NAT": ("natbn.fit([('x1', 'x0'), ('x2', 'x0')], columns(3, 1000), local='nat')", "4,096"),
    "gates": ("functools.reduce(lambda t, i: (natbn.dual, natbn.direct)[i % 2](t, str(i)), range(10**6), 'x')", "100"),
    "counted NATs": ("natbn.count_nats(10**9)", "1,000"),
    "columns": ("natbn.learn(columns(5001, 2))", "5,000"),
    "random network": ("natbn.random_network(10**9)", "1,000,000"),
    "random arcs": ("natbn.random_network(10**5, extra_arcs=10**4)", "1,000,000"),
    "sample": ("star(3).sample(10**12)", "17,179,869,184"),
    "query": ("dense().query(method='exact')", "memory_limit"),
    "query at any limit": ("dense().query(memory_limit=1e30, tolerance=0)", "16 GiB"),
    "joint": ("star(40).joint([f'x{i}' for i in range(40)])", "memory_limit"),
    "joint's axes": ("star(70).joint([f'x{i}' for i in range(70)])", "64 axes"),
    "imputation": ("star(60).impute({'y': [1]}, absent='missing', tolerance=0)", "memory_limit"),
    "normaliser": ("nml.log_regret_network([5] * 4, [(0, 2), (1, 2), (2, 3), (0, 3)], 10**6)", "10^9.3"),
    "naive Bayes": ("nml.log_regret_naive_bayes(5, [3, 3], 10**9)", "10^9.3"),
    "picture": ("natbn.plot.network(star(2000)).save('a.svg')", "2,500"),
    "saved NATs": ("star(40).save('a.bif')", "gates=True"),
    "saved tables": ("many_tables(17).save('a.json')", "16,777,216"),
}
BAD_FILES = {
    "inflating": ("load('a.bif.gz', gzip.compress(b' ' * 2**24) * 1000)", "268,435,456"),
    "long file": ("open('a.bif', 'wb').truncate(2**33); natbn.load('a.bif')", "268,435,456"),
    "default rows": ("load('a.bif', default_row(25))", "4,194,304"),
    "declared table": ("load('a.bif', default_row(50))", "67,108,864"),
    "declared states": ("load('a.uai', 'BAYES 1 9999999999 1 1 0 2 0.5 0.5')", "32,767"),
    "nested JSON": ("load('a.json', '[' * 10**7)", "256"),
    "nested XML": ("load('a.xml', '<BIF>' * 10**6)", "100"),
    "nested NET": (
        """load('a.net', 'net {} node x { states = ("a" "b"); } potential (x) { data = ' + '(' * 10**7)""",
        "64",
    ),
    "XML entities": (
        """load('a.xml', '<!DOCTYPE BIF [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><BIF>&b;</BIF>')""",
        "entit",
    ),
}


def refusal(job, folder):
    """The class and message of the error that the job raises."""
    # Each thread's heap, and Arrow's own allocator, would reserve addresses that they never fill.
    env = os.environ | {"MALLOC_ARENA_MAX": "1", "ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", SCRIPT, job], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_job_past_a_limit_is_refused(name, tmp_path):
    job, limit = TOO_LARGE[name]
    message = refusal(job, tmp_path)
    assert message.startswith("TooLarge")
    assert limit in message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_file_past_a_limit_is_refused(name, tmp_path):
    job, limit = BAD_FILES[name]
    message = refusal(job, tmp_path)
    assert message.startswith("FormatError")
    assert limit in message
