"""Encoded records."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from natbn.data.cells import MISSING, Verbatim
from natbn.data.columns import Column, Gatherer, RawTable
from natbn.data.encoding import Encoded, Encoder
from natbn.data.files.reading import TextFormat
from natbn.data.files.writing import write_table
from natbn.data.intake import (
    by_column,
    check_names,
    find_columns,
    gap_markers,
    read_raw,
    unused_name,
)
from natbn.data.weights import WeightKind, Weights, checked_weights, take_weights
from natbn.errors import DataError, NatbnError, check_choice, listing
from natbn.extras import optional_module
from natbn.files import PathLike
from natbn.model.variable import Variable
from natbn_core.arrays import Codes, Floats
from natbn_core.io.interning import recode

type Data = Any
"""A path, a pandas, Polars or Arrow table, a dict of columns, a list of dicts, a 2-D NumPy array or a Dataset."""


def code_type(variables: Sequence[Variable]) -> type[np.signedinteger[Any]]:
    """The narrowest type that holds the codes of these variables."""
    return np.int8 if all(len(variable) <= 127 for variable in variables) else np.int16


class Dataset:
    """Records whose labels have become small integers, in their original order.

    `states` maps a column to its labels, in order, and `bins` to its cuts or a number of bins. `weights` is a number
    for each row, or the name of the column that holds them. Their `weight_kind` is "frequency" if they count records,
    as whole numbers are taken to, and "sampling" if only their ratios matter. `missing` lists the cells that mark a
    gap, in place of the usual ones, for all columns or by column. `names` replaces the columns' names. `merge=True`
    keeps each distinct row once, with a weight. `header`, `separator`, `skip`, `decimal` and `encoding` describe a
    text file.
    """

    variables: tuple[Variable, ...]
    codes: Codes
    _weights: Weights
    numbers: dict[str, Floats]
    """The raw values of the binned columns, NaN where missing."""
    free_bins: tuple[str, ...]
    """The binned columns for which the user gave neither cuts nor a number of bins."""
    notes: tuple[str, ...]
    """What a user must know of how the table was read."""
    estimated: NDArray[np.bool_] | None = None
    """By row, from `impute` or `sample`: whether it rests on an estimate. None if none does."""
    shows_numbers = False
    """Whether `to_pandas` and `to_numpy` give numbers in place of bins, as they do after `numbers=True`."""
    _cache: dict[str, Any]

    def __init__(
        self,
        table: Data,
        *,
        states: Mapping[str, Iterable[object]] | None = None,
        weights: ArrayLike | str | None = None,
        weight_kind: WeightKind | None = None,
        missing: Iterable[object] | Mapping[str, Iterable[object]] | None = None,
        bins: Mapping[str, int | Iterable[float]] | None = None,
        names: Sequence[str] | None = None,
        merge: bool = False,
        header: bool | None = None,
        separator: str | None = None,
        skip: int | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8",
    ) -> None:
        if merge and not isinstance(weights, str | None):
            raise NatbnError("with merge=True, weights must be the name of a column")
        states, bins = by_column("states", states), by_column("bins", bins)
        form = TextFormat(header, separator, skip, encoding, decimal)
        raw = read_raw(table.to_raw() if isinstance(table, Dataset) else table, form, names, bool(merge))
        self._infer(raw, states, weights, missing, bins, decimal, weight_kind)

    def _infer(
        self,
        raw: RawTable,
        states: Mapping[str, Any],
        weights: ArrayLike | str | None = None,
        missing: Any = None,
        bins: Mapping[str, Any] | None = None,
        decimal: str | None = None,
        weight_kind: WeightKind | None = None,
    ) -> None:
        bins = bins or {}
        markers = by_column("missing", missing) if isinstance(missing, Mapping) else {}
        usual = MISSING if isinstance(missing, Mapping) else gap_markers(missing)
        check_names(raw, {"states": states, "bins": bins, "missing": markers})
        if both := states.keys() & bins.keys():
            raise NatbnError(f"{listing(sorted(both))} is in both states and bins; give one or the other")
        taken_weights = take_weights(raw, weights, weight_kind, decimal)
        row_weights = taken_weights.records
        columns, free, taken = [], [], {column.name for column in raw.columns}
        for place, column in enumerate(raw.columns):
            name = column.name
            encoder = Encoder(column, raw, gap_markers(markers[name]) if name in markers else usual, decimal)
            if name in states:
                encoded: Encoded | None = encoder.match(Variable(name, states[name]))
            elif name in bins:
                encoded = encoder.binned(bins[name], row_weights)
            elif name in raw.variables and (encoder.markers is MISSING or raw.variables[name].cuts is not None):
                encoded = encoder.match(raw.variables[name])
                free += [name] if name in raw.free_bins else []
            else:
                column.name = name or unused_name(place, taken)
                encoded = encoder.infer(row_weights, named=bool(name))
                free += [encoded.variable.name] if encoded and encoded.numbers is not None else []
            if encoded:
                columns.append((column, encoded))
        if not columns:
            raise DataError(f"the table has no column to use ({'; '.join(raw.notes[:5])}); declare the states of some")
        self._fill(raw, columns, taken_weights, free)

    def _fill(
        self, raw: RawTable, columns: list[tuple[Column, Encoded]], weights: Weights, free: Collection[str]
    ) -> None:
        self.variables = tuple(encoded.variable for _, encoded in columns)
        self.codes = np.empty((raw.rows, len(columns)), code_type(self.variables), order="F")
        self.numbers = {}
        for out, (column, (variable, codes, numbers)) in zip(self.codes.T, columns, strict=True):
            table = np.empty(len(codes) + 1, out.dtype)
            table[0], table[1:] = -1, codes
            recode(table, column.positions, out)
            if numbers is not None:
                self.numbers[variable.name] = np.append(numbers, np.nan)[column.positions]
        self._weights, self.notes, self._cache = weights, tuple(raw.notes), {}
        self.free_bins = tuple(name for name in self.numbers if name in free)
        self._freeze()

    def _freeze(self) -> None:
        for array in (self.codes, *self.numbers.values()):
            array.setflags(write=False)

    @classmethod
    def from_codes(cls, variables: Sequence[Variable], codes: Codes, weights: Floats | None = None) -> Self:
        """Wrap records that natbn has encoded already. They are not copied if they have the right type and layout.

        Any weights are frequencies.
        """
        dataset = cls.__new__(cls)
        dataset.variables = tuple(variables)
        dataset.codes = codes.astype(code_type(variables), order="F", copy=False).view()
        dataset._weights = Weights() if weights is None else Weights(weights, "frequency")
        dataset.numbers, dataset.free_bins, dataset.notes, dataset._cache = {}, (), (), {}
        dataset._freeze()
        return dataset

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return [variable.name for variable in self.variables]

    @property
    def weights(self) -> Floats | None:
        """The rows' weights, as they were given."""
        return self._weights.values

    @property
    def weight_kind(self) -> WeightKind | None:
        """Whether the weights are frequencies or sampling weights."""
        return self._weights.kind

    def with_weights(self, weights: ArrayLike | None, weight_kind: WeightKind | None = None) -> Self:
        """The same records, not copied, with these weights in place of their own."""
        return self._with(_weights=checked_weights(weights, weight_kind, len(self)))

    def take(self, rows: ArrayLike | slice) -> Self:
        """The records that a slice, a mask or a list of positions picks, with the same variables."""
        try:
            index = rows if isinstance(rows, slice) else np.asarray(rows) if np.size(rows) else slice(0)
            picked = np.arange(len(self))[index].ravel()
        except (IndexError, TypeError, ValueError) as error:
            raise DataError(f"cannot take those rows of {len(self):,}: {error}") from error
        return self._with(
            codes=self.codes.T.take(picked, axis=1).T,
            _weights=Weights() if self.weights is None else Weights(self.weights[picked], self.weight_kind),
            estimated=None if self.estimated is None else self.estimated[picked],
            numbers={name: values[picked] for name, values in self.numbers.items()},
        )

    def _with(self, **changes: Any) -> Self:
        dataset = type(self).__new__(type(self))
        dataset.__setstate__(vars(self) | changes)
        return dataset

    def to_numpy(self) -> NDArray[Any]:
        """The labels, with None for gaps. The array holds integers if every cell is one, and otherwise objects."""
        if shown := self._shown_numbers():
            kind = np.result_type(*shown.values()) if len(shown) == len(self.variables) else object
            cells = np.empty(self.codes.shape, kind, order="F")
            for out, codes, variable in zip(cells.T, self.codes.T, self.variables, strict=True):
                out[:] = shown[variable.name] if variable.name in shown else np.array(variable.states, object)[codes]
            return cells
        whole = all(type(s) is int and abs(s) < 2**63 for variable in self.variables for s in variable.states)
        dtype = np.int64 if whole and self.codes.min(initial=0) >= 0 else object
        labels = np.empty(self.codes.shape, dtype, order="F")
        for out, codes, variable in zip(labels.T, self.codes.T, self.variables, strict=True):
            out[:] = np.array([*variable.states, None if dtype is object else 0], dtype)[codes]
        return labels

    def _shown_numbers(self) -> dict[str, NDArray[Any]]:
        """Integers for a column whose numbers can only be whole, and floats for another."""
        shown = {}
        for variable, codes in zip(self.variables, self.codes.T, strict=True) if self.shows_numbers else ():
            if variable.histogram is not None:
                values, step = self.numbers[variable.name], variable.histogram.precision
                whole = step and not step % 1 and (np.abs(values) < 2**53).all() and not (values % 1).any()
                shown[variable.name] = values.astype(np.int64) if whole else values
            elif variable.is_numeric:
                shown[variable.name] = np.array(variable.states)[codes]
        return shown

    def to_pandas(self) -> Any:
        """The labels as ordered categoricals, so that the states and their order survive. Weights go in "(weight)"."""
        pd = optional_module("pandas")
        shown = self._shown_numbers()
        return pd.DataFrame(
            {
                variable.name: shown[variable.name]
                if variable.name in shown
                else pd.Categorical.from_codes(codes, list(variable.states), ordered=True)
                for variable, codes in zip(self.variables, self.codes.T, strict=True)
            }
            | ({} if self.weights is None else {self._weights.column: self.weights})
        )

    def save(self, path: PathLike) -> None:
        """Write a .csv, .tsv (either also .gz) or .parquet file, whole or not at all."""
        write_table(path, self.to_raw())

    def to_raw(self, distinct: bool = True) -> RawTable:
        """The labels, numbers and weights as raw columns. Without `distinct`, equal numbers are not looked for."""

        def numeric(name: str, values: Floats) -> Column:
            if distinct:
                return Gatherer.whole(name, values)
            return Column(name, values, np.arange(len(self), dtype=np.int32))

        columns = []
        for variable, codes in zip(self.variables, self.codes.T, strict=True):
            if variable.name in self.numbers:
                columns.append(numeric(variable.name, self.numbers[variable.name]))
            else:
                cells = [Verbatim(state) if isinstance(state, str) else state for state in variable.states]
                columns.append(Column(variable.name, cells, codes, categorical=True, ordered=True))
        if self.weights is not None:
            columns.append(numeric(self._weights.column, self.weights))
        variables = dict(zip(self.names, self.variables, strict=True))
        return RawTable(columns, notes=list(self.notes), variables=variables, free_bins=self.free_bins)

    def __len__(self) -> int:
        return len(self.codes)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _cache={})
        self._freeze()

    def __repr__(self) -> str:
        records, weight = self._weights.records, ""
        if records is not None:
            form = ",.0f" if self.weight_kind == "sampling" else ",.10g"
            weight = f", with {self.weight_kind} weights worth {records.sum():{form}} records"
        lines = [f"Dataset of {len(self):,} rows and {len(self.variables):,} columns{weight}"]
        width = max(map(len, self.names), default=0)
        for variable, codes in zip(self.variables, self.codes.T, strict=True):
            kind = ("state" if variable.cuts is None else "bin") + "s" * (len(variable) > 1)
            gaps = f"; {count:,} missing" if (count := np.count_nonzero(codes < 0)) else ""
            lines.append(f"  {variable.name:<{width}}  {len(variable):,} {kind}: {listing(variable.states, 6)}{gaps}")
        return "\n".join([*lines, *self.notes])


def read_table(path: PathLike, **options: Any) -> Dataset:
    """Read a CSV, TSV, gzip or Parquet file. The options are those of `Dataset`."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"a {type(path).__name__} is not a path; give a table in memory to Dataset")
    return Dataset(path, **options)


def as_dataset(
    data: Data,
    variables: Sequence[Variable] | None = None,
    *,
    unknown: str = "error",
    absent: str = "error",
    ignore: Collection[str] = (),
    merge_large: bool = False,
    may_add: bool = False,
    names: Sequence[str] | None = None,
    missing: Iterable[object] | None = None,
    weights: str | None = None,
    weight_kind: WeightKind | None = None,
    **layout: Any,
) -> Dataset:
    """`data` as a Dataset, with exactly these variables if they are given. One that fits is returned as it is.

    `unknown="missing"` makes gaps of labels that a variable lacks, and `absent="missing"` of columns that the data
    lack. Where a caller `may_add`, `unknown="add"` makes states of such labels. Columns in `ignore` become gaps.
    `merge_large` is for callers that give no result by row: it lets the equal
    rows of a large file be merged into weights as they are read. The other options are those of `Dataset`.
    """
    check_choice("unknown", unknown, ("error", "missing", "add")[: 2 + may_add])
    check_choice("absent", absent, ("error", "missing"))
    if isinstance(data, Dataset) and (variables is None or (not ignore and data.variables == tuple(variables))):
        return data
    dataset, merge = Dataset.__new__(Dataset), "large" if merge_large else False
    form = TextFormat(**layout)
    if variables is None:
        dataset._infer(read_raw(data, form, names, merge), {}, weights, missing, None, form.decimal, weight_kind)
        return dataset
    expected = [variable.name for variable in variables]
    wanted = [name for name in expected if name not in ignore]
    raw = read_raw(data.to_raw(distinct=False) if isinstance(data, Dataset) else data, form, names, merge, expected)
    taken = data._weights if isinstance(data, Dataset) else take_weights(raw, weights, weight_kind, form.decimal)
    found, markers = find_columns(raw, expected, wanted, absent), gap_markers(missing)
    gaps, columns = Column("", [], np.full(raw.rows, -1, np.int8)), []
    for variable in variables:
        column = gaps if variable.name in ignore else found.get(variable.name, gaps)
        if isinstance(data, Dataset) and column.ordered and raw.variables.get(variable.name) == variable:
            columns.append((column, Encoded(variable, np.arange(len(variable)))))
        else:
            way_out = (
                "unknown='add' to make it a state, or " * (may_add and variable.cuts is None) + "unknown='missing'"
            )
            columns.append((column, Encoder(column, raw, markers, form.decimal).match(variable, unknown, way_out)))
    dataset._fill(raw, columns, taken, raw.free_bins)
    return dataset
