"""What a long job owes its user: progress, a time limit and a prompt Ctrl-C."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Self

from natbn.errors import check_positive

if TYPE_CHECKING:
    from rich.status import Status


_MOMENT = 1.0  # Seconds.


class OutOfTime(Exception):
    """Unwinds a search, which then returns its best network so far."""


class Clock:
    """Searches call `check` often, from any thread. Leaving the block stops those that are still running.

    With `progress=None`, it shows only on a terminal, and only once the job has taken a moment.
    """

    def __init__(self, time_limit: float | None = None, progress: bool | None = False) -> None:
        self._start = monotonic()
        self._deadline = inf if time_limit is None else self._start + check_positive("time_limit", time_limit)
        self._progress = progress
        self.topic = ""
        """What stands before each line of progress."""
        self._status: Status | None = None
        self._next_report, self._paused, self._lock = self._start, False, Lock()

    def __enter__(self) -> Self:
        if self._progress:
            self._open("learning")
        return self

    def _open(self, line: str) -> None:
        from rich.console import Console

        self._status = Console(stderr=True).status(line)
        self._status.start()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._deadline, self._progress = -inf, False
        if self._status is not None:
            self._status.stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For work without which there would be no network to return."""
        self._paused = True
        try:
            yield
        finally:
            self._paused = False

    @contextmanager
    def part(self, share: float) -> Iterator[None]:
        """For work that may take this share of the time that is left."""
        whole, self._deadline = self._deadline, monotonic() + share * self.left
        try:
            yield
        finally:
            self._deadline = whole

    @property
    def left(self) -> float:
        """The seconds until the time is up, which may be infinite or negative."""
        return self._deadline - monotonic()

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return monotonic() > self._deadline

    def check(self) -> None:
        """Raise `OutOfTime` if the time is up."""
        if not self._paused and monotonic() > self._deadline:
            raise OutOfTime

    def report(self, stage: str, figure: Callable[[], float], name: str = "score") -> None:
        """`show` a search's stage and its figure."""
        if self._status is not None:
            self.show(f"{stage}: {name} {figure():,.1f}")

    def show(self, line: str) -> None:
        """Show progress: in place on a terminal, and otherwise as a line every few seconds."""
        now = monotonic()
        line = f"{self.topic}; {line}" if self.topic else line
        line += f" after {now - self._start:.0f} s"
        if self._progress is None and now > self._start + _MOMENT:
            with self._lock:
                if self._progress is None:
                    self._progress = sys.stderr is not None and sys.stderr.isatty()
                    if self._progress:
                        self._open(line)
        if self._status is None:
            return
        if self._status.console.is_terminal:
            self._status.update(line)
        elif now >= self._next_report:
            self._next_report = now + 5
            self._status.console.print(line, highlight=False)
