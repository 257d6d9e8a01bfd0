from collections.abc import Collection, Iterable, Sequence
from typing import Self, final

from natbn_core.arrays import Floats, Ints
from natbn_core.inference.packed import Packed

@final
class JunctionTree:
    def __new__(
        cls,
        packed: Packed,
        targets: Iterable[int],
        observed: Iterable[int],
        intervened: Iterable[int],
        limit: float,
        effort: float,
        joint: Collection[int] = (),
        gate_variables: bool = True,
        effects: Iterable[tuple[int, int]] | None = None,
        split: bool = False,
        order: Sequence[int] = (),
        forward: bool = False,
        variant: int = 0,
        every_grain: bool = False,
        late: Collection[int] = (),
    ) -> Self: ...
    @property
    def built(self) -> bool: ...
    @property
    def cells(self) -> float: ...
    @property
    def split(self) -> bool: ...
    @property
    def largest(self) -> int: ...
    @property
    def memory(self) -> float: ...
    @property
    def n_hidden(self) -> int: ...
    @property
    def n_gate_variables(self) -> int: ...
    def components(self) -> Ints: ...
    def propagate(
        self,
        states: dict[int, int],
        likelihoods: dict[int, Floats] | None,
        marginals: Floats | None,
        joint: Floats | None = None,
    ) -> float: ...

def predict_effects(packed: Packed, effects: Iterable[int], marginals: Floats) -> None: ...
