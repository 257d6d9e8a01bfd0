"""Timing natbn and a peer side by side."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import natbn


class Row(NamedTuple):
    """One comparison. Times are wall seconds on one thread, unless `note` says otherwise."""

    job: str
    workload: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""

    @classmethod
    def beside(cls, job: str, workload: str, seconds: float, peer: str, result: Any, note: str = "") -> Row:
        """With a peer's result, which has `.seconds`, or is None if the peer is absent."""
        return cls(job, workload, seconds, peer if result else "", result and result.seconds, note)


def public_network(data: Path, name: str) -> natbn.Network:
    """A network of the data folder, gzipped or not."""
    return natbn.load(next((data / "networks").glob(f"{name}.bif*")))


def density_set(data: Path, name: str, held_out: str) -> tuple[natbn.Dataset, np.ndarray]:
    """The training split of a density benchmark, and its split "valid" or "test"."""
    train, other = (
        np.loadtxt(data / "density" / f"{name}.{split}.data.gz", np.int8, delimiter=",")
        for split in ("train", held_out)
    )
    return natbn.Dataset(train, states={f"V{column + 1}": [0, 1] for column in range(train.shape[1])}), other


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The wall time of one call, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def best_time(call: Callable[[], object], budget: float = 1.0, most: int = 200) -> float:
    """The least wall time of `call`, over up to `most` repeats, and at least one, within about `budget` seconds."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < most):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
