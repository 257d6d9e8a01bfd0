import numpy as np
import pandas as pd
import pytest

import natbn

TABLE = {"a": list("xxyy"), "b": list("uuvu")}


@pytest.mark.parametrize(
    ("weights", "kind", "found", "records"),
    [
        ([1, 1, 2, 4], None, "frequency", 8),
        ([1, 1, 2, 4], "sampling", "sampling", 64 / 22),
        ([0.5, 0.5, 1, 2], None, "sampling", 64 / 22),
        ([0.5, 0.5, 1, 2], "frequency", "frequency", 4),
        ([1e-300, 1e-300, 2e-300, 4e-300], None, "sampling", 64 / 22),
    ],
)
def test_what_the_rows_are_worth(weights, kind, found, records, tmp_path):
    data = natbn.Dataset(TABLE, weights=weights, weight_kind=kind)
    assert f"with {found} weights worth" in repr(data)
    for name in "rows.csv", "rows.parquet":
        data.save(tmp_path / name)
    copies = [data.to_pandas(), tmp_path / "rows.csv", tmp_path / "rows.parquet", data]
    net = natbn.learn(data)
    for twin in data, data.take(slice(4)), net.impute(data), *map(natbn.Dataset, copies):
        assert (twin.names, twin.weights.tolist(), twin.weight_kind) == (["a", "b"], weights, found)
        assert natbn.learn(twin).learning["records"] == pytest.approx(records)


def test_merging_does_not_change_what_sampling_weights_are_worth():
    table = TABLE | {"w": [0.5, 0.5, 1, 2]}
    merged, plain = (natbn.Dataset(table, weights="w", merge=merge) for merge in (True, False))
    assert natbn.learn(merged).learning["records"] == pytest.approx(natbn.learn(plain).learning["records"])
    assert len(natbn.Dataset(table, weights="w", weight_kind="frequency", merge=True)) == 3


def test_only_the_ratios_of_sampling_weights_matter():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=400), "noise": rng.integers(4, size=400)})
    table["y"] = (table.x + rng.normal(size=400) > 0).astype(float).mask(rng.random(400) < 0.1)
    weights = rng.lognormal(0, 0.5, 400)
    small, large = (natbn.Dataset(table, weights=weights * scale) for scale in (2.0**-12, 2.0**20))
    assert natbn.learn(small) == natbn.learn(large)
    assert [set(arc) for arc in natbn.learn(small).arcs] == [{"x", "y"}]
    assert natbn.cross_validate(small, 2).mean == pytest.approx(natbn.cross_validate(large, 2).mean)
    assert natbn.bootstrap(small, 3).strength == natbn.bootstrap(large, 3).strength


@pytest.mark.parametrize("options", [{"weight_kind": "sampling"}, {"weights": [1] * 4, "weight_kind": "survey"}])
def test_a_bad_kind_is_refused(options):
    with pytest.raises(natbn.NatbnError, match="weight_kind is"):
        natbn.Dataset(TABLE, **options)
