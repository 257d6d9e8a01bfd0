"""What the user allows an answer: its error, its memory and its threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import NamedTuple, cast

from natbn.clock import Clock
from natbn.errors import NatbnError, check_positive, check_whole
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.sampling import random_key
from natbn.parallel import Workers

TOLERANCE, LOG_TOLERANCE = 0.01, 0.05


class Limits(NamedTuple):
    """The options that all questions share."""

    tolerance: float = TOLERANCE
    """0 demands an exact answer."""
    memory_limit: float = MEMORY_LIMIT
    seed: int | None = 0
    threads: int | None = None

    @classmethod
    def checked(
        cls, tolerance: float, memory_limit: float = MEMORY_LIMIT, seed: int | None = 0, threads: int | None = None
    ) -> Limits:
        """The limits, provided that they are valid. Defaults need no check, and a query may take microseconds."""
        if tolerance is TOLERANCE and memory_limit is MEMORY_LIMIT and seed is _DEFAULTS.seed and threads is None:
            return _DEFAULTS
        if tolerance is not LOG_TOLERANCE and (
            isinstance(tolerance, bool)
            or not isinstance(tolerance, Real)
            or not (tolerance == 0 or 1e-12 <= cast(float, tolerance) <= 1e6)
        ):
            raise NatbnError(
                f"tolerance is {tolerance!r}; it must lie between 1e-12 and 1e6, or be 0 for exact answers"
            )
        return cls(
            float(tolerance),
            memory_limit if memory_limit is MEMORY_LIMIT else check_positive("memory_limit", memory_limit),
            seed if seed is None or seed is _DEFAULTS.seed else check_whole("seed", seed),
            None if threads is None else check_whole("threads", threads, 1),
        )

    @contextmanager
    def working(self) -> Iterator[tuple[int, Workers, Clock]]:
        """The key, threads and clock of a long job. The clock is left first, which stops the threads."""
        with Workers(self.threads) as workers, Clock(progress=None) as clock:
            yield random_key(self.seed), workers, clock


_DEFAULTS = Limits()
