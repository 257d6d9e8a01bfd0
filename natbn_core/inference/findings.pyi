from natbn_core.arrays import Floats, Ints

def pass_cause(
    mass: Floats, bits: Ints, weights: Floats, chances: Floats, out: Floats, spare: Floats, before: Floats | None = None
) -> Floats: ...
