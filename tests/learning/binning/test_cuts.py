import itertools
import math

import numpy as np
import pandas as pd
import pytest

from natbn import Dataset
from natbn.clock import Clock
from natbn.learning.binning.cuts import choose_bins
from natbn.learning.binning.grid import MAX_BINS
from natbn.nml import log_regret
from natbn_core.nml.dependence import cheapest_runs, crosstab, run_costs


def binned(columns, **options):
    return choose_bins(Dataset(pd.DataFrame(columns), **options))


def cuts(dataset, name):
    return dataset.variables[dataset.names.index(name)].cuts


def arc_gain(dataset, parent, child):
    """What an arc adds to BIC."""
    counts = pd.crosstab(*(dataset.codes[:, dataset.names.index(name)] for name in (parent, child)))
    counts = counts.loc[0:, 0:].to_numpy()
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    parameters = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return (counts * np.log(counts.clip(1) / expected)).sum() - parameters / 2 * math.log(counts.sum())


def noisy(rng, flags):
    return np.where(flags ^ (rng.random(len(flags)) < 0.05), "yes", "no")


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_a_threshold_on_a_uniform_column_is_found_at_its_round_value(rng):
    x = rng.uniform(0, 100, 2000)
    assert cuts(binned({"x": x, "y": noisy(rng, x >= 30), "other": rng.random(2000)}), "x") == (30,)


def test_a_band_is_found(rng):
    x = rng.random(3000)
    assert cuts(binned({"x": x, "y": noisy(rng, (x >= 0.7) & (x < 0.8))}), "x") == (0.7, 0.8)


@pytest.mark.parametrize(
    "shape", [lambda x: x, lambda x: np.abs(2 * x - 1), lambda x: 4 * x % 1, lambda x: np.sin(18 * x)]
)
def test_two_numeric_columns_stay_dependent(rng, shape):
    x = rng.random(2000)
    dataset = binned({"x": x, "y": shape(x) + rng.normal(0, 0.1, 2000), "other": rng.random(2000)})
    assert arc_gain(dataset, "x", "y") > 200
    assert arc_gain(dataset, "x", "other") < 0


def test_columns_that_matter_only_together_are_cut_at_the_median(rng):
    x, y = rng.uniform(-1, 1, (2, 2000))
    dataset = binned({"x": x, "y": y, "z": noisy(rng, x * y > 0)})
    assert cuts(dataset, "x") + cuts(dataset, "y") == pytest.approx((0, 0), abs=0.1)


def test_a_spike_gets_its_own_bin_and_the_rest_is_still_resolved(rng):
    x = np.where(rng.random(8000) < 0.92, 0, rng.uniform(100, 10000, 8000).round())
    first, *others = cuts(binned({"x": x, "y": noisy(rng, x >= 7000)}), "x")
    assert 0 < first <= x[x > 0].min()
    assert 7000 in others
    assert 0 < cuts(binned({"x": x}), "x")[0] <= x[x > 0].min()


@pytest.mark.parametrize(("rows", "most"), [(30, 3), (300, 7), (100_000, MAX_BINS)])
def test_bins_grow_slowly_with_the_rows(rows, most):
    x = np.random.default_rng(0).normal(size=rows)
    assert len(cuts(binned({"x": x, "y": np.exp(x)}), "x")) + 1 == most


def test_weights_count_as_repeats_in_any_order(rng):
    x, weights = rng.normal(size=400), rng.integers(0, 6, 400)
    table = pd.DataFrame({"x": x, "y": x**2 + rng.normal(size=400), "z": noisy(rng, x > 1)})
    repeated = table.iloc[rng.permutation(np.repeat(np.arange(400), weights))]
    assert binned(table, weights=weights).variables == binned(repeated).variables


def test_a_sample_keeps_heavy_rows_and_rare_columns(rng):
    x, weights = rng.random(200_000), np.ones(200_000)
    x[7], weights[7] = 0.4321, 100_000
    rare = np.where(np.arange(200_000) % 1000 == 0, x, np.nan)
    dataset = binned({"x": x, "rare": rare, "y": noisy(rng, x >= 0.8)}, weights=weights)
    assert np.mean(dataset.codes[:, 0] == dataset.codes[7, 0]) < 0.02
    assert np.abs(np.array(cuts(dataset, "rare")) - 0.8).min() < 0.03


def test_gaps_stay_missing(rng):
    x = rng.random(3000)
    y = np.where(rng.random(3000) < 0.3, None, noisy(rng, x >= 0.25))
    x[::3] = np.nan
    dataset = binned({"x": x, "y": y})
    assert cuts(dataset, "x") == (0.25,)
    assert dataset.codes[:, 0].tolist() == np.where(np.isnan(x), -1, x >= 0.25).tolist()


def test_a_partner_with_many_states(rng):
    place = rng.zipf(1.3, 20000) % 400
    x = rng.uniform(0, 0.3, 20000) + place % 2 * rng.uniform(0.3, 0.7, 20000)
    assert 0.3 in cuts(binned({"x": x, "place": [f"p{code}" for code in place]}), "x")


def test_given_cuts_are_kept(rng):
    x = rng.random(500)
    assert cuts(binned({"x": x, "y": x}, bins={"x": [0.123]}), "x") == (0.123,)
    dataset = Dataset(pd.DataFrame({"x": x}), bins={"x": [0.123]})
    assert choose_bins(dataset) is dataset


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-200), (0, -1e200), (1.7e9, 100), (1, 1e-14)])
def test_any_magnitude(rng, shift, scale):
    x = rng.random(1000)
    assert arc_gain(binned({"x": shift + scale * x + 0.0, "y": noisy(rng, x > 0.6)}), "x", "y") > 380


def test_infinities_join_the_outer_bins(rng):
    x = np.concatenate([rng.random(900), [np.inf, -np.inf] * 50])
    found = cuts(binned({"x": x, "y": noisy(rng, x >= 0.5)}), "x")
    assert 0.5 in found
    assert 0 < found[0] <= found[-1] < 1


def test_a_column_that_the_weights_leave_constant_or_empty_has_one_bin(rng):
    x = rng.random(300)
    columns = {"x": x, "constant": np.maximum(x, 0.5), "empty": np.where(x < 0.5, np.nan, x)}
    dataset = binned(columns, weights=1.0 * (x < 0.5))
    assert [len(variable) > 1 for variable in dataset.variables] == [True, False, False]


def test_a_wide_table_gives_one_result_at_any_thread_count():
    values = np.random.default_rng(0).random((1000, 120))
    values[:, 119] = np.abs(values[:, 3] - 0.5) + values[:, 119] / 10
    dataset = Dataset(pd.DataFrame(values).add_prefix("x"))
    one, many = (choose_bins(dataset, threads=threads) for threads in (1, 3))
    assert one.variables == many.variables
    assert arc_gain(one, "x3", "x119") > 200


def test_kernels_equal_enumeration(rng):
    cells, states = rng.choice([*range(7), 255], 200), rng.choice([0, 1, 2, 255], 200)
    states[cells == 3], weights, prices = 0, rng.random(200), rng.random(7) / 2

    def cost(start, stop):
        counts = np.array([weights[(start <= cells) & (cells < stop) & (states == state)].sum() for state in range(3)])
        return log_regret(3, counts.sum()) - sum(count * math.log(count / counts.sum()) for count in counts if count)

    def total(starts):
        return sum(cost(start, stop) + prices[start] for start, stop in itertools.pairwise([0, *starts, 7]))

    costs = run_costs(crosstab(cells.astype(np.uint8), 7, states.astype(np.uint8), 3, weights))
    for most in (1, 2, 4):
        best = min((list(c) for size in range(most) for c in itertools.combinations(range(1, 7), size)), key=total)
        assert cheapest_runs(costs, prices, most) == (pytest.approx(total(best)), best)


@pytest.mark.parametrize(
    ("file", "column", "other"),
    [("faithful.csv", "eruptions", "waiting"), ("titanic.csv", "age", "who"), ("titanic.csv", "fare", "pclass")],
)
def test_public_tables(public_data, file, column, other):
    assert arc_gain(choose_bins(Dataset(public_data / "tables" / file)), column, other) > 100


@pytest.mark.parametrize("sign", [1, -1])
def test_a_threshold_far_out_in_a_tail_is_placed_closely(rng, sign):
    x = rng.exponential(size=30_000)
    flagged = rng.random(30_000) < np.where(x > 6.3, 0.95, 0.002)
    assert np.abs(np.array(cuts(binned({"x": sign * x, "y": flagged}), "x")) - sign * 6.3).min() < 0.25


def test_a_smooth_dependence_keeps_most_of_its_information(rng):
    x, y = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 1000).T
    codes = binned({"x": x, "y": y}).codes
    assert np.corrcoef(codes.T)[0, 1] ** 2 > 0.85 * np.corrcoef(x, y)[0, 1] ** 2


@pytest.mark.parametrize("count", [40, 400])
def test_whole_numbers_stay_apart_only_if_they_differ_in_effect(rng, count):
    shop, age = rng.integers(100, 100 + count, (2, 30 * count))
    late = rng.random(len(shop)) < rng.choice([0.1, 0.9], 100 + count)[shop]
    dataset = binned({"shop": shop, "late": late, "age": age, "grey": rng.random(len(age)) < (age - 100) / count})
    assert cuts(dataset, "shop") == tuple(range(101, 100 + count))
    assert len(cuts(dataset, "age")) < MAX_BINS


def test_with_no_time_left_the_bins_are_even(rng):
    dataset = Dataset(pd.DataFrame({"x": rng.random(400), "y": rng.random(400)}))
    assert choose_bins(dataset, clock=Clock(1e-9)).variables == dataset.variables


@pytest.mark.parametrize("seed", range(5))
def test_a_column_of_many_spikes(seed):
    rng = np.random.default_rng(seed)
    x = np.concatenate([np.repeat(np.arange(76) + 0.25, 400), rng.uniform(0, 76, 1600)])
    found = cuts(binned({"x": x, "y": rng.random(len(x)) < np.where((x > 15.6) & (x < 30.6), 0.6, 0.45)}), "x")
    assert found == pytest.approx((15.6, 30.6), abs=1)
