"""Unweighted records from a posterior."""

from collections.abc import Iterator
from math import ceil, inf

import numpy as np

from natbn.clock import Clock
from natbn.inference.approximate.importance import TreeSampler, Weighting
from natbn.inference.approximate.methods import run
from natbn.inference.approximate.race import Goal, Race
from natbn.inference.approximate.tallies import Wanted
from natbn.inference.approximate.task import Sampler, Task
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import affordable
from natbn.inference.exact.queries import tree_of
from natbn.inference.limits import Limits
from natbn.inference.questions import Question
from natbn.parallel import Workers
from natbn_core.arrays import Codes

_THINNING = 2  # Effective samples for each record, so that few records are copies or near copies of another.
_TASK_CELLS = 2**19


def draws(
    compiled: Compiled, question: Question, n: int, limits: Limits, key: int, workers: Workers, clock: Clock
) -> tuple[Codes, bool]:
    """`n` records, and whether they are exact draws, as they are if the evidence's tree fits."""
    task = Task(compiled, question, limits.memory_limit)
    if not len(task.inner):
        return _collected(task, Weighting(task), n, None, 1, key, workers, clock), True
    tree = tree_of(compiled, question, (), limits.memory_limit)
    if limits.tolerance and not (tree.built and tree.memory <= limits.memory_limit):
        return estimated_draws(task, n, limits.tolerance, key, workers, clock), False
    way_out = "give less evidence, or raise memory_limit or tolerance"
    sampler = TreeSampler(task, affordable(tree, "drawing exactly", limits.memory_limit, way_out))
    return _collected(task, sampler, n, None, 1, key, workers, clock), True


def estimated_draws(task: Task, n: int, tolerance: float, key: int, workers: Workers, clock: Clock) -> Codes:
    """Sampling importance resampling, from a sampler that has shown it can meet the tolerance."""
    race = Race(task, Wanted(task, task.inner.tolist()), Goal(tolerance, summed=False), key, workers, clock)
    log_evidence = run(race).log_evidence
    winner = min(race.winners, key=lambda runner: runner.cost * runner.tally.islands / runner.estimate.samples)
    if winner.sampler.ceiling == -inf:
        return _collected(task, winner.sampler, n, None, 1, next(race.keys), workers, clock)
    share = winner.estimate.samples / winner.tally.rows / _THINNING
    return _collected(task, winner.sampler, n, log_evidence, share, next(race.keys), workers, clock)


def _collected(
    task: Task, sampler: Sampler, n: int, log_mean: float | None, share: float, key: int, workers: Workers, clock: Clock
) -> Codes:
    """Each row is kept as often as `share` times its weight over the mean, rounded at random."""
    most = _TASK_CELLS / (sampler.rows * len(task.compiled.sizes))
    islands, rng = max(1, ceil(min(most, n / share / sampler.rows))), np.random.default_rng(key)

    def part(key: int) -> Codes:
        clock.check()
        codes, logs, _ = sampler.draw(islands, key)
        if log_mean is not None:
            own = np.random.default_rng(key ^ 2)
            copies = np.minimum(share * np.exp(logs - log_mean) + own.random(len(logs)), n).astype(np.intp)
            codes = codes.T.take(own.permutation(np.arange(len(logs)).repeat(copies)), axis=1).T
        return task.forward(codes, task.outer, key ^ 1) if len(codes) else codes

    def parts(filled: int) -> Iterator[Codes]:
        count = min(64, ceil((n - filled) / (share * islands * sampler.rows)))
        yield from workers.map(part, rng.integers(2**63, size=count).tolist())

    records, filled = task.blank(n), 0
    while filled < n:
        clock.show(f"drawing: {filled:,} of {n:,} records")
        for codes in parts(filled):
            records[filled : filled + len(codes)] = codes[: n - filled]
            filled = min(n, filled + len(codes))
    return records if log_mean is None else records.T.take(rng.permutation(n), axis=1).T
