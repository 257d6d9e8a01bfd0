import numpy as np
import pytest

from natbn import Dataset, nml
from natbn.learning.binning.cuts import choose_bins

CHAIN = [(0, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize(("k", "n"), [(2, 10**9), (100, 5000), (10**6, 10**6), (2**70, 5000)])
def test_log_regret(benchmark, k, n):
    benchmark(nml.log_regret, k, n)


@pytest.mark.parametrize("method", ["exact", "szpankowski", "large-k"])
def test_log_regret_of_an_array(benchmark, method):
    benchmark(nml.log_regret, 3, np.arange(100_000), method=method)


def test_log_regret_product(benchmark):
    benchmark(nml.log_regret_product, np.arange(2, 40), 5000)


@pytest.mark.parametrize("n", [100, 5000])
def test_naive_bayes(benchmark, n):
    benchmark(nml.log_regret_naive_bayes, 5, [2, 3, 4] * 10, n)


@pytest.mark.parametrize(("method", "n"), [("auto", 10), ("auto", 300), ("enumerate", 10)])
def test_network(benchmark, method, n):
    benchmark(nml.log_regret_network, [2] * 4, CHAIN, n, method=method)


def test_code_length(benchmark):
    benchmark(nml.code_length, np.random.default_rng(0).integers(0, 2, (100, 4)), [2] * 4, CHAIN)


@pytest.mark.parametrize(("n", "precision"), [(100, None), (10_000, None), (10_000, 0.002), (1_000_000, None)])
def test_histogram(benchmark, n, precision):
    benchmark(nml.histogram, np.random.default_rng(0).normal(size=n), precision=precision)


@pytest.mark.parametrize("use", ["pdf", "bin"])
def test_new_values(benchmark, use):
    values = np.random.default_rng(0).normal(size=100_000)
    benchmark(getattr(nml.histogram(values), use), values)


@pytest.mark.parametrize("shape", [(300, 3), (1_000_000, 10), (5000, 300)], ids=str)
def test_choose_bins(benchmark, shape):
    benchmark(choose_bins, Dataset(np.random.default_rng(0).normal(size=shape).cumsum(axis=1)), threads=1)
