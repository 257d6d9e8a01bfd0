from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.sites import Sites

ISLAND: int

def anneal(
    sites: Sites,
    starts: Codes,
    heats: Floats,
    moves: Ints,
    key: int,
    codes: Codes,
    logs: Floats,
    marginals: Floats,
    spread: float = 0,
) -> int: ...
def redraw(sites: Sites, codes: Codes, given: Codes, start: int, stop: int, powers: Floats, key: int) -> None: ...
