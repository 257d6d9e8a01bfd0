"""What a second thread gains, and what a limit on the cells of a query costs."""

from collections.abc import Iterator
from pathlib import Path

from bench.harness import Row, density_set
from bench.peers.quality import timed_learn
from bench.sources import recovery_task

_LIMIT = 2**20


def run(data: Path) -> Iterator[Row]:
    workloads = {
        "five recovery tasks": [recovery_task(seed)[1] for seed in range(1, 6)],
        "jester": [density_set(data, "jester", "test")[0]],
    }
    for name, tables in workloads.items():
        turns = [[sum(timed_learn(own, threads=count)[0] for own in tables) for count in (1, 2)] for _ in range(2)]
        one, two = map(min, zip(*turns, strict=True))
        yield Row("Learn on two threads", name, two, "one thread", one)
    for name in "plants", "jester", "baudio", "accidents":
        records, test = density_set(data, name, "test")
        (seconds, net), (free_seconds, free) = timed_learn(records, max_query_cells=_LIMIT), timed_learn(records)
        fits = (each.log_likelihood(test).mean() for each in (net, free))
        note = "test log-likelihood {:.3f} against {:.3f}; ".format(*fits) + f"{net.plan().cells:,} cells"
        yield Row("Learn within 2²⁰ cells", name, seconds, "no limit", free_seconds, note)
