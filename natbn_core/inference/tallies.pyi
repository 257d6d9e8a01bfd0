from natbn_core.arrays import Codes, Floats, Ints
from natbn_core.inference.packed import Packed

def tally(packed: Packed, codes: Codes, weights: Floats, targets: Ints, sums: Floats) -> None: ...
