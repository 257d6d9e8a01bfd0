import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import natbn
from natbn.estimators import MdlDiscretizer, NatClassifier, NatDensity, NatImputer
from natbn.evaluation import runs
from natbn.model.model import Model

ESTIMATORS = [
    NatClassifier(),
    NatDensity(n_networks=3),
    NatImputer(n_networks=3),
    MdlDiscretizer(),
    MdlDiscretizer(method="density"),
]


@parametrize_with_checks(ESTIMATORS)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS[:4])
def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.fixture(scope="module")
def mixed():
    rng, n = np.random.default_rng(0), 400
    dose, kind = rng.random(n), rng.choice(["a", "b"], n)
    frame = pd.DataFrame(
        {
            "dose": dose,
            "class": pd.Categorical(kind),
            "town": ["rare", *rng.choice(["north", "south"], n - 1)],
            "count": pd.array(rng.integers(3, size=n), "Int64"),
            "flag": rng.random(n) < 0.5,
        }
    )
    for name in frame.columns[:4]:
        frame[name] = frame[name].mask((rng.random(n) < 0.05) & (frame.index > 0))
    frame["ticket"] = [f"t{at}x" for at in range(n)]
    return frame, np.where((dose > 0.5) & (kind == "a"), "ill", "well")


@pytest.mark.filterwarnings("ignore:.*left out")
def test_grid_searches_on_a_mixed_frame_with_gaps_and_a_rare_state(mixed):
    pipeline = make_pipeline(MdlDiscretizer(), NatClassifier()).set_output(transform="pandas")
    grid = {"natclassifier__structure": ["root", "augmented", "free"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(*mixed)
    assert search.cv_results_["mean_test_score"].min() > 0.93
    assert make_pipeline(MdlDiscretizer(), NatClassifier()).fit(*mixed).score(*mixed) > 0.93
    density = GridSearchCV(NatDensity(), {"max_parents": [0, 2]}, cv=3, error_score="raise")
    assert density.fit(mixed[0].assign(y=mixed[1])).best_params_ == {"max_parents": 2}


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, lambda frame: frame.to_numpy()])
@pytest.mark.filterwarnings("ignore:.*left out")
def test_kinds_of_table_agree(mixed, convert):
    frame, y = mixed
    other = convert(frame)
    expected = NatClassifier().fit(frame, y).predict_proba(frame)
    assert NatClassifier().fit(other, y).predict_proba(other) == pytest.approx(expected)
    assert MdlDiscretizer().fit_transform(other, y).shape == frame.shape


def test_one_parent_each_is_naive_bayes():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(200, 4)), rng.integers(3, size=200)
    peer = CategoricalNB(class_prior=(np.bincount(y) + 1) / 203).fit(X, y)
    model = NatClassifier(n_networks=1, structure="augmented", max_parents=1, prior=1).fit(X, y)
    assert model.predict_proba(X) == pytest.approx(peer.predict_proba(X))


def test_an_unseen_state_is_a_gap_to_the_classifier_and_a_surprise_to_the_density():
    frame, new = pd.DataFrame({"a": ["p"] * 9 + ["q"]}), pd.DataFrame({"a": ["z", None, "?", "q"]})
    posteriors = NatClassifier().fit(frame, [0] * 8 + [1] * 2).predict_proba(new)
    assert posteriors[0] == pytest.approx(posteriors[1])
    logs = NatDensity(n_networks=1, prior=1).fit(frame).score_samples(new)
    assert np.exp(logs) == pytest.approx([1 / 12, 1, 1, 2 / 12])


def test_a_feature_that_counts_the_rows_is_used():
    X = np.arange(200)[:, None]
    assert NatClassifier().fit(X, X[:, 0] >= 70).score(X, X[:, 0] >= 70) > 0.97


def test_the_discretizer_cuts_where_y_changes_and_keeps_the_rest(mixed):
    model = MdlDiscretizer().fit(*mixed)
    assert list(model.cuts_) == ["dose"]
    assert np.abs(model.cuts_["dose"] - 0.5).min() < 0.02
    out, dose = model.set_output(transform="pandas").transform(mixed[0]), mixed[0].dose
    assert out.dose.isna().equals(dose.isna())
    assert out.dose.dropna().tolist() == np.digitize(dose.dropna(), model.cuts_["dose"]).tolist()
    assert out.ticket.tolist() == mixed[0].ticket.tolist()


def test_the_density_method_is_the_histogram():
    values = np.random.default_rng(0).exponential(size=(500, 1))
    cuts = MdlDiscretizer(method="density").fit(values).cuts_["x0"]
    assert cuts == pytest.approx(natbn.nml.histogram(values[:, 0]).edges[1:-1])


def test_samples_follow_the_data():
    X = np.repeat([[0, 0], [1, 1]], 200, axis=0)
    drawn = NatDensity().fit(X).sample(500, random_state=0)
    assert (drawn[:, 0] == drawn[:, 1]).mean() > 0.95


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_a_row_without_a_class_is_named(gap):
    with pytest.raises(natbn.DataError, match="row 2"):
        NatClassifier().fit([[0], [1], [1]], pd.Series(["a", gap, "b"], dtype=object))


def test_without_scikit_learn_the_message_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import natbn.estimators"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert 'pip install "scikit-learn>=1.6"' in result.stderr


def test_rows_too_sparse_for_a_tree_are_estimated():
    source = natbn.random_network(300, max_parents=6, extra_arcs=4, seed=0)
    X = source.sample(60, seed=0).codes.astype(float)
    states = {f"x{at}": variable.states for at, variable in enumerate(source.model.variables)}
    names = dict(zip(source.variables, states, strict=True))
    tables = {names[v]: natbn.Table([names[p] for p in source.parents(v)], source.table(v)) for v in names}
    density = NatDensity(n_networks=1, max_parents=0).fit(X)
    net = natbn.Network.from_model(
        Model(natbn.Network(states, tables).model.variables, tables.values(), density.network_.model.info)
    )
    density.ensemble_ = natbn.Ensemble([net])
    X[1, list(source.model.order[:-3])] = np.nan
    assert density.score_samples(X[:3]).estimated.tolist() == [False, True, False]
    with pytest.raises(natbn.TooLarge, match="row 2"):
        density.set_params(tolerance=0).score_samples(X[:3])


def test_a_number_beyond_the_training_range_is_unlikely():
    X = np.random.default_rng(0).normal(size=(500, 2))
    density, top = NatDensity().fit(X), X[:, 0].max()
    logs = density.score_samples([[value, 0] for value in (top, top + 0.01, top + 5, 1e6, np.inf, np.nan)])
    assert logs[1] == pytest.approx(logs[0], abs=0.1)
    assert np.isfinite(logs).all()
    assert logs[5] > logs[0] > logs[2] + 5 > density.score_samples(X).min() - 10 > logs[3] > logs[4]


def test_the_scale_of_fractional_sample_weights_does_not_matter():
    X = np.random.default_rng(0).integers(3, size=(300, 3))
    weights = np.random.default_rng(1).random(300)
    small, large = (NatClassifier().fit(X, X[:, 0], weights * scale).predict_proba(X) for scale in (1e-3, 50))
    np.testing.assert_allclose(small, large)
    assert small[np.arange(300), X[:, 0]].min() > 0.9
    assert NatClassifier(weight_kind="frequency").fit(X, X[:, 0], weights / 1000).predict_proba(X).max() < 0.6


def test_estimated_logarithms_say_so(monkeypatch):
    posteriors = natbn.Estimates(np.array([[0.0, 1.0], [0.2, 0.8]]), np.array([[0, 0], [0.004, 0.004]]))
    monkeypatch.setattr(NatClassifier, "predict_proba", lambda self, X: posteriors)
    logs = NatClassifier().predict_log_proba(None)
    assert logs[1] == pytest.approx(np.log([0.2, 0.8]))
    assert logs.standard_errors == pytest.approx(np.array([[0, 0], [0.02, 0.005]]))


def test_the_density_of_a_number_integrates_to_one_and_varies_within_a_bin():
    X = np.random.default_rng(0).exponential(size=(3000, 1))
    density, grid = NatDensity().fit(X), np.linspace(-30, 60, 90_001)
    heights = np.exp(density.score_samples(grid[:, None]))
    assert heights.sum() * 0.001 == pytest.approx(1, abs=0.005)
    assert len(np.unique(heights[(grid > 0.01) & (grid < 6)].round(9))) > len(density.network_.states("x0"))
    assert density.score(np.random.default_rng(1).exponential(size=(20_000, 1))) == pytest.approx(-1, abs=0.04)
    assert density.sample(2000, 0, numbers=True).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("kind", [NatClassifier, NatDensity])
def test_jobs_follow_joblib_and_change_nothing(kind, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)).cumsum(axis=1), rng.integers(2, size=300)
    method = "predict_proba" if kind is NatClassifier else "score_samples"
    expected, batches = getattr(kind(n_networks=6).fit(X, y), method)(X), []
    run_batch = runs._run_batch
    monkeypatch.setattr(runs, "_run_batch", lambda *given: batches.append(1) or run_batch(*given))
    kind(n_networks=6).fit(X, y)
    assert not batches
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert (getattr(kind(n_networks=6).fit(X, y), method)(X) == expected).all()
    assert batches
    monkeypatch.undo()
    assert (getattr(kind(n_networks=6, n_jobs=2).fit(X, y), method)(X) == expected).all()
