from collections.abc import Sequence

from natbn_core.arrays import Codes, Floats, Ints

def log_ratios(
    counts: Floats, shape: Sequence[int], of_naive: float, of_parents: float, of_joint: float
) -> tuple[Floats, Floats]: ...
def add_terms(
    places: Ints,
    start: int,
    stop: int,
    states: Codes,
    layout: Ints,
    logs: Floats,
    out: Floats,
    shares: Floats | None = None,
) -> None: ...
