from collections.abc import Sequence
from typing import Protocol, Self, final, type_check_only

from natbn_core.arrays import Flags, Floats, Ints

@type_check_only
class Gates(Protocol):
    @property
    def inputs(self) -> Ints: ...
    @property
    def direct(self) -> Flags: ...
    @property
    def inactive(self) -> Ints: ...
    @property
    def order(self) -> Ints: ...
    @property
    def first_row(self) -> Ints: ...
    @property
    def rows(self) -> Floats: ...

@final
class Packed:
    def __new__(
        cls,
        sizes: Sequence[int],
        parents: Sequence[Sequence[int]],
        families: Sequence[Floats | Gates],
        order: Sequence[int],
    ) -> Self: ...
    @property
    def values(self) -> list[Floats]: ...
