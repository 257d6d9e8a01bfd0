from typing import Self, final

from natbn_core.arrays import Floats, Ints
from natbn_core.inference.packed import Packed

@final
class Branching:
    def __new__(
        cls, packed: Packed, states: Ints, intervened: frozenset[int], likelihoods: dict[int, Floats], log_best: float
    ) -> Self: ...
    @property
    def best(self) -> list[int] | None: ...
    @property
    def log_best(self) -> float: ...
    def search(self, work: float) -> bool: ...
