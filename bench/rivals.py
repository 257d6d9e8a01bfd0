"""The peers' learners, each as a function of a Dataset that returns None if the peer is absent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import natbn
from bench.outside import run_pybnesian, run_r

_PYBNESIAN = """
import json, sys, time
import numpy as np, pandas as pd, pybnesian as pbn

codes, arcs = np.load(sys.argv[1]), json.loads(sys.argv[2])
frame = pd.DataFrame({
    f"v{at}": pd.Categorical.from_codes(column, pd.Index([f"s{s}" for s in range(column.max() + 1)], object))
    for at, column in enumerate(codes.T)
})
times = []
while sum(times) < 1:
    start = time.perf_counter()
    net = pbn.DiscreteBN(list(frame.columns), [(f"v{parent}", f"v{child}") for parent, child in arcs or ()])
    if arcs is None:
        net = pbn.GreedyHillClimbing().estimate(pbn.ArcOperatorSet(), pbn.BDe(frame, 1), net)
    else:
        net.fit(frame)
    times.append(time.perf_counter() - start)
print(json.dumps([min(times), [[int(name[1:]) for name in arc] for arc in net.arcs()]]))
"""

_BNLEARN = """
if (!requireNamespace("bnlearn", quietly = TRUE)) { cat("null\\n"); quit() }
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1], header = FALSE, colClasses = "factor")
for (name in names(rows)) if (nlevels(rows[[name]]) < 2) levels(rows[[name]]) <- c(levels(rows[[name]]), "unseen")
search <- getExportedValue("bnlearn", arguments[2])
times <- c()
while (sum(times) < 1) times <- c(times, system.time(net <- suppressWarnings(search(rows, score = arguments[3])))[[3]])
ends <- matrix(match(net$arcs, names(rows)) - 1, ncol = 2)
cat("[", min(times), ", [", paste(sprintf("[%d, %d]", ends[, 1], ends[, 2]), collapse = ", "), "]]\\n", sep = "")
"""


class Learned(NamedTuple):
    """A peer's time, with the data in memory, and its arcs."""

    seconds: float
    arcs: list[tuple[str, str]]


def _named(result: list | None, dataset: natbn.Dataset) -> Learned | None:
    names = dataset.names
    return result and Learned(result[0], [(names[parent], names[child]) for parent, child in result[1]])


@contextmanager
def _scratch(name: str) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder, name)


def pybnesian(
    dataset: natbn.Dataset, fit: natbn.Network | None = None, patience: float | None = None
) -> Learned | None:
    """Hill climbing with BDeu(1) or, given a network, fitting its tables."""
    arcs = "null" if fit is None else str([[fit.variables.index(name) for name in arc] for arc in fit.arcs])
    with _scratch("codes.npy") as path:
        np.save(path, dataset.codes)
        return _named(run_pybnesian(_PYBNESIAN, path, arcs, patience=patience), dataset)


def bnlearn(dataset: natbn.Dataset, search: str, score: str) -> Learned | None:
    """`search` is "hc" or "tabu", and `score` one of bnlearn's names."""
    with _scratch("codes.csv") as path:
        np.savetxt(path, dataset.codes, "%d", ",")
        return _named(run_r(_BNLEARN, path, search, score), dataset)


def pyagrum(dataset: natbn.Dataset) -> Learned | None:
    """Hill climbing with K2, its best setting on NAT networks."""
    if not find_spec("pyagrum"):
        return None
    import pyagrum

    with _scratch("records.csv") as path:
        dataset.save(path)
        learner = pyagrum.BNLearner(str(path))
    learner.setNumberOfThreads(1)
    learner.useGreedyHillClimbing()
    learner.useScoreK2()
    start = time.perf_counter()
    graph = learner.learnDAG()
    return _named([time.perf_counter() - start, graph.arcs()], dataset)


def tables_on(arcs: list[tuple[str, str]], dataset: natbn.Dataset, score: str) -> natbn.Network:
    """A peer's graph with the parameters that go with its score."""
    others = [(a, b) for a in dataset.names for b in dataset.names if a != b]
    barred = sorted(set(others) - set(arcs))
    return natbn.learn(dataset, score=score, search="hill-climb", required=arcs, forbidden=barred)


def fresh(dataset: natbn.Dataset) -> natbn.Dataset:
    """The same records without their bitsets and merged frequencies, which a timed call must build itself."""
    return natbn.Dataset.from_codes(dataset.variables, dataset.codes)
