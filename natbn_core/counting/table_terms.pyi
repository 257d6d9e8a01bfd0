from collections.abc import Sequence
from typing import Self, final

from natbn_core.arrays import Floats
from natbn_core.counting.records import Records

__pyx_capi__: dict[str, object]

@final
class TableTerms:
    def __new__(cls, records: Records, shared: bool = False, regrets: bool = False) -> Self: ...
    def term(self, parents: Sequence[int], child: int, exponent: float) -> float: ...
    def neighbours(
        self, parents: Sequence[int], child: int, exponent: float, factors: Floats | None = None
    ) -> Floats: ...
