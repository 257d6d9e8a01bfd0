from typing import Self, final

from natbn_core.arrays import Codes, Ints
from natbn_core.inference.packed import Packed

@final
class Sampler:
    def __new__(cls, packed: Packed) -> Self: ...
    def fill(
        self, codes: Codes, start: int, stop: int, key: int, keep: bool, variables: Ints | None = None
    ) -> None: ...
