"""Records drawn from a network, and posteriors estimated from them."""

from __future__ import annotations

import os

import numpy as np

from natbn.data.dataset import Dataset, code_type
from natbn.errors import TooLarge, check_whole
from natbn.inference.compiled import Compiled
from natbn.parallel import Workers

MAX_SAMPLE_CELLS = 2**34
_CELLS_A_TASK = 2**20


def random_key(seed: int | None) -> int:
    """The 64 bits from which kernels derive their draws. Without a seed they come from the system."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    from hashlib import blake2b

    return int.from_bytes(blake2b(hex(check_whole("seed", seed)).encode(), digest_size=8).digest())


def sample(compiled: Compiled, n: int, seed: int | None, workers: Workers) -> Dataset:
    """`n` independent records. With one seed, a smaller sample is the start of a larger one."""
    variables, n, key = compiled.model.variables, check_whole("n", n), random_key(seed)
    if n * len(variables) > MAX_SAMPLE_CELLS:
        raise TooLarge(
            f"{n:,} records of {len(variables):,} variables pass the limit of {MAX_SAMPLE_CELLS:,} cells; "
            "draw them in parts, each with its own seed"
        )
    codes = np.empty((n, len(variables)), code_type(variables), order="F")
    sampler, step = compiled.sampler, 512 * max(1, _CELLS_A_TASK // (512 * len(variables)))
    workers.map(lambda start: sampler.fill(codes, start, min(start + step, n), key, False), range(0, n, step))
    return Dataset.from_codes(variables, codes)
