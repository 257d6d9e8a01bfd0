from collections.abc import Callable, Sequence
from typing import Self, final

from natbn_core.arrays import Codes, Flags, Floats

@final
class Records:
    def __new__(
        cls,
        codes: Codes,
        sizes: Sequence[int],
        weights: Floats | None = None,
        shifts: Flags | None = None,
        pick: Callable[[Codes], Codes] | None = None,
    ) -> Self: ...
    @property
    def n(self) -> int: ...
    @property
    def total(self) -> float: ...
    @property
    def n_columns(self) -> int: ...
    def prepare(self, start: int, stop: int) -> None: ...
