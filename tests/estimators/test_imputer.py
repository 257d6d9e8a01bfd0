import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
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
