from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.packed import Packed

def add_observed(
    packed: Packed,
    logs: Floats,
    children: Ints,
    codes: Codes,
    start: int,
    stop: int,
    totals: Floats,
    weights: Floats | None = None,
    counts: Floats | None = None,
) -> None: ...
