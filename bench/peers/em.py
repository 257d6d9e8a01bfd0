"""EM and structural EM on alarm, with cells missing completely at random."""

import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from statistics import mean

import numpy as np

import natbn
from bench.harness import Row, best_time, timed
from bench.sources import with_gaps


def run(data: Path) -> Iterator[Row]:
    source = natbn.load(data / "networks" / "alarm.bif")
    yield from mostly_missing(source)
    yield from beside_pyagrum(source)


def mostly_missing(source: natbn.Network, seeds: range = range(1, 4)) -> Iterator[Row]:
    test = source.sample(50_000, seed=0)
    jobs = {"EM": partial(natbn.fit, source.arcs, local="table"), "Structural EM": natbn.learn}
    for (job, call), rows in product(jobs.items(), (2_000, 20_000)):
        runs = [timed(partial(call, with_gaps(source.sample(rows, seed=seed), 0.7, seed), threads=1)) for seed in seeds]
        errors = [f"{(source.log_likelihood(test) - net.log_likelihood(test)).mean():.3f}" for _, net in runs]
        yield Row(
            job, f"alarm, {rows:,} rows, 70% missing", mean(run[0] for run in runs), note=f"KL {', '.join(errors)}"
        )


def beside_pyagrum(source: natbn.Network, rows: int = 5000) -> Iterator[Row]:
    """From scratch, with a prior of 1 for each cell."""
    records = with_gaps(source.sample(rows, seed=0), 0.1, 0)

    def fit() -> natbn.Network:
        return natbn.fit(source.arcs, records, local="table", prior=1, threads=1)

    def quality(net: natbn.Network) -> str:
        likelihood = net.log_likelihood(records).sum()
        return f"{likelihood:,.2f} ({likelihood + sum(np.log(net.table(v)).sum() for v in net.variables):,.2f})"

    row = Row("EM", f"alarm, {rows:,} rows, 10% missing", best_time(fit))
    if find_spec("pyagrum") is None:
        yield row
        return
    import pyagrum as gum

    template = source.to_pyagrum()
    learner = gum.BNLearner(records.to_pandas().astype(object).fillna("?"), template, ["?"])
    learner.setNumberOfThreads(1)
    gum.setNumberOfThreads(1)
    gum.initRandom(1)
    learner.useSmoothingPrior(1)
    learner.useEM(1e-4)
    start = time.perf_counter()
    fitted = learner.learnParameters(template.dag())
    seconds = time.perf_counter() - start
    note = f"log-likelihood (penalised) {quality(fit())} to {quality(natbn.from_pyagrum(fitted))}"
    yield row._replace(peer="pyAgrum", peer_seconds=seconds, note=note)
