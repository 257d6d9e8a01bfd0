from typing import Self, final

from natbn_core.arrays import Codes, Floats
from natbn_core.inference.junction import JunctionTree

ISLAND: int

@final
class Proposal:
    def __new__(
        cls,
        tree: JunctionTree,
        states: dict[int, int],
        likelihoods: dict[int, Floats] | None,
        rounds: int,
        trust: float,
    ) -> Self: ...
    @property
    def possible(self) -> bool: ...
    @property
    def n_steps(self) -> int: ...
    def draw(self, codes: Codes, logs: Floats, key: int) -> None: ...
