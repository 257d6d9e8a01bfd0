from natbn_core.arrays import Floats, Ints
from natbn_core.inference.junction import JunctionTree

def survey_tree(tree: JunctionTree) -> tuple[list[int], Floats]: ...
def sum_cases(
    tree: JunctionTree,
    states: dict[int, int],
    likelihoods: dict[int, Floats] | None,
    cutset: Ints,
    cases: Ints,
    logs: Floats,
    marginals: Floats | None,
    maximise: bool = False,
) -> float: ...
