import itertools
import json
import math

import numpy as np
import pytest

from natbn import FormatError, NatbnError
from natbn.nml import histogram, load_histogram, log_regret, optimal

STEPS = np.repeat(np.arange(20), [50] * 10 + [5] * 10)
SAMPLES = {
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "pareto": lambda rng, n: rng.pareto(3, size=n),
    "three modes": lambda rng, n: rng.normal(size=n) * np.resize([0.2, 1, 0.3], n) + np.resize([-4, 0, 5], n),
}


def candidates(values):
    return np.unique([values - 0.5, values + 0.5])


def fit(values, edges):
    counts = np.histogram(values, edges)[0]
    return -counts @ np.log(np.maximum(counts, 1) / np.diff(edges) / len(values))


def penalty(values, bins):
    return log_regret(bins, len(values)) + math.log(math.comb(len(candidates(values)) - 2, bins - 1))


def test_known_histogram():
    found = histogram(STEPS)
    assert (found.edges.tolist(), found.counts.tolist(), found.precision) == ([-0.5, 9.5, 19.5], [500, 50], 1)
    assert found.code_length == pytest.approx(1440.319, abs=5e-4)
    assert found.density == pytest.approx([1 / 11, 1 / 110])


@pytest.mark.parametrize("seed", range(30))
def test_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    values = np.repeat(rng.integers(0, 12, 5), rng.geometric(0.1, 5))
    low, *cuts, high = candidates(values)
    subsets = (subset for size in range(len(cuts) + 1) for subset in itertools.combinations(cuts, size))
    best = min(fit(values, [low, *subset, high]) + penalty(values, len(subset) + 1) for subset in subsets)
    assert histogram(values, precision=1).code_length == pytest.approx(best, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize("seed", range(90))
def test_equals_the_programme_over_every_number_of_bins(seed):
    rng = np.random.default_rng(seed)
    values = np.rint(list(SAMPLES.values())[seed % 3](rng, rng.choice([20, 100, 3000])) * rng.uniform(2, 20))
    edges = candidates(values)
    below = np.searchsorted(np.sort(values), edges)
    counts, widths = below - below[:, None], edges - edges[:, None]
    costs = np.where(widths > 0, -counts * np.log(counts.clip(1) / widths.clip(1) / len(values)), np.inf)
    reach, lengths = costs[0], []
    for bins in range(1, len(edges)):
        lengths.append(reach[-1] + penalty(values, bins))
        reach = (reach[:, None] + costs).min(axis=0)
    found = histogram(values, precision=1)
    assert found.code_length == pytest.approx(min(lengths), rel=1e-11)
    assert found.code_length == pytest.approx(fit(values, found.edges) + penalty(values, len(found.counts)), rel=1e-11)


@pytest.mark.parametrize("n", [1, 2, 7, 100, 10**4, 10**7])
def test_regret_is_concave_in_the_bins_as_the_search_assumes(n):
    assert np.diff(log_regret(np.arange(1, optimal.MAX_CUTS + 2), n), 2).max() < 0


def test_thinning_keeps_spikes_and_gaps_and_loses_little(monkeypatch):
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(size=30000), np.full(300, 0.7), rng.uniform(20, 21, 40)])
    thinned = histogram(values, precision=0.0005)
    monkeypatch.setattr(optimal, "MAX_CUTS", 10**5)
    exact = histogram(values, precision=0.0005)
    assert (thinned.exact, exact.exact) == (False, True)
    assert 0 <= thinned.code_length - exact.code_length + 1e-6 < 10
    assert thinned.pdf(0.7) > 10
    assert thinned.pdf(12) == 0


@pytest.mark.parametrize("step", [1, 5, 0.1, 0.25, 1 / 3, 1e-9, 1e6])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_the_grid_is_inferred(step, kind):
    values = (np.random.default_rng(0).poisson(40, 500) * step).astype(kind)
    assert histogram(values).precision == pytest.approx(step, rel=1e-4)


def test_a_given_precision_rounds_to_its_multiples_unless_the_values_have_their_own_offset():
    assert histogram(STEPS + np.resize([0.3, -0.3], 550), precision=1) == histogram(STEPS)
    assert histogram(STEPS + 0.5, precision=1).edges.tolist() == [0, 10, 20]


def test_the_grid_may_be_finer_than_every_gap_and_ignores_rounding():
    assert histogram([0, 2, 5] * 30).precision == 1
    assert histogram([0.1 + 0.2, 0.3, 0.4, 0.6] * 30).precision == 0.1
    assert histogram(np.arange(100)).edges.tolist() == [-0.5, 99.5]


@pytest.mark.parametrize("decimals", [1, 2, 3, 4, 15])
@pytest.mark.parametrize("n", [10, 30, 100, 300, 3000])
def test_fine_values_do_not_become_spikes(n, decimals):
    rng = np.random.default_rng(n)
    for draw in [rng.normal, rng.lognormal] * 5:
        assert len(histogram(draw(size=n).round(decimals)).counts) <= 8 + 2 * n**0.5


@pytest.mark.parametrize("name", SAMPLES)
def test_held_out_likelihood_beats_numpy(name):
    rng = np.random.default_rng(1)
    train, test = SAMPLES[name](rng, 2000), SAMPLES[name](rng, 20000)
    span = min(train.min(), test.min()), max(train.max(), test.max())

    def held_out(edges):
        counts = np.histogram(train, edges)[0] + 0.5
        return np.histogram(test, edges)[0] @ np.log(counts / counts.sum() / np.diff(edges))

    ours = [span[0], *histogram(train).edges[1:-1], span[1]]
    assert held_out(ours) > held_out(np.histogram_bin_edges(train, "auto", span))


@pytest.mark.parametrize(
    "values",
    [[3.0], [7] * 100, [1e200] * 3, [0, 1e-200], [1, 1 + 2e-16], [-1e290, 1e290], 1.7e18 + 1024 * np.arange(50)],
)
@pytest.mark.parametrize("precision", [None, 1e-250, 1e250])
def test_degenerate_samples(values, precision):
    found = histogram(values, precision=precision)
    assert np.histogram(values, found.edges)[0].tolist() == found.counts.tolist()
    assert found.density @ np.diff(found.edges) == pytest.approx(1)
    assert math.isfinite(found.code_length)
    assert (found.pdf(values) > 0).all()


@pytest.mark.parametrize("outlier", [1e6, -1e18, 1e280])
def test_an_outlier_leaves_the_rest_resolved(outlier):
    found = histogram([*np.random.default_rng(0).normal(size=2000), outlier])
    assert found.pdf([0, 1.5]) == pytest.approx([0.39, 0.13], abs=0.06)
    assert found.counts.sum() == 2001


def test_missing_values_and_order_do_not_matter():
    assert histogram([np.nan, *STEPS[::-1], None]) == histogram(STEPS)
    assert histogram(np.ma.masked_equal([*STEPS, -999], -999)) == histogram(STEPS[:, None])


@pytest.mark.parametrize(
    ("values", "precision", "message"),
    [
        ([], None, "no number"),
        ([np.nan], None, "no number"),
        ([1, 2, -np.inf], None, r"values\[2\] is -inf"),
        ([[1, 2], [3, 4]], None, "one column"),
        (["a"], None, "real numbers"),
        ([1j], None, "real numbers"),
        ([1, 2], 0, "precision is 0"),
        ([0, 5e-324], None, "rescale"),
    ],
)
def test_bad_arguments(values, precision, message):
    with pytest.raises(NatbnError, match=message):
        histogram(values, precision=precision)


def test_new_values():
    found, values = histogram(STEPS), [-np.inf, -0.5, 9.5, 19.5, np.nan]
    assert found.bin(values).tolist() == [0, 0, 1, 1, -1]
    assert found.pdf(values) == pytest.approx([0, 1 / 11, 1 / 110, 0, np.nan], nan_ok=True)
    assert found.pdf(12, pseudocount=0.5) == pytest.approx(50.5 / 551 / 10)


def test_printing():
    assert str(histogram(STEPS)).splitlines()[1:] == [
        "from  below  count  density",
        "-0.5    9.5    500   0.0909  " + "█" * 40,
        " 9.5   19.5     50  0.00909  ████",
    ]


def test_saving(tmp_path):
    found = histogram(np.random.default_rng(0).normal(size=500))
    found.save(tmp_path / "h.json")
    assert load_histogram(tmp_path / "h.json") == found


@pytest.mark.parametrize(
    "change", [{"version": 2}, {"edges": [0, 2, 1]}, {"counts": [1]}, {"counts": [-1, 5]}, {"code_length": None}]
)
def test_a_damaged_file_is_refused(tmp_path, change):
    (tmp_path / "h.json").write_text(json.dumps(histogram(STEPS).to_dict() | change))
    with pytest.raises(FormatError, match=r"h\.json"):
        load_histogram(tmp_path / "h.json")


@pytest.mark.parametrize(
    ("factor", "shift", "digits"), [(2.54, 0, 1), (2.54, 0, 0), (0.45359, 0, 2), (5 / 9, -17.78, 1), (1.609, 0, 0)]
)
@pytest.mark.parametrize("n", [400, 20_000])
def test_converted_and_rounded_values_keep_their_own_step(factor, shift, digits, n):
    values = np.random.default_rng(n).normal(67, 6, n).round()
    plain, converted = histogram(values), histogram((values * factor + shift).round(digits))
    assert converted.precision == pytest.approx(factor, rel=0.02)
    assert converted.counts.tolist() == plain.counts.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_values_with_gaps_between_them_get_no_false_grid(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice(rng.choice(200, 8 + 3 * seed, replace=False), 2000)
    assert histogram(values).precision == 1
