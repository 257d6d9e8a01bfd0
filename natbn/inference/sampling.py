"""Records drawn forward from a network."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from natbn.data.dataset import Dataset, code_type
from natbn.errors import TooLarge, check_whole
from natbn.inference.compiled import Compiled
from natbn.model.variable import Variable
from natbn.parallel import Workers
from natbn_core.arrays import Codes

MAX_SAMPLE_CELLS = 2**34
_CELLS_A_TASK = 2**20


def random_key(seed: int | None) -> int:
    """The 64 bits from which kernels derive their draws. Without a seed they come from the system."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    from hashlib import blake2b

    return int.from_bytes(blake2b(hex(check_whole("seed", seed)).encode(), digest_size=8).digest())


def check_sample_size(compiled: Compiled, n: int) -> int:
    """`n`, provided that so many records may be drawn."""
    if check_whole("n", n) * len(compiled.sizes) > MAX_SAMPLE_CELLS:
        raise TooLarge(
            f"{n:,} records of {len(compiled.sizes):,} variables pass the limit of {MAX_SAMPLE_CELLS:,} cells; "
            "draw them in parts, each with its own seed"
        )
    return int(n)


def records_of(variables: Sequence[Variable], codes: Codes, estimated: NDArray[np.bool_]) -> Dataset:
    """Records that inference has drawn or filled, some perhaps by an estimate."""
    records = Dataset.from_codes(variables, codes)
    if estimated.any():
        records.estimated = estimated
        records.notes = (f"{estimated.sum():,} of {len(estimated):,} rows come from an estimate of the posterior",)
    return records


def sample(compiled: Compiled, n: int, seed: int | None, workers: Workers) -> Dataset:
    """`n` independent records. With one seed, a smaller sample is the start of a larger one."""
    variables, n, key = compiled.model.variables, check_sample_size(compiled, n), random_key(seed)
    codes = np.empty((n, len(variables)), code_type(variables), order="F")
    sampler, step = compiled.sampler, 512 * max(1, _CELLS_A_TASK // (512 * len(variables)))
    workers.map(lambda start: sampler.fill(codes, start, min(start + step, n), key, False), range(0, n, step))
    return Dataset.from_codes(variables, codes)
