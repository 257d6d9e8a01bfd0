"""Learning and fitting networks of tables."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from subprocess import TimeoutExpired

import numpy as np

import natbn
from bench.harness import Row, best_time, public_network
from bench.rivals import bnlearn, fresh, pybnesian, tables_on

_NML = {"score": "fnml"}, {"score": "qnml"}
_PATIENCE = 120
CLIMBS = [
    *[("alarm", rows) for rows in (5_000, 100_000, 1_000_000)],
    *[("hepar2", 20_000), ("andes", 5_000), ("pigs", 5_000)],
]
SHUFFLED = [(name, rows) for name in ("child", "munin1", (4, 4), (4, 12), (12, 12)) for rows in (20_000, 200_000)]
"""Variables of many states, in random order: public networks, and random ones with their least and most states."""


def random_tables(least: int, most: int, seed: int, n_variables: int = 50) -> natbn.Network:
    """Each variable has up to three parents, and each row of its table is drawn from Dirichlet(1/2)."""
    rng = np.random.default_rng(seed)
    sizes, families = rng.integers(least, most + 1, n_variables), {}
    for child, size in enumerate(sizes):
        parents = rng.permutation(child)[: rng.integers(4)]
        rows = rng.dirichlet(np.full(size, 0.5), tuple(sizes[parents]))
        families[f"v{child}"] = natbn.Table([f"v{parent}" for parent in parents], rows)
    return natbn.Network({f"v{at}": range(size) for at, size in enumerate(sizes)}, families)


def _workloads(data: Path) -> Iterator[tuple[str, natbn.Network, natbn.Dataset]]:
    for name, rows in CLIMBS:
        source = public_network(data, name)
        yield f"{name}, {rows:,} rows", source, source.sample(rows, seed=1)
    for kind, rows in SHUFFLED:
        if isinstance(kind, str):
            name, source = kind, public_network(data, kind)
        else:
            name, source = f"random, {' to '.join(map(str, sorted(set(kind))))} states", random_tables(*kind, seed=1)
        records = source.sample(rows, seed=1)
        order = np.random.default_rng(1).permutation(len(records.variables))
        shuffled = natbn.Dataset.from_codes([records.variables[at] for at in order], records.codes[:, order])
        yield f"{name}, shuffled, {rows:,} rows", source, shuffled


def _learn(records: natbn.Dataset, threads: int = 1, **options: str) -> natbn.Network:
    return natbn.learn(fresh(records), threads=threads, **{"score": "bdeu", "search": "hill-climb", **options})


def run(data: Path) -> Iterator[Row]:
    for workload, source, records in _workloads(data):
        # In turns, so that a change in the machine's load falls on all four alike.
        calls = [partial(_learn, records, **options) for options in ({}, {"threads": 2}, *_NML)]
        one, two, *others = map(min, zip(*([best_time(call, 0.25) for call in calls] for _ in range(4)), strict=True))
        per_arc = one / len(calls[0]().arcs)
        fnml, qnml = (seconds / len(call().arcs) / per_arc for seconds, call in zip(others, calls[2:], strict=True))
        note = f"two threads {one / two:.2f}× one; an arc takes {fnml:.2f}× as long with fNML, {qnml:.2f}× with qNML"
        try:
            peer = pybnesian(records, patience=_PATIENCE)
        except TimeoutExpired:
            peer, note = None, f"PyBNesian was stopped after {_PATIENCE} s; {note}"
        yield Row.beside("Hill climbing, BDeu", workload, one, "PyBNesian", peer, note)
        if len(records) == 1_000_000:
            seconds = best_time(lambda source=source, records=records: natbn.fit(source, fresh(records), threads=1))
            yield Row.beside("Fit tables", workload, seconds, "PyBNesian", pybnesian(records, source))
    for name, rows in CLIMBS[:1] + CLIMBS[3:]:
        records = public_network(data, name).sample(rows, seed=1)
        tabu, note = bnlearn(records, "tabu", "bde"), ""
        if tabu:
            ours, theirs = _learn(records, search="order"), tables_on(tabu.arcs, records, "bdeu")
            note = f"scores {ours.learning['total'] - theirs.learning['total']:+,.1f} nats against the peer"
        seconds = best_time(partial(_learn, records, search="order"))
        yield Row.beside("Order search, BDeu", f"{name}, {rows:,} rows", seconds, "bnlearn tabu", tabu, note)
