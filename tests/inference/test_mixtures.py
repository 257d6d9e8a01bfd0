"""An ensemble's answers against the mean of its members' enumerated joints."""

import itertools
import pickle

import numpy as np
import pytest

import natbn
from oracles import naive_joint, random_nat

NAMES = "abcde"
STATES = {name: list(range(size)) for name, size in zip(NAMES, [2, 3, 2, 3, 2], strict=True)}


def member(rng, zeros):
    families, order = {}, rng.permutation(list(NAMES)).tolist()
    for at, child in enumerate(order):
        parents = [name for name in order[:at] if rng.random() < 0.7]
        table = rng.dirichlet(np.full(len(STATES[child]), 0.7), [len(STATES[name]) for name in parents])
        table *= (table > zeros) | (table == table.max(axis=-1, keepdims=True))
        is_nat = len(parents) > 1 and rng.random() < 0.5
        families[child] = (
            random_nat(rng, STATES, parents, child)
            if is_nat
            else natbn.Table(parents, table / table.sum(-1, keepdims=True))
        )
    return natbn.Network(STATES, families)


@pytest.fixture(params=range(6))
def case(request):
    """In the odd cases, members rule out some records, all but the last of them."""
    rng = np.random.default_rng(request.param)
    members = [member(rng, 0.2 * (request.param % 2) * (at < 3)) for at in range(4)]
    return natbn.Ensemble(members), np.mean([naive_joint(own) for own in members], axis=0)


def given(joint, row):
    """The joint, with all that disagrees with a row of codes set to 0."""
    kept = np.zeros(joint.shape)
    index = tuple(slice(None) if code < 0 else code for code in row)
    kept[index] = joint[index]
    return kept


def margin(joint, at):
    return joint.sum(axis=tuple(set(range(joint.ndim)) - {at})) / joint.sum()


ROWS = np.array(list(itertools.product(*[[-1, *own] for own in STATES.values()])), np.int8)[::3]


def table(mixture):
    return natbn.Dataset.from_codes(mixture.mixture.variables, ROWS)


def test_queries(case):
    mixture, joint = case
    for row in ROWS[::7]:
        evidence = {name: int(code) for name, code in zip(NAMES, row, strict=True) if code >= 0}
        posterior, kept = mixture.query(evidence), given(joint, row)
        assert posterior.exact
        assert posterior.log_evidence == pytest.approx(np.log(kept.sum()), abs=1e-9)
        assert posterior.probabilities == pytest.approx(np.concatenate([margin(kept, at) for at in range(5)]), abs=1e-9)
        assert mixture.joint(["b", "a"], evidence) == pytest.approx(kept.sum(axis=(2, 3, 4)).T / kept.sum(), abs=1e-9)


def test_likelihoods_and_interventions(case):
    mixture, joint = case
    weighed = joint * np.array([3, 1, 0.5])[:, None, None, None]
    posterior = mixture.query(likelihoods={"b": [3, 1, 0.5]})
    assert posterior.log_evidence == pytest.approx(np.log(weighed.sum()))
    assert list(posterior["e"].values()) == pytest.approx(margin(weighed, 4))
    forced = np.mean([own.query(do={"b": 1}).probabilities for own in mixture.members], axis=0)
    assert mixture.query(do={"b": 1}).probabilities == pytest.approx(forced)


def test_rows(case):
    mixture, joint = case
    assert mixture.log_likelihood(table(mixture)) == pytest.approx([np.log(given(joint, row).sum()) for row in ROWS])
    expected = np.array([margin(given(joint, [*row[:3], -1, row[4]]), 3) for row in ROWS])
    assert mixture.predict_proba(table(mixture), "d") == pytest.approx(expected)
    assert mixture.predict(table(mixture), "d").tolist() == expected.argmax(axis=1).tolist()


def test_imputation(case):
    mixture, joint = case
    modes = [[margin(given(joint, row), at).argmax() for at in range(5)] for row in ROWS]
    assert mixture.impute(table(mixture)).codes.tolist() == modes
    jointly = mixture.impute(table(mixture), method="joint")
    assert jointly.estimated.tolist() == ((ROWS < 0).sum(axis=1) > 1).tolist()
    assert ((jointly.codes == ROWS) | (ROWS < 0)).all()
    reached = joint[tuple(jointly.codes.T)]
    assert (reached >= joint[tuple(np.transpose(modes))] * (1 - 1e-9)).all()
    assert np.mean(reached / [given(joint, row).max() for row in ROWS]) > 0.95


def test_draws(case):
    mixture, joint = case
    row, n = [1, -1, -1, 0, -1], 20_000
    gappy = natbn.Dataset.from_codes(mixture.mixture.variables, np.tile(np.int8(row), (n, 1)))
    for drawn, expected in [
        (mixture.sample(n, seed=0), joint),
        (mixture.sample(n, evidence={"a": 1, "d": 0}, seed=0), given(joint, row)),
        (mixture.impute(gappy, method="sample"), given(joint, row)),
    ]:
        for part in drawn.codes[: n // 2], drawn.codes[n // 2 :]:
            shares = np.bincount(np.ravel_multi_index(part.T, joint.shape), minlength=joint.size) / len(part)
            assert shares == pytest.approx(expected.ravel() / expected.sum(), abs=0.02)
    assert (mixture.sample(50, seed=3).codes == mixture.sample(50, seed=3).codes).all()
    assert len(mixture.sample(0)) == 0


@pytest.mark.parametrize("options", [{"method": "sample"}, {"memory_limit": 1}], ids=str)
def test_an_estimate_keeps_its_word(case, options):
    mixture, _ = case
    exact, found = (mixture.query({"a": 1, "e": 0}, **own) for own in ({}, options))
    assert not found.exact
    assert 3 * found.standard_errors.max() <= 0.01
    assert (np.abs(found.probabilities - exact.probabilities) <= 4 * found.standard_errors + 1e-9).all()
    assert abs(found.log_evidence - exact.log_evidence) <= 4 * found.log_evidence_error + 1e-9


def test_estimated_rows_keep_their_word(case):
    mixture, _ = case
    rows = table(mixture).take([1, 20, 41])
    exact, found = (mixture.predict_proba(rows, "d", **own) for own in ({}, {"memory_limit": 1}))
    assert 0 < 3 * found.standard_errors.max() <= 0.01
    assert (np.abs(found - exact) <= 4 * found.standard_errors + 1e-9).all()
    assert mixture.impute(rows, memory_limit=1).estimated.any()


def test_what_no_member_allows_is_refused():
    nets = [
        natbn.Network(
            {"a": ["x", "y", "z"], "b": [0, 1]}, {"a": natbn.Table([], own), "b": natbn.Table([], [0.5, 0.5])}
        )
        for own in ([1, 0, 0], [0.5, 0.5, 0])
    ]
    mixture, rows = natbn.Ensemble(nets), {"a": ["y", "z"], "b": [None, None]}
    assert mixture.log_likelihood(rows).tolist() == [pytest.approx(np.log(0.25)), -np.inf]
    for call in mixture.query, lambda evidence: mixture.sample(1, evidence=evidence):
        with pytest.raises(natbn.ImpossibleEvidence, match="a='z'"):
            call({"a": "z"})
    for method in "marginal", "joint", "sample":
        with pytest.raises(natbn.ImpossibleEvidence, match="row 2"):
            mixture.impute(rows, method=method)


@pytest.mark.parametrize("members", [[], "net", 3, [natbn.random_network(3, seed=0), natbn.random_network(4, seed=0)]])
def test_members_must_be_networks_of_the_same_variables(members):
    with pytest.raises(natbn.NatbnError, match=r"members|networks"):
        natbn.Ensemble(members)


def test_files_and_pickles(case, tmp_path):
    mixture, _ = case
    mixture.save(tmp_path / "all.json.gz")
    assert natbn.load(tmp_path / "all.json.gz") == mixture == pickle.loads(pickle.dumps(mixture))
    with pytest.raises(natbn.FormatError, match="only one network"):
        mixture.save(tmp_path / "all.bif")
