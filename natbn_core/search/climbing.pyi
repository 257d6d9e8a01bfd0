from collections.abc import Callable, Sequence
from typing import Self, final

from natbn_core.arrays import Flags, Floats
from natbn_core.counting.table_terms import TableTerms

@final
class TableClimb:
    def __new__(
        cls,
        terms: TableTerms,
        exponent: float,
        penalties: Callable[[Sequence[int], int], Floats],
        start: Sequence[Sequence[int]],
        barred: Flags,
        max_parents: int,
        tolerance: float,
    ) -> Self: ...
    @property
    def gain(self) -> float: ...
    @property
    def parents(self) -> list[tuple[int, ...]]: ...
    def run(self, checkpoint: Callable[[], object]) -> None: ...
