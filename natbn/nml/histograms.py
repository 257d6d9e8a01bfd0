"""A histogram as a value: its density, its file and its picture in text."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from natbn.errors import FormatError, NatbnError, check_positive
from natbn.files import PathLike, replacing
from natbn.nml.checks import as_numbers, as_whole
from natbn_core.arrays import Floats

_FORMAT = {"format": "natbn-histogram", "version": 1}
_BAR = 40


@dataclass(frozen=True, eq=False, repr=False)
class Histogram:
    """Bin i holds the `counts[i]` values in [edges[i], edges[i + 1])."""

    edges: Floats
    counts: NDArray[np.int64]
    precision: float
    """The step of the grid on which the values were taken to lie."""
    code_length: float
    """The nats that it takes to send the cuts, and the values to that precision."""
    exact: bool
    """Whether every candidate cut was tried."""

    def __post_init__(self) -> None:
        self.edges.setflags(write=False)
        self.counts.setflags(write=False)

    @property
    def density(self) -> Floats:
        """The height of each bin, such that the area is 1."""
        return self.counts / self.counts.sum() / np.diff(self.edges)

    def bin(self, values: ArrayLike) -> NDArray[np.intp]:
        """The bin of each value: the nearest one for a value beyond the edges, and −1 for NaN."""
        numbers = as_numbers("values", values)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges[1:-1], numbers, side="right"))[()]

    def pdf(self, values: ArrayLike, *, pseudocount: float = 0) -> Floats:
        """The density at each value, after adding `pseudocount` to each bin. It is 0 beyond the edges."""
        numbers = as_numbers("values", values)
        counts = self.counts + (pseudocount != 0 and check_positive("pseudocount", pseudocount))
        heights = np.concatenate([[0], counts / counts.sum() / np.diff(self.edges), [0]])
        return np.where(np.isnan(numbers), np.nan, heights[np.searchsorted(self.edges, numbers, side="right")])[()]

    def to_dict(self) -> dict[str, Any]:
        """What `save` writes, as plain lists and values."""
        return _FORMAT | {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def save(self, path: PathLike) -> None:
        """Write the histogram as JSON, which `load_histogram` reads back without loss."""
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.to_dict()) + "\n", encoding="utf-8")

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, Histogram) else NotImplemented

    def __repr__(self) -> str:
        bins = len(self.counts)
        return (
            f"Histogram of {self.counts.sum():,} values in {bins} bin{'s' * (bins > 1)}: precision {self.precision:g}, "
            f"code length {self.code_length:,.1f} nats{'' if self.exact else ', candidate cuts thinned'}"
        )

    def __str__(self) -> str:
        for digits in range(6, 18):
            edges = [f"{edge:.{digits}g}" for edge in self.edges]
            if len(set(edges)) == len(edges):
                break
        density = self.density
        columns = [
            ["from", *edges[:-1]],
            ["below", *edges[1:]],
            ["count", *(f"{count:,}" for count in self.counts)],
            ["density", *(f"{height:.3g}" for height in density)],
        ]
        widths = [max(map(len, column)) for column in columns]
        bars = ["", *("█" * round(share * _BAR) or "▏" * int(share > 0) for share in density / density.max())]
        rows = ([*map(str.rjust, cells, widths, strict=True), bar] for *cells, bar in zip(*columns, bars, strict=True))
        return "\n".join([repr(self), *("  ".join(row).rstrip() for row in rows)])


def load_histogram(path: PathLike) -> Histogram:
    """The histogram that `Histogram.save` wrote."""
    try:
        saved = json.loads(Path(path).expanduser().read_bytes())
        if not isinstance(saved, dict) or any(saved.get(key) != value for key, value in _FORMAT.items()):
            raise NatbnError(f"it must be a JSON object with {json.dumps(_FORMAT)[1:-1]}")
        edges, counts = as_numbers("edges", saved["edges"]), as_whole("counts", saved["counts"], 0)
        if counts.ndim != 1 or edges.shape != (len(counts) + 1,) or not 0 < counts.sum() <= 2**53:
            raise NatbnError("it must have one edge more than it has counts, which must sum to between 1 and 2**53")
        if not (np.isfinite(edges).all() and (edges[:-1] < edges[1:]).all()):
            raise NatbnError("its edges must be finite and rising")
        precision = check_positive("precision", saved["precision"])
        return Histogram(edges, counts.astype(np.int64), precision, float(saved["code_length"]), saved["exact"] is True)
    except KeyError as error:
        raise FormatError(f"cannot read a histogram from {os.fspath(path)}: it lacks {error}") from None
    except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise FormatError(f"cannot read a histogram from {os.fspath(path)}: {error}") from None
