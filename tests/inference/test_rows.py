"""Batches in which some rows are estimated."""

import copy
import pickle

import numpy as np
import pytest

import natbn
from oracles import diagnosis

SMALL = {"memory_limit": 2**13}


@pytest.fixture(scope="module")
def net():
    return natbn.random_network(30, max_parents=5, extra_arcs=1.6, seed=2)


@pytest.fixture(scope="module")
def rows(net):
    """Rows 2, 4 and 5 have few cells, and the last two are equal."""
    codes = net.sample(5, seed=0).codes.copy()
    codes[np.ix_([1, 3], net.model.order[:-4])] = codes[0, 3] = -1
    codes[4] = codes[3]
    return natbn.Dataset.from_codes(net.model.variables, codes)


def test_only_the_large_rows_are_estimated(net, rows):
    target = net.variables[net.model.order[0]]
    for ask, tolerance in (
        (net.log_likelihood, 0.05),
        (lambda data, **options: net.predict_proba(data, target, **options), 0.01),
    ):
        exact, found = ask(rows), ask(rows, **SMALL)
        assert type(exact) is np.ndarray
        assert found.estimated.tolist() == [False, True, False, True, True]
        assert 3 * found.standard_errors.max() <= tolerance
        assert (np.abs(found - exact) <= 4 * found.standard_errors + 1e-12).all()
        assert np.array_equal(ask(rows.take([3, 1]), threads=1, **SMALL), found[[3, 1]])
        with pytest.raises(natbn.TooLarge, match="row 2, with 26 missing cells"):
            ask(rows, tolerance=0, **SMALL)
    assert net.predict(rows, target, **SMALL).estimated.sum() == 3


@pytest.mark.parametrize("method", ["joint", "marginal", "sample"])
def test_imputing(net, rows, method):
    filled = net.impute(rows, method=method, **SMALL)
    assert np.array_equal(filled.codes[rows.codes >= 0], rows.codes[rows.codes >= 0])
    assert filled.codes.min() == 0
    assert np.isfinite(net.log_likelihood(filled)).all()
    if method == "joint":
        assert net.log_likelihood(filled) == pytest.approx(net.log_likelihood(net.impute(rows)))
        return
    assert filled.estimated.tolist() == [False, True, False, True, True]
    assert "3 of 5 rows come from an estimate" in repr(filled)
    if method == "sample":
        assert not np.array_equal(filled.codes[3], filled.codes[4])
    else:
        post = net.query({name: state for name, state in zip(net.variables, rows.codes[1], strict=True) if state >= 0})
        assert all(
            post[name][state] > max(post[name].values()) - 0.02
            for name, state in zip(post, filled.codes[1], strict=True)
        )


def test_an_estimated_joint_posterior(net):
    names, evidence = [net.variables[at] for at in net.model.order[::14]], {net.variables[net.model.order[-1]]: 1}
    names.append(*evidence)
    exact, found = net.joint(names, evidence), net.joint(names, evidence, **SMALL)
    assert (np.abs(found - exact) <= 4 * found.standard_errors).all()
    assert 0 < 3 * found.standard_errors.max() <= 0.01
    with pytest.raises(natbn.TooLarge):
        net.joint(names, evidence, tolerance=0, **SMALL)


def test_an_impossible_large_row_is_named():
    net = diagnosis(0, 40, 12, leak=False)
    codes = np.array([[-1] * 40 + [1] * 12] * 2)
    codes[1, [net.variables.index(cause) for cause in net.parents("f0")]] = 0
    rows = natbn.Dataset.from_codes(net.model.variables, codes)
    assert np.isinf(net.log_likelihood(rows, **SMALL)).tolist() == [False, True]
    with pytest.raises(natbn.ImpossibleEvidence, match="row 2 "):
        net.impute(rows, **SMALL)


def test_estimates_behave_as_arrays():
    found = natbn.Estimates(np.array([[0.2, 0.8], [0.5, 0.5]]), np.array([[0, 0], [0.01, 0.01]]))
    assert {type(found + 1), type(found[0]), type(found.sum(axis=1)), type(np.log(found))} == {np.ndarray}
    assert type(found.sum()) is np.float64
    assert "Estimated, with standard errors up to 0.01" in repr(found)
    for twin in pickle.loads(pickle.dumps(found)), found.copy(), copy.copy(found), copy.deepcopy(found):
        assert twin.estimated.tolist() == [False, True]
    assert np.isnan(found.T.standard_errors).all()
