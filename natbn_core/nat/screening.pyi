from collections.abc import Mapping, Sequence

from natbn_core.arrays import Floats, Ints
from natbn_core.counting.records import Records
from natbn_core.nat.values import FittedNat

def cause_gains(
    records: Records, parents: Sequence[int], child: int, fitted: FittedNat, aim: Mapping[str, float], inactive: Ints
) -> tuple[Floats, float]: ...
