from collections.abc import Callable
from typing import Self, final

from natbn_core.arrays import Floats, Ints
from natbn_core.inference.packed import Packed

@final
class Branching:
    def __new__(
        cls,
        packed: Packed,
        states: Ints,
        intervened: frozenset[int],
        likelihoods: dict[int, Floats],
        bar: float,
        keep: Callable[[list[int], float], float],
    ) -> Self: ...
    def search(self, work: float) -> bool: ...
