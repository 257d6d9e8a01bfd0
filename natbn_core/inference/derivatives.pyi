from natbn_core.arrays import Floats
from natbn_core.inference.junction import JunctionTree

def log_slopes(
    tree: JunctionTree, states: dict[int, int], likelihoods: dict[int, Floats] | None, slopes: Floats
) -> float: ...
