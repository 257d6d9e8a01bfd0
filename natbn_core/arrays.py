"""Names for the kinds of array that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int32]
type Flags = NDArray[np.uint8]
type Codes = NDArray[np.signedinteger[Any]]
"""Indices of states, -1 where missing: a row a record, int8 or int16, stored column by column."""
