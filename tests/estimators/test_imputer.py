from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from natbn.estimators import NatImputer

pytestmark = pytest.mark.filterwarnings("ignore:.*left out")


@pytest.fixture(scope="module")
def frames():
    rng, n = np.random.default_rng(0), 600
    kind = rng.integers(3, size=n)
    whole = pd.DataFrame(
        {
            "size": (10 * kind + rng.normal(size=n)).round(1),
            "small": (kind + rng.normal(0, 0.1, n)).astype(np.float32),
            "count": pd.array(kind * 2, "Int64"),
            "age": pd.array(30 * kind + rng.integers(12, size=n), "Int32"),
            "town": pd.Categorical(np.array(["x", "y", "z"])[kind], ["z", "y", "x"], ordered=True),
            "code": pd.Categorical(np.array([7, 1, 9])[kind]),
            "name": pd.array(np.array(["a", "b", "c"])[kind], "string"),
            "flag": pd.array(kind > 0, "boolean"),
            "ticket": [f"t{at}x" for at in range(n)],
        },
        index=np.arange(n)[::-1] * 3,
    )
    return whole, whole.mask(rng.random(whole.shape) < 0.15)


def test_a_frame_keeps_its_types_index_and_cells(frames):
    whole, gappy = frames
    before = gappy.copy()
    filled = NatImputer(n_networks=4).fit_transform(gappy)
    pd.testing.assert_frame_equal(gappy, before)
    pd.testing.assert_frame_equal(filled.mask(gappy.isna()), gappy)
    assert filled.isna().any().tolist() == [False] * 8 + [True]
    for name in "count", "town", "code", "name", "flag":
        assert (filled[name] == whole[name]).mean() > 0.995
    assert (filled["size"] - whole["size"])[gappy["size"].isna()].std() < 1.3
    assert (filled["size"] == filled["size"].round(1)).all()


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda frame: pa.Table.from_pandas(frame, preserve_index=False)])
def test_other_frames_keep_their_schema(frames, convert):
    gappy = frames[1].drop(columns="code")
    table = convert(gappy)
    filled, expected = (NatImputer(n_networks=2).fit_transform(own) for own in (table, gappy))
    assert type(filled) is type(table)
    assert filled.schema == table.schema
    for name in "size", "count", "name", "flag":
        assert pa.table(filled)[name].to_pylist() == pytest.approx(expected[name].tolist(), abs=1.5)


def test_an_unknown_label_stays_and_a_marked_gap_is_filled():
    X = pd.DataFrame({"a": ["p", "q"] * 50, "b": ["u", "v"] * 50})
    new = pd.DataFrame({"a": ["other", "?", "p"], "b": ["u", "v", None]})
    assert NatImputer().fit(X).transform(new).to_numpy().tolist() == [["other", "u"], ["q", "v"], ["p", "u"]]


def test_a_bend_is_imputed_better_than_by_regression():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 1500)
    whole = np.column_stack([x, x**2 + rng.normal(0, 0.1, len(x))])
    gappy = whole.copy()
    gappy[::5, 1] = np.nan
    ours, theirs = (np.std(own.fit_transform(gappy) - whole) for own in (NatImputer(), IterativeImputer()))
    assert ours < theirs / 3


def test_it_goes_before_an_estimator_that_takes_no_gaps(frames):
    whole, gappy = frames
    pipeline = make_pipeline(NatImputer(n_networks=2), LogisticRegression())
    X = gappy[["size", "small"]].to_numpy()
    assert pipeline.fit(X, whole.name).score(X, whole.name) > 0.95


DAYS = [date(2020, 1, 2), date(2021, 3, 4)]
PAIRS = {
    "interval": pd.cut([1.5, 7], [0, 5, 10]),
    "period": pd.period_range("2020-01", periods=2, freq="M"),
    "stamp": pd.to_datetime(DAYS),
    "padded": [" a", "b "],
    "decimal": [Decimal(2), Decimal(7)],
    "date": DAYS,
    "sparse": pd.arrays.SparseArray([1.0, 2.0]),
    "polars date": pl.Series(DAYS),
    "polars span": pl.Series([timedelta(1), timedelta(2)]),
    "polars enum": pl.Series(["x", "y"], dtype=pl.Enum(["y", "z", "x"])),
    "arrow view": pa.array(["x", "y"], pa.string_view()),
    "arrow time": pa.array([time(1), time(2)]),
    "arrow levels": pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.int8()), ["lo", "mid", "hi"], ordered=True),
}


@pytest.mark.parametrize("kind", PAIRS)
def test_a_gap_gets_one_of_the_columns_own_cells(kind):
    pair, rows, imputer = PAIRS[kind], [0, 1] * 30, NatImputer(n_networks=1, prior=1e-6)
    if isinstance(pair, pa.Array):
        whole = pa.concat_arrays([pair] * 30)
        gappy = pa.concat_arrays([pair.slice(0, 1), pa.nulls(1, pair.type), whole[2:]])
        assert imputer.fit_transform(pa.record_batch({"c": gappy, "a": rows}))["c"].equals(whole)
    elif isinstance(pair, pl.Series):
        whole = pl.DataFrame({"c": pair.gather(rows), "a": rows})
        gappy = whole.with_columns(pl.when(pl.int_range(60) != 1).then("c"))
        assert imputer.fit_transform(gappy).equals(whole)
    else:
        whole = pd.DataFrame({"c": pd.Series(pair).iloc[rows].reset_index(drop=True), "a": rows})
        pd.testing.assert_frame_equal(imputer.fit_transform(whole.assign(c=whole.c.drop(1))), whole)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, lambda own: np.array([*own.values()], float).T])
@pytest.mark.parametrize("gap", [None, np.nan])
@pytest.mark.filterwarnings("ignore:X does not have valid")
def test_one_row_whose_label_is_missing(make, gap):
    imputer = NatImputer(n_networks=1).fit(pd.DataFrame({"c": ["u", "v"] * 30, "a": [0, 1] * 30}))
    filled = imputer.transform(make({"c": [gap], "a": [1]}))
    assert (filled[0, 0] if isinstance(filled, np.ndarray) else np.asarray(filled["c"])[0]) == "v"
