import numpy as np
from numpy.typing import NDArray

from natbn_core.arrays import Floats

def candidate_edges(ordered: Floats, step: float, offset: float) -> tuple[Floats, Floats]: ...
def penalised_bins(edges: Floats, below: Floats, price: float) -> tuple[float, NDArray[np.intp]]: ...
