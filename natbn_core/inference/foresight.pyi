from collections.abc import Iterable

from natbn_core.arrays import Floats, Ints
from natbn_core.inference.packed import Packed

def foresee(
    packed: Packed,
    effects: Iterable[int],
    steps: list[tuple[int, Ints, int, Floats, Floats, Floats, Floats]],
    marginals: Floats,
) -> None: ...
