from collections.abc import Callable, Sequence

from natbn.arrays import Floats
from natbn.model.gates import Gates

__pyx_capi__: dict[str, object]

def piece_tables(
    gates: Gates, shape: Sequence[int], grain: float, check: Callable[[Sequence[int]], None]
) -> list[tuple[list[int], Floats]]: ...
