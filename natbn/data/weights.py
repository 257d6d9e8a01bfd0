"""The weights of rows: frequencies, which count records, and sampling weights, of which only the ratios matter."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natbn.data.columns import RawTable, are_whole
from natbn.data.encoding import Encoder
from natbn.errors import DataError, NatbnError, check_choice, listing
from natbn_core.arrays import Floats

type WeightKind = Literal["frequency", "sampling"]
_COLUMNS: dict[str, WeightKind | None] = {
    "(weight)": None,
    "(frequency weight)": "frequency",
    "(sampling weight)": "sampling",
}
"""The names under which weights are saved. The plain one leaves their kind to `usual_kind`."""


class Weights(NamedTuple):
    """A weight for each row, and their kind. Both are None for plain records."""

    values: Floats | None = None
    kind: WeightKind | None = None

    @property
    def records(self) -> Floats | None:
        """What each row is worth. Sampling weights are scaled to a sum of (Σw)² / Σw² (Kish, "Survey Sampling")."""
        if self.values is None or self.kind != "sampling" or not self.values.any():
            return self.values
        shares = self.values / self.values.max()
        return shares * (shares.sum() / (shares * shares).sum())

    @property
    def column(self) -> str:
        """The name of the column from which they read back as they are."""
        return "(weight)" if self.values is None or self.kind == usual_kind(self.values) else f"({self.kind} weight)"


def usual_kind(values: Floats) -> WeightKind:
    """Whole numbers are taken for frequencies."""
    return "frequency" if are_whole(values) else "sampling"


def checked_weights(weights: Any, kind: WeightKind | None, rows: int) -> Weights:
    """A weight for each row, as floats, or none."""
    if kind is not None:
        check_choice("weight_kind", kind, ("frequency", "sampling"))
        if weights is None:
            raise NatbnError(f"weight_kind is {kind!r}, but there are no weights; give both or neither")
    if weights is None:
        return Weights()
    try:
        values = np.array(weights, float)
    except (TypeError, ValueError) as error:
        raise DataError(f"the weights must be numbers: {error}") from error
    if values.shape != (rows,):
        raise DataError(f"the weights have shape {values.shape}; give one for each of the {rows:,} rows")
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise DataError(f"the weight of row {bad[0] + 1} is {values[bad[0]]}; it must be finite and at least 0")
    if rows and not 0 < (total := values.sum()) < np.inf:
        raise DataError(f"the weights sum to {total}; their sum must be finite and above 0")
    return Weights(values, kind or usual_kind(values))


def take_weights(
    raw: RawTable, weights: ArrayLike | str | None, kind: WeightKind | None, decimal: str | None
) -> Weights:
    """The rows' weights. A column that holds weights leaves the table."""
    columns = {column.name: column for column in raw.columns}
    saved = next((name for name in _COLUMNS if name in columns), None)
    name = weights if isinstance(weights, str) else saved if weights is None else None
    if name is not None:
        if name not in columns:
            raise DataError(f"weights names {name!r}, but the columns are {listing(columns)}")
        encoder = Encoder(columns[name], raw, decimal=decimal)
        numbers, strays = encoder.numbers()
        encoder.refuse(strays, "a weight must be a number")
        weights, kind = np.append(numbers, np.nan)[columns[name].positions], kind or _COLUMNS.get(name)
    values, kind = checked_weights(weights, kind, raw.rows)
    if raw.repeats is not None and values is not None and kind == "sampling":
        # Two rows of weight 1 are worth more than one of weight 2, so merged rows are parted again.
        rows, raw.repeats = np.arange(raw.rows).repeat(raw.repeats.astype(np.intp)), None
        values, raw.rows = values[rows], len(rows)
        for column in raw.columns:
            column.positions = column.positions[rows]
    raw.columns = [column for column in raw.columns if column.name != name and column.name not in _COLUMNS]
    if raw.repeats is None:
        return Weights(values, kind)
    return Weights(raw.repeats if values is None else values * raw.repeats, "frequency")
