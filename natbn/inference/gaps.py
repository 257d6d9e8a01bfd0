"""The posterior of each missing cell of some records, and the records that it fills."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from natbn.data.bins import bins_of
from natbn.model.variable import Variable
from natbn_core.arrays import Codes, Floats


class Gaps:
    """A layout in which the posteriors of all missing cells lie end to end, column after column."""

    def __init__(self, codes: Codes, sizes: Sequence[int]) -> None:
        self.codes, self.sizes = codes, sizes
        self.rows = [np.flatnonzero(column < 0) for column in codes.T]
        self.starts = np.cumsum([0, *(len(rows) * size for rows, size in zip(self.rows, sizes, strict=True))])
        self.places = np.full(codes.shape, -1, np.intp, order="F")
        """Where each missing cell's posterior starts. An observed cell has −1."""
        for out, rows, size, start in zip(self.places.T, self.rows, sizes, self.starts, strict=False):
            out[rows] = start + size * np.arange(len(rows))

    def owners(self) -> NDArray[np.intp]:
        """The row to which each probability belongs."""
        return np.concatenate([rows.repeat(size) for rows, size in zip(self.rows, self.sizes, strict=True)])

    def of(self, posteriors: Floats, column: int) -> Floats:
        """One column's, with a row for each of its `rows`."""
        return posteriors[self.starts[column] : self.starts[column + 1]].reshape(-1, self.sizes[column])

    def modes(self, posteriors: Floats) -> Codes:
        """The records, with each missing cell in its likeliest state."""
        codes = self.codes.copy(order="F")
        for at, rows in enumerate(self.rows):
            codes[rows, at] = self.of(posteriors, at).argmax(axis=1)
        return codes

    def means(self, posteriors: Floats, variables: Sequence[Variable]) -> tuple[Codes, dict[str, Floats]]:
        """As `modes`, but a binned variable gets the bin of its mean. Those means are by name, and NaN elsewhere."""
        codes, numbers = self.modes(posteriors), {}
        for at, (variable, rows) in enumerate(zip(variables, self.rows, strict=True)):
            if variable.cuts is not None and variable.histogram is not None:
                means = numbers[variable.name] = np.full(len(codes), np.nan)
                means[rows] = variable.histogram.rounded(self.of(posteriors, at) @ variable.values())
                codes[rows, at] = bins_of(means[rows], variable.cuts)
        return codes, numbers
