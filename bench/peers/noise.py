"""False arcs: among independent columns, and among those that resampling vouches for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import natbn
from bench.harness import Row, public_network, timed

COLUMNS, ROWS, SEEDS = 30, (30, 150, 1_000, 5_000), range(1, 6)


def noise(kind: str, states: int, rows: int, seed: int) -> natbn.Dataset:
    """Independent columns. With 0 states they are numbers."""
    rng = np.random.default_rng([seed, rows, states])
    if states:
        margins = rng.dirichlet(np.full(states, 0.7), COLUMNS) if kind == "skewed" else [None] * COLUMNS
        columns = [rng.choice(states, rows, p=margin) for margin in margins]
    else:
        columns = [*rng.normal(size=(10, rows)), *rng.lognormal(size=(10, rows)), *rng.integers(0, 60, (10, rows))]
    if kind == "20% missing":
        columns = [np.where(rng.random(rows) < 0.2, np.nan, column) for column in columns]
    table = {f"v{at}": column for at, column in enumerate(columns)}
    weights = rng.lognormal(0, 0.7, rows) if kind == "weighted" else None
    return natbn.Dataset(table, states=dict.fromkeys(table, range(states)) if states else None, weights=weights)


def false_arcs() -> Iterator[Row]:
    cases = [(kind, states) for kind in ("even", "skewed") for states in (2, 3, 5, 10, 20)]
    cases += [("even", 0)] + [(kind, states) for kind in ("20% missing", "weighted") for states in (3, 10, 0)]
    for kind, states in cases:
        runs = [[timed(partial(natbn.learn, noise(kind, states, n, seed), threads=1)) for seed in SEEDS] for n in ROWS]
        arcs = ", ".join(f"{mean(len(net.arcs) for _, net in own):.1f}" for own in runs)
        workload = f"{states} states, {kind}" if states else f"numbers, {kind}".removesuffix(", even")
        yield Row("Learn from noise", workload, mean(seconds for own in runs for seconds, _ in own), note=arcs)


def strong_arcs(data: Path, seeds: range = range(1, 4), runs: int = 30) -> Iterator[Row]:
    for name in ("child", "alarm"):
        source, times, false, found = public_network(data, name), [], 0, 0
        truth = set(map(frozenset, source.arcs))
        for seed in seeds:
            seconds, result = timed(partial(natbn.bootstrap, source.sample(1_000, seed=seed), runs, threads=1))
            strong = {frozenset(pair) for pair, share in result.strength.items() if share >= 0.8}
            times, false, found = [*times, seconds], false + len(strong - truth), found + len(strong & truth)
        note = f"of strength 0.8: {false} false, and {found} of {len(truth) * len(seeds)} true"
        yield Row(f"Bootstrap, {runs} runs", f"{name}, 1,000 rows", mean(times), note=note)


def run(data: Path) -> Iterator[Row]:
    yield from false_arcs()
    yield from strong_arcs(data)
