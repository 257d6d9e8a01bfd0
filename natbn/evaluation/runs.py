"""Independent runs of `learn`, in threads or wherever joblib sends them."""

import sys
from collections.abc import Callable, Iterator
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from natbn.data.dataset import Data, Dataset
from natbn.errors import NatbnError, listing
from natbn.learning.binning.cuts import training_data
from natbn.learning.sampling import Units
from natbn.learning.search.constraints import Constraints
from natbn.learning.structure import learn
from natbn.model.model import Model
from natbn.parallel import Workers

_BATCHES_PER_JOB = 4  # Each batch carries the data once.


def binned_once(data: Data, seed: int, threads: int | None) -> Dataset:
    """`data` with the bins that all runs will share, and without its numbers."""
    binned = training_data(data, seed, threads, 4)
    return Dataset.from_codes(binned.variables, binned.codes).with_weights(binned.weights, binned.weight_kind)


def subsample_run(dataset: Dataset, share: float, options: dict[str, Any], run: int) -> Model:
    """The network of one run's share of the records. Its search has a seed of its own."""
    rng, units = np.random.default_rng([options["seed"], run]), Units.of(dataset)
    counts = units.drawn(share, rng)
    if dataset.weights is None:
        sample = dataset.take(counts > 0)
    else:
        sample = dataset.with_weights(units.weighed(counts), dataset.weight_kind)
    own: dict[str, Any] = options | {"seed": int(rng.integers(2**31))}
    return learn(sample, **own).model


def checked_options(options: dict[str, Any], dataset: Dataset) -> tuple[dict[str, Any], Constraints]:
    """Options of `learn` in a form that can be used many times, each run on one thread, and their constraints."""
    known = learn.__kwdefaults__ or {}
    if strangers := [name for name in options if name not in known]:
        raise NatbnError(f"{listing(strangers)} is no option of learn; they are {listing(known, 20)}")
    options = {name: _lasting(value) for name, value in options.items()} | {"threads": 1}
    rules = {key: options[key] for key in ("required", "forbidden", "tiers", "max_parents", "start") if key in options}
    return options, Constraints(dataset.variables, **rules)


def _lasting(value: Any) -> Any:
    return list(map(_lasting, value)) if isinstance(value, Iterator | list) else value


def run_all[Result](
    job: Callable[[int], Result], count: int, n_jobs: int | None, threads: int | None, progress: bool
) -> list[Result]:
    """`job` of each number below `count`. joblib takes them if `n_jobs` or its configuration asks for several jobs."""
    if n_jobs is not None and (isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise NatbnError(f"n_jobs is {n_jobs!r}; it must be a number of jobs, or -1 for all that there can be")
    with Workers(threads) as workers:
        results: Iterator[Result] | None = None
        if n_jobs is not None or "joblib" in sys.modules:  # Nobody can have configured it without importing it.
            results = _through_joblib(job, count, n_jobs)
        if results is None:
            step = workers.count if progress else count
            results = chain.from_iterable(workers.map(job, batch) for batch in _batches(count, step))
        if progress:
            from rich.console import Console
            from rich.progress import track

            return list(track(results, "learning", count, console=Console(stderr=True), transient=True))
        return list(results)


def _through_joblib[Result](job: Callable[[int], Result], count: int, n_jobs: int | None) -> Iterator[Result] | None:
    import joblib

    jobs = joblib.effective_n_jobs(joblib.Parallel(n_jobs).n_jobs)
    if jobs == 1:
        return None if n_jobs is None else map(job, range(count))
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(n_jobs, batch_size=1, return_as="generator" if streams else "list")
    batches = _batches(count, -(-count // (_BATCHES_PER_JOB * jobs)))
    return chain.from_iterable(parallel(joblib.delayed(_run_batch)(job, batch) for batch in batches))


def _batches(count: int, step: int) -> list[range]:
    return [range(start, min(start + step, count)) for start in range(0, count, step)]


def _run_batch[Result](job: Callable[[int], Result], batch: range) -> list[Result]:
    return list(map(job, batch))
