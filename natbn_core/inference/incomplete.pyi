from collections.abc import Callable
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

from natbn_core.arrays import Codes, Floats
from natbn_core.inference.packed import Packed

@final
class Incomplete:
    def __new__(
        cls,
        packed: Packed,
        codes: Codes,
        start: int,
        stop: int,
        totals: Floats,
        limit: float,
        persist: bool = False,
        tick: Callable[[int], object] | None = None,
    ) -> Self: ...
    @property
    def refused(self) -> float: ...
    def likelihood(self) -> None: ...
    def predict(self, target: int, posteriors: Floats) -> None: ...
    def marginals(self, places: NDArray[np.intp], posteriors: Floats) -> None: ...
    def count(self, weights: Floats, counts: Floats) -> None: ...
    def choose(self, out: Codes, jointly: bool) -> None: ...
    def draw(self, out: Codes, draws: int, key: int) -> None: ...
