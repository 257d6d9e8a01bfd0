from collections.abc import Callable, Sequence

from natbn_core.arrays import Floats
from natbn_core.inference.packed import Gates

__pyx_capi__: dict[str, object]

def piece_tables(
    gates: Gates, shape: Sequence[int], grain: float, check: Callable[[Sequence[int]], None]
) -> list[tuple[list[int], Floats]]: ...
