from collections.abc import Sequence

from natbn_core.arrays import Floats
from natbn_core.counting.records import Records

__pyx_capi__: dict[str, object]

def frequencies(records: Records, parents: Sequence[int], child: int) -> Floats: ...
