"""Numbers in place of bins, for records that were drawn or filled."""

from collections.abc import Mapping, Sequence

import numpy as np

from natbn.data.dataset import Dataset
from natbn.inference.sampling import random_key
from natbn.model.variable import Variable
from natbn_core.arrays import Floats


def check_numbers(variables: Sequence[Variable]) -> None:
    """Refuse, before any work, a binned variable that cannot give numbers."""
    for variable in variables:
        if variable.cuts is not None:
            variable.values()


def with_numbers(records: Dataset, known: Mapping[str, Floats | float], *, drawn: bool, seed: int | None) -> Dataset:
    """Complete records that show numbers. Where none is `known`, it is `drawn` in its bin, or is the bin's mean."""
    key, numbers = random_key(seed), {}
    for at, (variable, codes) in enumerate(zip(records.variables, records.codes.T, strict=True)):
        if variable.cuts is None or variable.histogram is None:
            continue
        values = numbers[variable.name] = np.full(len(codes), known.get(variable.name, np.nan), float)
        gaps = np.isnan(values)
        if drawn:
            chances = np.random.default_rng([key, at]).random(len(codes))
            values[gaps] = variable.histogram.drawn(variable.cuts, codes[gaps], chances[gaps])
        else:
            values[gaps] = variable.histogram.rounded(variable.values())[codes[gaps]]
    return records._with(numbers=numbers, shows_numbers=True)
