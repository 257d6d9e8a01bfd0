from natbn_core.arrays import Floats
from natbn_core.inference.junction import JunctionTree

def likeliest(
    tree: JunctionTree, states: dict[int, int], likelihoods: dict[int, Floats] | None, count: int
) -> list[tuple[float, dict[int, int]]]: ...
