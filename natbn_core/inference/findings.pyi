from natbn_core.arrays import Floats, Ints

__pyx_capi__: dict[str, object]

def pass_cause(
    mass: Floats, bits: Ints, weights: Floats, chances: Floats, out: Floats, spare: Floats, before: Floats | None = None
) -> Floats: ...
