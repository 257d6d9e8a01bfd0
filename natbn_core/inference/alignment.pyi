from collections.abc import Sequence

__pyx_capi__: dict[str, object]

def order_causes(gates: Sequence[Sequence[int]], n_variables: int) -> list[int]: ...
