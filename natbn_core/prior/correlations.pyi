from collections.abc import Sequence
from typing import Self, final

from natbn_core.arrays import Floats
from natbn_core.counting.records import Records

@final
class TrendScreen:
    def __new__(cls, records: Records) -> Self: ...
    def gains(self, parents: Sequence[int], child: int) -> Floats: ...
