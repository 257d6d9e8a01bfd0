"""Queries, planning and sampling beside pyAgrum, pgmpy, PyBNesian and bnlearn."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import natbn
from bench.harness import Row, best_time
from bench.outside import run_pybnesian, run_r
from natbn.model.model import Model

SAMPLED_ROWS = 100_000

PYBNESIAN = """
import json, sys, time
import pandas as pd, pybnesian
data = pd.read_csv(sys.argv[1], dtype="category")
for name in data:  # PyBNesian refuses Arrow's large strings.
    data[name] = data[name].cat.rename_categories(data[name].cat.categories.astype(object))
model = pybnesian.DiscreteBN(list(data.columns), [tuple(arc) for arc in pd.read_csv(sys.argv[2]).values])
model.fit(data)
times = []
for seed in range(5):
    start = time.perf_counter()
    model.sample(int(sys.argv[3]), seed)
    times.append(time.perf_counter() - start)
print(json.dumps(min(times)))
"""

BNLEARN = """
arguments <- commandArgs(TRUE)
data <- read.csv(arguments[1], colClasses = "factor")
graph <- bnlearn::empty.graph(names(data))
bnlearn::arcs(graph) <- as.matrix(read.csv(arguments[2]))
model <- bnlearn::bn.fit(graph, data, method = "bayes")
cat(min(replicate(5, system.time(bnlearn::rbn(model, as.integer(arguments[3])))[["elapsed"]])), "\\n")
"""


def random_evidence(net: natbn.Network, seed: int, count: int = 5) -> dict[str, Any]:
    """Some cells of a sampled record, which are therefore possible together."""
    record, names = net.sample(1, seed=seed).codes[0], net.variables
    chosen = np.random.default_rng(seed).permutation(len(names))[:count]
    return {names[at]: net.states(names[at])[record[at]] for at in chosen}


def with_gaps(net: natbn.Network, n: int, share: float) -> natbn.Dataset:
    """Sampled records, with a share of their cells missing at random."""
    codes = net.sample(n, seed=0).codes
    gaps = np.random.default_rng(0).random(codes.shape) < share
    return natbn.Dataset.from_codes(net.model.variables, np.where(gaps, -1, codes))


def _mean_time(answer: Callable[[dict[str, Any]], object], cases: list[dict[str, Any]]) -> float:
    """Over the cases, which take turns so that no engine can keep the last answer."""
    turns = cycle(cases)
    return best_time(lambda: [answer(next(turns)) for _ in cases]) / len(cases)


def _first_query(net: natbn.Network, evidence: dict[str, Any]) -> object:
    fresh = Model(net.model.variables, net.model.families, trusted=True) if net.model.gates else net.model
    return natbn.Network.from_model(fresh).query(evidence).probabilities


def _pyagrum(net: natbn.Network, cases: list[dict[str, Any]], first: bool) -> float | None:
    """The faster engine's time, with a new engine for each query if `first`."""
    if not find_spec("pyagrum"):
        return None
    import pyagrum

    pyagrum.setNumberOfThreads(1)
    twin, names = net.to_pyagrum(), net.variables
    indices = [{name: net.states(name).index(state) for name, state in case.items()} for case in cases]

    def answer(kind: Any, kept: Any, evidence: dict[str, int]) -> object:
        engine = kind(twin) if first else kept
        engine.setEvidence(evidence)
        engine.makeInference()
        return [engine.posterior(name) for name in names]

    kinds = pyagrum.ShaferShenoyInference, pyagrum.LazyPropagation
    return min(_mean_time(partial(answer, kind, kind(twin)), indices) for kind in kinds)


def _pgmpy(net: natbn.Network, cases: list[dict[str, Any]]) -> float | None:
    if not find_spec("pgmpy"):
        return None
    from pgmpy.inference import VariableElimination

    engine = VariableElimination(net.to_pgmpy())
    return _mean_time(
        lambda case: [engine.query([name], case, show_progress=False) for name in net.variables if name not in case],
        cases,
    )


def _queries(name: str, net: natbn.Network, note: str = "") -> Iterator[Row]:
    cases = [random_evidence(net, seed) for seed in range(5)]
    planning = _mean_time(partial(_first_query, net), cases)
    if name == "munin1":
        yield Row("all marginals, with planning", name, planning, "pgmpy", _pgmpy(net, cases), note)
        return
    if not net.plan(cases[0]).pruned:  # Pruned plans are made for each set of observed variables.
        planned = _mean_time(lambda case: net.query(case).probabilities, cases)
        yield Row("all marginals", name, planned, "pyAgrum", _pyagrum(net, cases, False), note)
    yield Row("all marginals, with planning", name, planning, "pyAgrum", _pyagrum(net, cases, True), note)


def _sampling(name: str, net: natbn.Network) -> Iterator[Row]:
    """The peers sample from tables that they fit to natbn's records, which costs them the same."""
    seconds = best_time(lambda: net.sample(SAMPLED_ROWS, seed=0, threads=1))
    every_state = np.arange(max(map(len, net.model.variables)))[:, None] % list(map(len, net.model.variables))
    codes = np.concatenate([net.sample(20_000, seed=1).codes, every_state])
    with tempfile.TemporaryDirectory() as folder:
        records, arcs = Path(folder, "records.csv"), Path(folder, "arcs.csv")
        np.savetxt(records, codes, "s%d", ",", header=",".join(net.variables), comments="")
        np.savetxt(arcs, net.arcs, "%s", ",", header="from,to", comments="")
        for peer, runner, script in ("PyBNesian", run_pybnesian, PYBNESIAN), ("bnlearn", run_r, BNLEARN):
            yield Row(f"sample {SAMPLED_ROWS:,} rows", name, seconds, peer, runner(script, records, arcs, SAMPLED_ROWS))


def run(data: Path) -> Iterator[Row]:
    """All marginals given five observations, and forward sampling."""
    for name in "alarm", "hepar2", "win95pts", "andes", "pigs", "cpcs360b", "munin1":
        net = natbn.load(next(data.glob(f"networks/{name}.bif*")))
        yield from _queries(name, net)
        if name == "cpcs360b":
            yield from _queries(f"{name}, compressed", natbn.compress(net), "the peer has its tabular twin")
        if name in ("alarm", "andes"):
            yield from _sampling(name, net)
    for seed in 1, 2, 3:
        source = natbn.random_network(80, seed=seed)
        yield from _queries(f"NAT source {seed}", source, "the peer has its tabular twin")
