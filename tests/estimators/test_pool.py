import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

import natbn
from natbn.estimators import NatClassifier


def smooth(seed, rows):
    """Features that share a factor, a logistic class, and its true chances."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6)) + rng.normal(size=(rows, 1))
    chances = 1 / (1 + np.exp(-X @ [1.5, -1, 0.7, 0, 0, 0]))
    return X, rng.random(rows) < chances, chances


def test_the_pool_is_as_near_the_truth_as_boosting():
    (X, y, _), (new, truth, chances) = smooth(0, 600), smooth(1, 5000)
    models = NatClassifier(), HistGradientBoostingClassifier(max_depth=3, learning_rate=0.05)
    pooled, boosted = (log_loss(truth, model.fit(X, y).predict_proba(new)) for model in models)
    assert pooled < min(boosted + 0.005, log_loss(truth, chances) + 0.05)


def test_one_network_makes_its_own_predictions():
    X, y, _ = smooth(0, 200)
    model = NatClassifier(n_networks=1).fit(X, y)
    columns = {f"x{at}": own for at, own in enumerate(X.T)}
    assert (model.predict_proba(X) == model.network_.predict_proba(columns, model.target_)).all()


@pytest.mark.parametrize(("rows", "states"), [(100, 0), (1000, 0), (100, 3), (1000, 50)])
def test_noise_gets_about_the_classes_shares(rows, states):
    rng, losses = np.random.default_rng(0), []
    for _ in range(1000 // rows):
        X = rng.integers(states, size=(rows + 2000, 20)).astype(str) if states else rng.normal(size=(rows + 2000, 20))
        y = rng.integers(2, size=len(X))
        losses.append(log_loss(y[rows:], NatClassifier().fit(X[:rows], y[:rows]).predict_proba(X[rows:])))
    assert np.mean(losses) < np.log(2) + 0.025


def test_features_that_matter_only_together_are_found():
    X = np.random.default_rng(0).normal(size=(2000, 5))
    y = X[:, 0] * X[:, 3] > 0
    assert NatClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.93


def test_copies_of_a_feature_are_not_counted_again():
    (X, y, _), (new, truth, _) = smooth(0, 1000), smooth(1, 4000)
    once, often = (
        log_loss(truth, NatClassifier().fit(X[:, columns], y).predict_proba(new[:, columns]))
        for columns in ([0, 1, 2], [0, 1, *[2] * 10])
    )
    assert often < once + 0.03


def test_a_gap_counts_only_where_gaps_told_of_the_class():
    rng = np.random.default_rng(0)
    y = rng.random(1000) < 0.5
    X = pd.DataFrame({"telling": np.where(y & (rng.random(1000) < 0.8), np.nan, rng.random(1000))})
    assert NatClassifier().fit(X, y).predict_proba(pd.DataFrame({"telling": [np.nan]}))[0, 1] > 0.95
    X = pd.DataFrame({"idle": np.where(rng.random(1000) < 0.3, np.nan, y + rng.random(1000))})
    assert NatClassifier().fit(X, y).predict_proba(pd.DataFrame({"idle": [np.nan]}))[0, 1] == pytest.approx(
        y.mean(), 0.01
    )


def test_many_codes_stay_apart():
    rng = np.random.default_rng(0)
    codes = rng.integers(100, size=(4000, 1))
    y = (rng.random(100) < 0.5)[codes[:, 0]]
    assert NatClassifier().fit(codes[:3000], y[:3000]).score(codes[3000:], y[3000:]) > 0.98


def test_the_order_of_the_rows_and_a_pickle_change_nothing():
    X, y, _ = smooth(0, 300)
    model = NatClassifier().fit(X, y)
    assert (NatClassifier().fit(X[::-1], y[::-1]).predict_proba(X) == model.predict_proba(X)).all()
    assert (pickle.loads(pickle.dumps(model)).predict_proba(X) == model.predict_proba(X)).all()


@pytest.mark.parametrize("options", [{"max_parents": 0}, {"max_parents": 1}, {"time_limit": 1e-4}, {"n_networks": 2}])
def test_limits_still_give_posteriors(options):
    X, y, _ = smooth(0, 300)
    posteriors = NatClassifier(**options).fit(X, y).predict_proba(X)
    assert posteriors.sum(axis=1) == pytest.approx(1)
    assert (posteriors[:, 1].std() > 0.05) == (options != {"max_parents": 0})


@pytest.mark.parametrize("n", [0, 1.5, "many", 5000])
def test_a_bad_number_of_networks_is_refused(n):
    with pytest.raises(natbn.NatbnError, match=r"n_networks|limit"):
        NatClassifier(n_networks=n).fit([[0], [1]], [0, 1])


def test_the_cuts_do_not_spell_out_a_column():
    X, y, _ = smooth(0, 150)
    cuts, values = np.array(NatClassifier().fit(X, y)._pool.variables[0].cuts), np.sort(X[:, 0])
    assert len(cuts) < 50
    assert not np.isclose(cuts[:, None], [*values, *(values[1:] + values[:-1]) / 2], 0, 1e-9).any()
