import pytest

import natbn

QUICK = {"search": "hill-climb", "score": "bdeu", "threads": 1}


@pytest.fixture(scope="module", params=[(8, 200), (40, 5000)], ids=["small", "large"])
def data(request):
    return natbn.random_network(request.param[0], max_parents=4, seed=0).sample(request.param[1], seed=0)


def test_bootstrap(benchmark, data):
    benchmark(natbn.bootstrap, data, 20, **QUICK)


def test_consensus(benchmark, data):
    benchmark(natbn.bootstrap(data, 20, **QUICK).consensus, threads=1)


def test_cross_validate(benchmark, data):
    benchmark(natbn.cross_validate, data, 5, **QUICK)


@pytest.mark.parametrize("size", [10, 1000])
def test_compare(benchmark, size):
    benchmark(natbn.compare, *(natbn.random_network(size, seed=seed) for seed in range(2)))


def test_ensemble(benchmark, data):
    benchmark(natbn.ensemble, data, 8, threads=1)


def test_query_an_ensemble(benchmark, data):
    mixture = natbn.ensemble(data, 8)
    benchmark(mixture.query, {data.names[0]: data.variables[0].states[0]})


def test_predict_by_an_ensemble(benchmark, data):
    benchmark(natbn.ensemble(data, 8).predict_proba, data, data.names[0], threads=1)
