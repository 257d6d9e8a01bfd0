"""Names for the kinds of array that pass between layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.uint8]
Codes: TypeAlias = NDArray[np.signedinteger[Any]]
"""Indices of states, -1 where missing: a row a record, int8 or int16, stored column by column."""
