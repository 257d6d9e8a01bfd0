"""What a default ensemble reaches on the density sets, beside one default network."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import natbn
from bench.harness import Row, density_set, timed
from bench.peers.quality import timed_learn
from bench.rivals import fresh

PUBLISHED = {"nltcs": -5.99, "plants": -11.99, "baudio": -38.67, "jester": -51.54, "accidents": -26.32, "dna": -78.99}


def run(data: Path) -> Iterator[Row]:
    for name, best in PUBLISHED.items():
        records, test = density_set(data, name, "test")
        seconds, mixture = timed(partial(natbn.ensemble, fresh(records), threads=1))
        alone, net = timed_learn(records)
        ours, one = (model.log_likelihood(test).mean() for model in (mixture, net))
        yield Row(
            "Test log-likelihood", name, seconds, "one network", alone, f"{ours:.3f} to {one:.3f}; published {best}"
        )
