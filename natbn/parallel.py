"""Threads for kernels that release the GIL."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Self

from natbn.errors import check_whole

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """The threads of one top-level call. A pool that outlived its call would hang in a forked child."""

    def __init__(self, threads: int | None) -> None:
        self.count = usable_cores() if threads is None else check_whole("threads", threads, 1)
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown()

    def map[Item, Result](self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """`function` of each item, in order. The calling thread works too, so Ctrl-C is seen between items."""
        tasks = list(items)
        helpers = min(self.count, len(tasks)) - 1
        if helpers < 1:
            return [function(task) for task in tasks]
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.count - 1)
        results: list[Any] = [None] * len(tasks)
        waiting = iter(range(len(tasks)))

        def drain() -> None:
            try:
                for at in waiting:
                    results[at] = function(tasks[at])
            finally:
                for _ in waiting:  # After a failure, leave the other threads nothing to start.
                    pass

        running = [self._pool.submit(drain) for _ in range(helpers)]
        try:
            drain()
            for helper in running:
                helper.result()
        except Exception:  # The caller may go on, so no thread may still be at work. Ctrl-C doesn't wait.
            for helper in running:
                helper.exception()
            raise
        return results

    def spans(self, length: int, least: int) -> list[tuple[int, int]]:
        """`range(length)` as a (start, stop) for each thread, split only at multiples of `least`."""
        pieces = -(-length // least)
        step = least * max(1, -(-pieces // max(1, min(self.count, length // least))))
        return [(start, min(start + step, length)) for start in range(0, length, step)]
