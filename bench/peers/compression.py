"""Compressing tables into NATs, which no peer does."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import natbn
from bench.harness import Row, best_time
from natbn.model.tree import Leaf, Tree
from natbn.network import Network


def one_table(n_causes: int, n_states: int, noise: float = 0) -> Network:
    """A random NAT with its states in any order, written as a table and mixed with a share of random rows."""
    rng, flat = np.random.default_rng(0), np.ones(n_states)
    causes = [f"c{at}" for at in range(n_causes)]
    rows: dict[Leaf, np.ndarray] = {cause: rng.dirichlet(flat, n_states - 1) for cause in causes}
    rows[natbn.LEAK] = rng.dirichlet(flat, 1)
    trees: list[Tree] = [*rows]
    while len(trees) > 1:
        gate = (natbn.dual, natbn.direct)[rng.integers(2)]
        trees.append(gate(*(trees.pop(rng.integers(len(trees))) for _ in range(2))))
    inactive = {cause: int(rng.integers(n_states)) for cause in causes}
    nat = natbn.Nat(trees[0], dict(rows.items()), inactive=inactive, order=rng.permutation(n_states).tolist())
    states = {name: range(n_states) for name in (*causes, "effect")}
    roots = {cause: natbn.Table([], flat / n_states) for cause in causes}
    exact = Network(states, {**roots, "effect": nat}).table("effect")
    mixed = (1 - noise) * exact + noise * rng.dirichlet(flat, exact.shape[:-1])
    return Network(states, {**roots, "effect": natbn.Table(causes, mixed)})


def run(data: Path) -> Iterator[Row]:
    workloads = {
        "cpcs360b": natbn.load(data / "networks" / "cpcs360b.bif.gz"),
        "a NAT of 12 binary causes": one_table(12, 2),
        "a NAT of 12 ternary causes": one_table(12, 3),
    }
    for name, net in workloads.items():
        call = partial(natbn.compress, net, threads=1)
        report = call().compression.values()
        converted, worst = sum(entry.converted for entry in report), max(entry.worst for entry in report)
        note = f"{converted} of {len(report)} tables converted; worst cell off by {worst:.0e}"
        yield Row("Compress", name, best_time(call), note=note)
