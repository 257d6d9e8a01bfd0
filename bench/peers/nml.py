"""Regrets, and histograms beside mdl-density-histogram and khisto."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from shutil import which

import numpy as np

from bench.harness import Row, best_time
from natbn import nml
from natbn_core.arrays import Floats

SAMPLES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "exponential": lambda rng, n: rng.exponential(size=n),
    "three modes": lambda rng, n: rng.normal(np.resize([-4, 0, 5], n), np.resize([0.2, 1, 0.3], n)),
}


def held_out(train: Floats, test: Floats, precision: float | None) -> str:
    """The lead over NumPy's bins, with one range for both and half a count added to each bin."""
    span = min(train.min(), test.min()), max(train.max(), test.max())

    def likelihood(edges: Floats) -> float:
        counts = np.histogram(train, edges)[0] + 0.5
        return np.histogram(test, edges)[0] @ np.log(counts / counts.sum() / np.diff(edges)) / len(test)

    ours = np.array([span[0], *nml.histogram(train, precision=precision).edges[1:-1], span[1]])
    lead = likelihood(ours) - likelihood(np.histogram_bin_edges(train, "auto", span))
    return f'held-out log-likelihood {lead:+.4f} a value against NumPy\'s bins="auto"'


def run(data: Path) -> Iterator[Row]:
    yield Row("NML regret", "k = 2, n = 10^9", best_time(partial(nml.log_regret, 2, 10**9)))
    peers: list[tuple[str, int, float | None, Callable[[Floats], object]]] = []
    if find_spec("mdl_density_hist"):
        from mdl_density_hist import mdl_optimal_histogram

        for n, step in (1000, 0.1), (10_000, 0.01):
            peers.append(("mdl-density-histogram", n, step, partial(mdl_optimal_histogram, epsilon=step)))
    if find_spec("khisto") and which("khisto"):  # The package runs a program of that name.
        import khisto

        peers.append(("khisto", 1_000_000, None, khisto.histogram))
    for peer, n, precision, call in peers:
        for name, draw in SAMPLES.items():
            rng = np.random.default_rng(0)
            train, test = draw(rng, n), draw(rng, 100_000)
            yield Row(
                "MDL histogram",
                f"{name}, {n:,} values, precision {precision or 'inferred'}",
                best_time(partial(nml.histogram, train, precision=precision)),
                peer,
                best_time(partial(call, train)),
                held_out(train, test, precision),
            )
