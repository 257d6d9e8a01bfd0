import numpy as np
import pytest

from natbn.estimators import MdlDiscretizer, NatClassifier, NatDensity, NatImputer

METHODS = {NatClassifier: "predict_proba", NatDensity: "score_samples", MdlDiscretizer: "transform"}


@pytest.fixture(scope="module", params=[(200, 4), (20_000, 20)], ids=["small", "large"])
def task(request):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=request.param[0])
    return rng.normal(size=request.param).cumsum(axis=1) + y[:, None], y


@pytest.mark.parametrize("kind", METHODS)
def test_fit(benchmark, task, kind):
    benchmark(kind().fit, *task)


@pytest.mark.parametrize("kind", METHODS)
def test_apply(benchmark, task, kind):
    benchmark(getattr(kind().fit(*task), METHODS[kind]), task[0])


def test_impute(benchmark, task):
    X = np.where(np.random.default_rng(1).random(task[0].shape) < 0.1, np.nan, task[0])[:5000]
    benchmark(NatImputer(n_networks=4).fit(X).transform, X)
