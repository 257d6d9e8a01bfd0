from collections.abc import Sequence
from typing import Self, final

from natbn.arrays import Floats
from natbn.model.gates import Gates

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
