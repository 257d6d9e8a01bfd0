"""Numbers back from binned variables."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import natbn

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "tenths": lambda rng, n: rng.gamma(2, 3, n).round(1),
    "whole": lambda rng, n: rng.poisson(60, n),
    "quarters": lambda rng, n: (rng.normal(0, 20, n) * 4).round() / 4,
    "thousands": lambda rng, n: 500 * rng.integers(10, 400, n),
    "spike": lambda rng, n: np.where(rng.random(n) < 0.4, 0, rng.lognormal(3, 1, n).round(2)),
    "odd spike": lambda rng, n: np.where(rng.random(n) < 0.4, -np.pi / 7, rng.normal(size=n)),
    "tiny": lambda rng, n: 10 ** rng.uniform(-30, 0, n),
    "huge": lambda rng, n: 1e200 * rng.normal(size=n),
    "stamps": lambda rng, n: 1.7e9 + rng.integers(10**7, size=n) + 0.5,
}
STEPS = {"tenths": 0.1, "whole": 1, "quarters": 0.25, "thousands": 500, "spike": 0.01}


@pytest.mark.parametrize("kind", COLUMNS)
@pytest.mark.parametrize("rows", [100, 3000])
def test_draws_have_the_range_precision_and_shape_of_the_column(kind, rows):
    values = COLUMNS[kind](np.random.default_rng(rows), rows)
    net = natbn.learn(natbn.Dataset({"x": values}, bins={"x": 4}))
    records = net.sample(20_000, numbers=True, seed=0)
    drawn = records.to_pandas().x.to_numpy()
    assert values.min() <= drawn.min() < drawn.max() <= values.max()
    assert ks_2samp(values, drawn).statistic < 1.6 / rows**0.5
    assert (np.digitize(drawn, net.cuts("x")) == records.codes[:, 0]).all()
    assert (records.codes == net.sample(20_000, seed=0).codes).all()
    if kind in STEPS:
        assert ((drawn / STEPS[kind]).round() * STEPS[kind]).round(2).tolist() == drawn.tolist()
        assert (drawn.dtype.kind == "i") == (STEPS[kind] >= 1)
    assert net.query().mean("x") == pytest.approx(
        values.mean(), abs=0.2 * np.std(values / 1e100) * 1e100 + 0.02 * (kind == "tiny")
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_few_values_and_cuts_give_a_histogram_that_saves(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.choice(
        [*rng.normal(0, 3, rng.integers(1, 12)).round(rng.choice([0, 1, 17])), np.inf], rng.integers(1, 40)
    )
    values[0] = 1
    cuts = np.unique(rng.normal(0, 4, rng.integers(5)).round(rng.integers(3)))
    net = natbn.learn(natbn.Dataset({"x": values}, bins={"x": cuts}))
    records = net.sample(500, numbers=True, seed=0)
    assert (np.digitize(records.to_numpy()[:, 0], cuts) == records.codes[:, 0]).all()
    net.save(tmp_path / "x.json")
    assert natbn.load(tmp_path / "x.json") == net


@pytest.mark.parametrize("rows", [30, 300, 5000])
@pytest.mark.parametrize("weight", [1, 700])
def test_no_value_of_one_record_is_saved(rows, weight, tmp_path):
    values = np.append(np.random.default_rng(0).lognormal(3, 1, rows).round(4), [98765.4321, -77.7777])
    natbn.learn(natbn.Dataset({"x": values}, weights=np.full(len(values), weight))).save(tmp_path / "x.json")
    text = (tmp_path / "x.json").read_text()
    saved = np.array(
        re.findall(r"-?\d+\.\d+", json.dumps(json.loads(text)["variables"][0]["histogram"]["edges"])), float
    )
    assert np.abs(saved[:, None] - values[values.round(2) != values]).min() > 5e-5
    assert values.min() + 1 < saved.min() < saved.max() < values.max() - 1
    assert len(saved) < 160


@pytest.fixture(scope="module")
def doses():
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=3000)
    frame = pd.DataFrame(
        {"group": np.array(["a", "b", "c"])[group], "dose": (10 * group + rng.gamma(3, 1, 3000)).round(1)}
    )
    return frame.assign(pills=group + 1)


@pytest.mark.parametrize("learn", [natbn.learn, lambda data: natbn.ensemble(data, 3)])
def test_means_and_given_numbers(doses, learn):
    net = learn(doses)
    assert net.query({"group": "b"}).mean("dose") == pytest.approx(doses.dose[doses.group == "b"].mean(), abs=0.3)
    assert net.query().mean("pills") == pytest.approx(doses.pills.mean(), abs=0.01)
    assert net.query({"dose": "12.3"}).mean("dose") == 12.3
    drawn = net.sample(5, evidence={"dose": 12.3}, numbers=True).to_pandas()
    assert drawn.dose.tolist() == [12.3] * 5
    assert [str(kind) for kind in drawn.dtypes] == ["category", "float64", "int64"]
    with pytest.raises(natbn.NatbnError, match="not all numbers"):
        net.query().mean("group")


@pytest.mark.parametrize("method", ["joint", "marginal", "sample"])
@pytest.mark.parametrize("learn", [natbn.learn, lambda data: natbn.ensemble(data, 3)])
def test_imputed_numbers_leave_the_others_alone(doses, learn, method):
    net, gappy = learn(doses), doses.assign(dose=doses.dose.mask(doses.index % 4 == 0))
    filled = net.impute(gappy, method=method, numbers=True).to_pandas()
    assert filled.dose[gappy.dose.notna()].equals(gappy.dose.dropna())
    assert (filled.dose - doses.dose)[::4].std() < (1.9 if method == "marginal" else 2.8)
    if method == "marginal":
        assert filled.dose[0] == round(net.query({"group": doses.group[0], "pills": doses.pills[0]}).mean("dose"), 1)
    assert str(net.impute(gappy).to_pandas().dose.dtype) == "category"


def test_an_outlier_stretches_nothing():
    values = np.append(np.random.default_rng(0).normal(50, 5, 500).round(1), 99_999)
    assert natbn.learn({"x": values}).sample(10_000, numbers=True, seed=0).to_numpy().max() < 70


def test_weights_shape_the_histogram():
    values = np.arange(1000) / 10
    data = natbn.Dataset({"x": values}, bins={"x": 1}, weights=values + 0.05)
    assert natbn.learn(data).query().mean("x") == pytest.approx(200 / 3, abs=1.5)


@pytest.mark.parametrize("extension", ["json", "bif", "xml", "net", "xdsl"])
@pytest.mark.filterwarnings("ignore:to suit")
def test_files_keep_the_histogram(doses, tmp_path, extension):
    net = natbn.learn(doses, local="table")
    net.save(path := tmp_path / f"doses.{extension}")
    assert natbn.load(path).query().mean("dose") == pytest.approx(net.query().mean("dose"))


@pytest.mark.parametrize(
    "change",
    [{"edges": [0, 99], "counts": [1]}, {"counts": []}, {"precision": -1}, {"precision": "fine"}, {"novelty": 1}],
    ids=str,
)
def test_a_damaged_histogram_is_refused(doses, tmp_path, change):
    natbn.learn(doses).save(path := tmp_path / "doses.json")
    document = json.loads(path.read_text())
    document["variables"][1]["histogram"] |= change
    path.write_text(json.dumps(document))
    with pytest.raises(natbn.FormatError, match=r"variables\[1\].*histogram"):
        natbn.load(path)
