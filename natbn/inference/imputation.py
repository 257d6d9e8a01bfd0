"""Records with their gaps filled, by one network or by several."""

from typing import Protocol

import numpy as np

from natbn.data.dataset import Dataset
from natbn.inference.gaps import Gaps
from natbn.inference.numbers import check_numbers, with_numbers
from natbn.inference.results import Weighed
from natbn.inference.sampling import records_of

METHODS = "joint", "marginal", "sample"


class Filler(Protocol):
    """What `Rows` and `MixedRows` both do."""

    def marginals(self, gaps: Gaps) -> Weighed:
        """The posterior of every missing cell."""

    def imputed(self, method: str) -> Dataset:
        """The records, filled with states."""


def imputed(rows: Filler, dataset: Dataset, method: str, numbers: bool, seed: int | None) -> Dataset:
    """As `Network.impute`. The dataset has the network's own variables."""
    variables, known = dataset.variables, dataset.numbers
    if not numbers:
        whole = {name: values for name, values in known.items() if not np.isnan(values).any()}
        return rows.imputed(method)._with(_weights=dataset._weights, numbers=whole)
    check_numbers(variables)
    if method == "marginal":
        gaps = Gaps(dataset.codes, list(map(len, variables)))
        found = rows.marginals(gaps)
        codes, means = gaps.means(found.values, variables)
        filled = records_of(variables, codes, found.estimated)
        known = {name: np.where(np.isnan(own), known.get(name, own), own) for name, own in means.items()}
    else:
        filled = rows.imputed(method)
    return with_numbers(filled._with(_weights=dataset._weights), known, drawn=method == "sample", seed=seed)
