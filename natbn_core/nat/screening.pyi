from collections.abc import Mapping, Sequence

from natbn_core.arrays import Floats
from natbn_core.counting.records import Records
from natbn_core.nat.values import FittedNat

__pyx_capi__: dict[str, object]

def cause_gains(
    records: Records, parents: Sequence[int], child: int, fitted: FittedNat, aim: Mapping[str, float]
) -> Floats: ...
