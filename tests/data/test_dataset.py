import csv
import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natbn import DataError, Dataset, NatbnError, TooLarge
from natbn.data.bins import binned_variable, equal_frequency_cuts, round_cut
from natbn.data.dataset import as_dataset
from natbn.model.labels import label_key
from natbn.model.variable import Variable

TABLE = {
    "ill": ["yes", "no", None, "no"] * 3,
    "dose": [0.1, None, 2.5, 0.7] * 3,
    "visits": [2, 0, None, 1] * 3,
    "alone": [True, False, None, True] * 3,
}


def assert_same(data, other):
    assert data.variables == other.variables
    np.testing.assert_array_equal(data.codes, other.codes)
    np.testing.assert_equal(data.numbers, other.numbers)
    np.testing.assert_equal(data.weights, other.weights)


def states(cells, **options):
    return Dataset({"x": cells}, **options).variables[0].states


def sliced_arrow(table):
    padded = pa.table({name: cells[:3] + cells for name, cells in table.items()})
    return pa.concat_tables([padded.slice(3, 5), padded.slice(8, 0), padded.slice(8)])


@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda table: pd.DataFrame(table, dtype=object),
        lambda table: pd.DataFrame(table).convert_dtypes(),
        lambda table: pd.DataFrame(table).convert_dtypes(dtype_backend="pyarrow"),
        lambda table: pd.DataFrame(table).astype({"ill": "category", "dose": "float32"}),
        lambda table: pd.DataFrame(table).astype({"ill": "string[python]"}),
        lambda table: pd.DataFrame(table).to_dict("records"),
        lambda table: pd.DataFrame(table).to_records(index=False),
        lambda table: dict(pd.DataFrame(table).items()),
        pl.DataFrame,
        lambda table: pl.DataFrame(table).cast({"ill": pl.Categorical, "visits": pl.UInt8}),
        lambda table: pl.DataFrame(table).to_dict(),
        pa.table,
        pa.record_batch,
        sliced_arrow,
        Dataset,
    ],
)
def test_every_kind_of_table_gives_the_same(make):
    data = Dataset(make(TABLE))
    assert_same(data, Dataset(TABLE))
    assert data.codes[:4].tolist() == [[1, 0, 2, 1], [0, -1, 0, 0], [-1, 2, -1, -1], [0, 1, 1, 1]]
    assert (data.codes.dtype, data.codes.flags.f_contiguous, data.codes.flags.writeable) == (np.int8, True, False)
    assert_same(as_dataset(make(TABLE), data.variables), data)


@pytest.mark.parametrize("dtype", ["i1", "u2", ">i4", "i8", "f4", "f8", "U3", "S2", "O", "T"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_type_and_layout(dtype, order):
    codes = np.random.default_rng(0).integers(0, 3, (500, 4))
    array = np.asarray((codes * 5).astype(dtype), order=order)
    np.testing.assert_array_equal(Dataset(array).codes, codes)
    np.testing.assert_array_equal(Dataset(array[::-2, ::2]).codes, codes[::-2, ::2])


def test_masked_cells_are_gaps():
    data = Dataset(np.ma.masked_equal([[1, 9], [2, 3]], 9))
    assert (data.codes.tolist(), data.variables[1].states) == ([[0, -1], [1, 0]], (3,))


def test_the_order_of_states():
    assert states([10, 2, 0, 2.0, -1]) == (-1, 0, 2, 10)
    assert states(["present", "absent", "b10", "b2", "None"]) == ("absent", "None", "b2", "b10", "present")
    assert states(["high", "low", "none", "medium"]) == ("none", "low", "medium", "high")
    order = ["severe", "mild", "absent"]
    assert states(["mild"], states={"x": order}) == tuple(order)
    assert states(pd.Categorical(["mild"], order, ordered=True)) == tuple(order)
    assert Dataset(pl.DataFrame({"x": ["mild"]}, {"x": pl.Enum(order)})).variables[0].states == tuple(order)


def test_spellings_of_one_label():
    assert states(["Yes", "YES", "yes", "No"]) == ("No", "yes")
    assert states(["12", 12, "12.0", 12.0, Decimal(12), 3]) == (3, 12)
    assert states(["007", "07", "7"]) == ("7", "007", "07")
    assert states([2**60, 2**60 + 1] * 2) == (2**60, 2**60 + 1)
    assert states([date(2020, 1, 2)] * 2) == states(pd.to_datetime(["2020-01-02", None])) == ("2020-01-02",)
    data = Dataset({"gene": ["AA", "Aa", "aa"]})
    assert len(data.variables[0]) == 3
    assert "differ only in case" in data.notes[0]


def test_gaps():
    cells = ["None", "NA", "?", "", "a"]
    assert states(cells) == ("None", "a")
    assert "'-' among numbers" in Dataset({"x": [0, 1, "-"]}).notes[0]
    assert "3 missing" in str(Dataset({"x": cells}))
    assert Dataset({"x": cells}, states={"x": ["NA", "a", "None"]}).codes[:, 0].tolist() == [2, 0, -1, -1, 1]
    assert states(cells, missing=["NA"]) == ("None", "?", "a")
    assert states(np.array([1, -999, 2]), missing={"x": ["-999"]}) == (1, 2)


def test_ids_and_free_text_are_left_out_but_many_states_are_not():
    rng, rows = np.random.default_rng(0), 3000
    draws = np.concatenate([np.arange(1000), rng.integers(0, 1000, rows - 1000)])
    table = {
        "n": np.arange(1, rows + 1),
        "patient_id": rng.permutation(10 * rows)[:rows],
        "token": [f"u{row:x}" for row in range(rows)],
        "remark": [f"seen on day {row // 3 * 2 + row % 2} at home" for row in range(rows)],
        "blank": [None] * rows,
        "town": [f"t{draw}" for draw in draws],
        "shop_id": draws,
        "category": pd.Categorical(draws),
        "declared": draws,
        "amount": draws,
    }
    data = Dataset(table, states={"declared": range(1000)})
    assert data.names == ["town", "shop_id", "category", "declared", "amount"]
    assert [note.split(": left out")[0] for note in data.notes] == list(table)[:5]
    assert (data.codes[:, :4] == draws[:, None]).all()
    assert data.free_bins == ("amount",)
    assert len(Dataset({"town": [f"t{n}" for n in range(50)], "n": [9] * 50}, weights="n").variables[0]) == 50
    with pytest.raises(TooLarge, match="40,000"):
        Dataset({"x": pd.Categorical(range(40_000))})


def test_bins():
    values = np.random.default_rng(0).normal(size=1000)
    data = Dataset({"a": values, "b": values, "c": values}, bins={"b": 5, "c": [0, 1.5]})
    assert [np.bincount(codes).tolist() for codes in data.codes.T[:2]] == [[250] * 4, [200] * 5]
    assert (data.variables[2].states, data.free_bins) == (("<0", "[0, 1.5)", ">=1.5"), ("a",))
    again = as_dataset(data, [binned_variable("a", [0, 1.5])])
    np.testing.assert_array_equal(again.codes[:, 0], np.digitize(values, [0, 1.5]))
    assert equal_frequency_cuts(np.arange(4.0), np.array([97.0, 1, 1, 1]), 3) == [1, 3]
    assert Dataset({"x": [-np.inf, 0.5, 1.5, np.inf]}).codes[:, 0].tolist() == [0, 0, 1, 1]


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_round_cut_parts_its_neighbours(pair):
    assert pair[0] < round_cut(*pair) <= pair[1]


def test_a_frequency_table_gives_the_variables_of_its_records():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.choice(["x", "y"], 900), "b": rng.poisson(30, 900)})
    data = Dataset(frame.value_counts().reset_index(), weights="count")
    assert (data.variables, data.weights.sum()) == (Dataset(frame).variables, 900)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (3, {}, "not a table"),
        (pl.DataFrame(TABLE).lazy(), {}, "lazy"),
        ({}, {}, "no columns"),
        ({"a": []}, {}, "no rows"),
        ({"a": "text"}, {}, "column 'a' is a str"),
        ({"a": [[1], [2]]}, {}, "column 'a' holds"),
        ({"a": [1], "b": [1, 2]}, {}, "column 'b' has 2 cells"),
        (np.zeros(3), {}, "two axes"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "all named 'a'"),
        ({"a": [*range(0, 90, 3), "about 4"]}, {}, "column 'a', row 31: cannot use 'about 4'"),
        (TABLE, {"states": {"ill": ["no"]}}, "column 'ill', row 1: cannot use 'yes'"),
        (TABLE, {"states": {"sick": ["no"]}}, "states names 'sick'"),
        (TABLE, {"bins": 3}, "must be a dict"),
        (TABLE, {"bins": {"ill": 3}}, "must hold numbers"),
        (TABLE, {"bins": {"dose": [2, 1]}}, "rising"),
        (TABLE, {"weights": [1]}, "each of the 12 rows"),
        (TABLE, {"weights": [-1] * 12}, "row 1 is -1"),
        (TABLE, {"weights": [0] * 12}, "sum to 0"),
        (TABLE, {"weights": "dose"}, "row 2 is nan"),
        (TABLE, {"header": 0}, "header is 0"),
    ],
)
def test_bad_input(table, options, message):
    with pytest.raises(NatbnError, match=message):
        Dataset(table, **options)


VARIABLES = (Variable("a", [2, 0, 1]), Variable("b", ["NA", "x"]), binned_variable("c", [1]))


def test_recoding_goes_by_name_and_label():
    table = {"extra": [1, 2], "c": ["<1", "7"], "b": ["NA", "?"], "a": ["0", 2.0]}
    data = as_dataset(table, VARIABLES)
    assert data.codes.tolist() == [[1, 0, 0], [0, -1, 1]]
    assert as_dataset(data, VARIABLES) is data
    assert as_dataset(data, VARIABLES[::-1]).codes.tolist() == [[0, 0, 1], [1, -1, 0]]
    assert as_dataset(data, [Variable("a", [0, 2])]).codes.tolist() == [[0], [1]]
    assert_same(as_dataset(data.to_numpy(), VARIABLES), data)
    assert_same(as_dataset(data.to_pandas(), VARIABLES), data)
    assert as_dataset(data, VARIABLES, ignore=["a"]).codes.tolist() == [[-1, 0, 0], [-1, -1, 1]]


def test_unknown_absent_and_ignored():
    table = {"a": [0, 3], "b": ["x", "x"]}
    with pytest.raises(DataError, match="column 'a', row 2: cannot use 3; give one of 2, 0, 1"):
        as_dataset(table, VARIABLES[:2])
    with pytest.raises(DataError, match="no column 'c'"):
        as_dataset(table, VARIABLES)
    with pytest.raises(DataError, match="their columns are 'z'"):
        as_dataset({"z": [1]}, VARIABLES, absent="missing")
    assert as_dataset(table, VARIABLES, unknown="missing", absent="missing").codes.tolist() == [[1, 1, -1], [-1, 1, -1]]
    for row in ([9, "x", 5], ["x", 5]):
        assert as_dataset(np.array([row], object), VARIABLES, ignore={"a"}).codes.tolist() == [[-1, 1, 1]]


def test_take_with_weights_and_pickle():
    data = Dataset(TABLE)
    data._cache["key"] = lambda: None
    weighted = data.with_weights(range(12))
    assert (weighted.codes is data.codes, weighted._cache, data.weights) == (True, {}, None)
    taken = weighted.take([3, 0])
    assert (taken.weights.tolist(), taken.numbers["dose"].tolist()) == ([3, 0], [0.7, 0.1])
    assert (taken.codes.tolist(), taken.codes.flags.f_contiguous) == (data.codes[[3, 0]].tolist(), True)
    assert_same(pickle.loads(pickle.dumps(data)), data)
    with pytest.raises(DataError, match="rows of 12"):
        data.take([12])


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.parquet"])
def test_a_saved_table_reads_back(tmp_path, name):
    data = Dataset({name: [*cells, None] for name, cells in TABLE.items()}, weights=np.arange(13) / 4)
    data.save(tmp_path / name)
    assert_same(Dataset(tmp_path / name), data)
    assert Dataset(tmp_path / name).free_bins == ("dose",)


def test_parquet_keeps_declared_states_and_cuts(tmp_path):
    data = Dataset(TABLE, states={"visits": [3, 2, 1, 0], "ill": ["yes", "no", 7]}, bins={"dose": [1]})
    data.save(tmp_path / "t.parquet")
    assert_same(Dataset(tmp_path / "t.parquet"), data)
    pd.DataFrame(TABLE, index=list("abcdefghijkl")).to_parquet(tmp_path / "other.parquet")
    assert_same(Dataset(tmp_path / "other.parquet"), Dataset(TABLE))


@given(st.lists(st.text("=+-@'\" ,;\n\tNA?1\xa0", max_size=4), min_size=1, max_size=6, unique_by=label_key))
def test_any_label_survives_csv_and_stays_text_in_a_spreadsheet(tmp_path_factory, labels):
    path, variables = tmp_path_factory.mktemp("saved") / "t.csv", [Variable("=x", labels), Variable("y", labels)]
    codes = np.arange(-1, len(labels))[:, None].repeat(2, axis=1)
    Dataset.from_codes(variables, codes).save(path)
    back = as_dataset(path, variables)
    assert back.codes.tolist() == codes.tolist()
    with path.open(newline="", encoding="utf-8") as file:
        texts = [cell for row in csv.reader(file) for cell in row if isinstance(label_key(cell), str)]
    assert not [text for text in texts if len(text) > 1 and text[0] in "=+-@\t"]


def test_a_refused_save_leaves_the_file(tmp_path):
    (tmp_path / "t.xlsx").write_text("old")
    with pytest.raises(NatbnError, match=r"\.parquet"):
        Dataset(TABLE).save(tmp_path / "t.xlsx")
    assert (tmp_path / "t.xlsx").read_text() == "old"


@pytest.mark.parametrize(
    "ranges",
    [
        ["<-2.5", "[-2.5, 9)", "[9, 10)", ">=10"],
        ["<18", "18-64", "65+"],
        ["(-inf,5]", "(5,100]", "(100,200]", "(200,inf]"],
        ["< $900", "$900-9,999", "$10,000-20,000", "> $20,000"],
    ],
)
def test_ranges_rise(ranges):
    assert list(Dataset({"x": ranges[::-1] * 2}).variables[0].states) == ranges


def test_write_ins_are_free_text_however_short():
    other = [f"dish {at}" for at in range(30)] + ["rice"] * 10
    table = {"ok": [0, 1] * 200, "other": other + [None] * 360, "town": other * 10}
    assert Dataset(table).names == Dataset(table, merge=True).names == ["ok", "town"]
