from itertools import cycle

import numpy as np
import pytest

import natbn
from bench.peers.inference import random_evidence, with_gaps
from bench.sources import diagnosis_network, patient
from natbn.inference.expectation import completions, expected_counts
from natbn.parallel import Workers


@pytest.fixture(scope="module", params=[(20, 4, 0.05), (80, 12, 0.05), (400, 6, 0.15)], ids=["small", "paper", "large"])
def net(request):
    n, most, extra = request.param
    return natbn.random_network(n, max_parents=most, extra_arcs=extra, seed=0)


@pytest.fixture(scope="module")
def gappy(net):
    return with_gaps(net, 5000, 0.1)


def test_query(benchmark, net):
    evidence = cycle([random_evidence(net, seed) for seed in range(50)])
    benchmark(lambda: net.query(next(evidence)).probabilities)


def test_plan(benchmark, net):
    benchmark(lambda: natbn.Network.from_model(net.model).plan())


def test_sampled_query(benchmark, net):
    benchmark(net.query, random_evidence(net, 0), method="sample", samples=10_000)


@pytest.fixture(scope="module")
def dense():
    return natbn.random_network(100, max_parents=6, extra_arcs=3, seed=0)


@pytest.mark.parametrize("observed", [0, 5, 30])
def test_estimated_query(benchmark, dense, observed):
    benchmark(dense.query, random_evidence(dense, 0, observed), memory_limit=2**22, threads=1)


def test_estimated_rows(benchmark, dense):
    benchmark(dense.log_likelihood, with_gaps(dense, 5, 0.8), memory_limit=2**22, threads=1)


def test_posterior_sample(benchmark, net):
    benchmark(net.sample, 10_000, evidence=random_evidence(net, 0), seed=0, threads=1)


@pytest.mark.parametrize("positive", [0, 8, 20])
def test_diagnosis(benchmark, positive):
    net = diagnosis_network(0, 300, 2000)
    evidence, diseases = patient(net, 0, positive), net.variables[:300]
    benchmark(net.query, evidence, targets=diseases, threads=1)


def test_searched_explanation(benchmark):
    net = diagnosis_network(0, 300, 100)
    benchmark(net.most_probable, patient(net, 0, 3), memory_limit=2**16, threads=1)


def test_joint(benchmark, net):
    benchmark(net.joint, net.variables[:3], random_evidence(net, 0))


def test_most_probable(benchmark, net):
    benchmark(net.most_probable, random_evidence(net, 0, len(net.variables) // 2))


@pytest.mark.parametrize("n", [100, 1000, 10_000])
def test_wide_nat(benchmark, n):
    causes = [f"c{at}" for at in range(n)]
    families = dict.fromkeys(causes, natbn.Table([], [0.99, 0.01]))
    families["e"] = natbn.Nat(natbn.dual(*causes), dict.fromkeys(causes, np.array([[0.7, 0.3]])))
    model = natbn.Network(dict.fromkeys(families, (0, 1)), families).model
    benchmark(lambda: natbn.Network.from_model(model).query({"e": 1}))


@pytest.mark.parametrize("n", [10, 100_000])
def test_sample(benchmark, net, n):
    benchmark(net.sample, n, seed=0, threads=1)


@pytest.mark.parametrize("n", [10, 20_000])
def test_log_likelihood(benchmark, net, n):
    benchmark(net.log_likelihood, net.sample(n, seed=0), threads=1)


def test_log_likelihood_with_gaps(benchmark, net, gappy):
    benchmark(net.log_likelihood, gappy, threads=1)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_predict(benchmark, net, gappy, method):
    benchmark(getattr(net, method), gappy, net.variables[0], threads=1)


def test_impute(benchmark, net, gappy):
    benchmark(net.impute, gappy, threads=1)


@pytest.mark.parametrize("step", [expected_counts, completions])
def test_expectation(benchmark, net, gappy, step):
    benchmark(step, net.model, gappy, Workers(1))


def test_to_tabular(benchmark, net):
    benchmark(net.to_tabular)


@pytest.mark.parametrize("n", [20, 2000])
def test_random_network(benchmark, n):
    benchmark(natbn.random_network, n, seed=0)
