from collections.abc import Sequence
from typing import Self, final

from natbn_core.arrays import Floats, Ints
from natbn_core.inference.packed import Packed

@final
class Sites:
    def __new__(
        cls,
        packed: Packed,
        logs: Floats,
        hidden: Sequence[int],
        observed: Sequence[int],
        states: dict[int, int] | None = None,
        likelihoods: dict[int, Floats] | None = None,
    ) -> Self: ...
    def work(self, moves: Ints) -> float: ...
