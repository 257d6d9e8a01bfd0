from collections.abc import Sequence

from natbn_core.arrays import Floats
from natbn_core.counting.records import Records

def evidence(
    records: Records, parents: Sequence[int], child: int, trend: bool = True
) -> tuple[float, float, Floats, float]: ...
def table_evidence(counts: Floats) -> float: ...
def exponents(counts: Floats) -> Floats: ...
