import pytest

import natbn
from bench.peers.inference import random_evidence


@pytest.fixture(scope="module")
def case():
    net = natbn.random_network(80, max_parents=8, seed=0)
    evidence = random_evidence(net, 0)
    return net, next(name for name in net.variables if name not in evidence), evidence


def test_information_gain(benchmark, case):
    net, target, evidence = case
    benchmark(lambda: list(net.information_gain(target, evidence)))


def test_sensitivity(benchmark, case):
    net, target, evidence = case
    benchmark(net.sensitivity, target, net.states(target)[0], evidence)


def test_explanations(benchmark, case):
    net, _, evidence = case
    benchmark(net.explanations, evidence, variables=net.variables[:6])


def test_update(benchmark, case):
    benchmark(natbn.update, case[0], case[0].sample(1000, seed=0), strength=1000)
