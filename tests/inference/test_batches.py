from itertools import product

import numpy as np
import pytest

import natbn
from natbn.inference import expectation
from natbn.inference.expectation import completions, expected_counts
from natbn.parallel import Workers
from oracles import naive_joint, random_nat, small_network


def with_gaps(net, n, share, seed=0, weights=None):
    codes = net.sample(n, seed=seed).codes
    gaps = np.random.default_rng(seed).random(codes.shape) < share
    return natbn.Dataset.from_codes(net.model.variables, np.where(gaps, -1, codes), weights)


def agreeing(joint, row):
    """The joint distribution, with zeros where it disagrees with a row."""
    place = tuple(slice(None) if code < 0 else code for code in row)
    kept = np.zeros_like(joint)
    kept[place] = joint[place]
    return kept


def marginal(joint, axes):
    return np.einsum(joint, range(joint.ndim), axes)


def expected_records(net, data):
    joint = naive_joint(net)
    kept = (agreeing(joint, row) for row in data.codes)
    return sum(weight * own / own.sum() for weight, own in zip(data.weights, kept, strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_rows_match_enumeration(seed):
    net = small_network(seed, size=8, most_parents=6)
    joint, data, target = naive_joint(net), with_gaps(net, 70, [0, 0.15, 0.5, 0.9][seed % 4], seed), seed % 8
    logs, posteriors = net.log_likelihood(data), net.predict_proba(data, f"v{target}")
    together, apart = net.impute(data).codes, net.impute(data, method="marginal").codes
    for at, row in enumerate(data.codes):
        kept = agreeing(joint, row)
        assert logs[at] == pytest.approx(np.log(kept.sum()), abs=1e-12)
        assert kept[tuple(together[at])] == pytest.approx(kept.max())
        assert apart[at].tolist() == [marginal(kept, [axis]).argmax() for axis in range(8)]
        blind = marginal(agreeing(joint, np.where(np.arange(8) == target, -1, row)), [target])
        np.testing.assert_allclose(posteriors[at], blind / blind.sum(), atol=1e-12)
    assert net.predict(data, f"v{target}").tolist() == [f"s{state}" for state in posteriors.argmax(axis=1)]


def level_counts(gates, family_counts):
    """Expected draws of each leaf row, by trying every level for every active leaf."""
    counts, n_causes = np.zeros_like(gates.rows), len(gates.inactive)
    for *causes, effect in np.argwhere(family_counts > 0):
        rows = {
            leaf: gates.first_row[leaf] + state for leaf, state in enumerate(causes) if state != gates.inactive[leaf]
        }
        rows |= {n_causes: gates.first_row[n_causes]} if gates.has_leak else {}
        own, mass = np.zeros_like(counts), 0
        for levels in product(range(len(gates.order)), repeat=len(rows)):
            nodes = [dict(zip(rows, levels, strict=True)).get(leaf) for leaf in range(len(gates.first_row) - 1)]
            for inputs, direct in zip(gates.inputs, gates.direct, strict=True):
                nodes.append(
                    (min if direct else max)((nodes[at] for at in inputs if nodes[at] is not None), default=None)
                )
            if gates.order[nodes[-1] or 0] == effect:
                cells = list(rows.values()), list(levels)
                own[cells] += gates.rows[cells].prod()
                mass += gates.rows[cells].prod()
        counts += family_counts[*causes, effect] * own / mass
    return counts


@pytest.mark.parametrize("seed", range(16))
def test_expected_counts_match_enumeration(seed):
    net = small_network(seed, 7, 6, 2, 0.8) if seed % 2 else small_network(seed, 5, 4, 3, 0.8)
    data = with_gaps(net, 80, [0.1, 0.7][seed // 2 % 2], seed, np.random.default_rng(seed).random(80))
    total, counts = expected_counts(net.model, data, Workers(1))
    records = expected_records(net, data)
    assert total == pytest.approx(net.log_likelihood(data) @ data.weights)
    for child, parents in enumerate(net.model.parents):
        expected = marginal(records, [*parents, child])
        if child in net.model.gates:
            expected = level_counts(net.model.gates[child], expected)
        np.testing.assert_allclose(counts[child], expected, atol=1e-10)


def test_expected_counts_of_an_outcome_too_rare_for_a_double():
    causes = [f"c{at}" for at in range(400)]
    families = dict.fromkeys(causes, natbn.Table([], [0.5, 0.5]))
    families["e"] = natbn.Nat(natbn.dual(*causes), dict.fromkeys(causes, ((0.1, 0.9),)))
    model = natbn.Network(dict.fromkeys(families, (0, 1)), families).model
    data = natbn.Dataset.from_codes(model.variables, np.array([[1] * 400 + [0], [-1] + [1] * 399 + [0]]))
    rows = expected_counts(model, data, Workers(1)).counts[-1]
    np.testing.assert_allclose(rows[1::2], [[1 + 1 / 11, 0]] + [[2, 0]] * 399)


@pytest.mark.parametrize("route", ["enumerated", "drawn", "gibbs"])
@pytest.mark.parametrize("seed", range(3))
def test_completions_follow_the_posterior(seed, route, monkeypatch):
    net = small_network(seed, size=5)
    data = with_gaps(net, 30, 0.4, seed, np.arange(30) / 435)
    if route == "gibbs":
        monkeypatch.setattr(expectation, "_DRAW_MEMORY", 8)
    done, sampled = completions(net.model, data, Workers(1), most=1000 if route == "enumerated" else 2, draws=400)
    expected = expected_records(net, data)
    found = np.bincount(np.ravel_multi_index(done.codes.T, expected.shape), done.weights, expected.size)
    np.testing.assert_allclose(found, expected.ravel(), atol=1e-12 if route == "enumerated" else 0.01)
    assert done.weights.sum() == pytest.approx(1)
    assert (sampled == 0) == (route == "enumerated")


def test_results_do_not_depend_on_threads():
    net = natbn.random_network(30, seed=1)
    data = with_gaps(net, 5000, 0.2)

    def results(threads):
        with Workers(threads) as workers:
            counts = expected_counts(net.model, data, workers).counts
        drawn = net.impute(data, method="sample", threads=threads).codes
        return [
            net.log_likelihood(data, threads=threads),
            net.predict_proba(data, "v03", threads=threads),
            drawn,
            *counts,
        ]

    assert all(map(np.array_equal, results(1), results(3), strict=True))


@pytest.fixture
def copies():
    fair, copy = natbn.Table([], [0.5, 0.5]), natbn.Table(["A"], np.eye(2))
    states = {**dict.fromkeys("ABC", ("no", "yes")), "K": ["only"]}
    return natbn.Network(states, {"A": fair, "B": copy, "C": fair, "K": natbn.Table([], [1])})


def test_missing_cells_are_summed_out_and_constants_filled(copies):
    rows = [[None, "yes", None, None], [None] * 4]
    assert np.exp(copies.log_likelihood(rows)) == pytest.approx([0.5, 1])
    assert copies.impute(rows).codes[0].tolist() == [1, 1, 0, 0]
    assert copies.predict(rows, "K").tolist() == ["only"] * 2


def test_an_impossible_row_is_named(copies):
    rows = [["yes", "yes", None, "only"], ["yes", "no", None, "only"]]
    assert copies.log_likelihood(rows).tolist() == [np.log(0.5), -np.inf]
    for call in lambda: copies.predict(rows, "C"), lambda: copies.impute(rows):
        with pytest.raises(natbn.ImpossibleEvidence, match="row 2 "):
            call()


def test_a_row_that_no_state_of_the_target_explains():
    net = natbn.Network({"A": [0, 1], "B": [0, 1]}, {"A": natbn.Table([], [1, 0]), "B": natbn.Table(["A"], np.eye(2))})
    with pytest.raises(natbn.ImpossibleEvidence, match="row 2 "):
        net.predict_proba([[0, 0], [0, 1]], "A")


def test_an_unseen_state_is_an_error_or_a_gap(copies):
    rows = [["yes", "maybe", "no", "only"]]
    with pytest.raises(natbn.DataError, match="maybe"):
        copies.predict(rows, "C")
    assert copies.predict(rows, "B").tolist() == ["yes"]
    assert copies.log_likelihood(rows, unknown="missing") == pytest.approx([np.log(0.25)])


def test_no_rows(copies):
    none = copies.sample(0)
    assert copies.log_likelihood(none).shape == (0,)
    assert copies.predict_proba(none, "A").shape == (0, 2)
    assert len(copies.impute(none)) == 0


def test_few_gaps_are_cheap_at_any_treewidth_and_many_are_refused():
    net = natbn.random_network(300, max_parents=6, extra_arcs=4, seed=0)
    data = with_gaps(net, 20, 0.03)
    assert np.isfinite(net.log_likelihood(data, memory_limit=2**16)).all()
    codes = data.codes.copy()
    codes[4, sorted({parent for parents in net.model.parents for parent in parents})] = -1
    hard = natbn.Dataset.from_codes(data.variables, codes)
    with pytest.raises(natbn.TooLarge, match=r"row 5, with \d+ missing cells, needs at least"):
        net.log_likelihood(hard, tolerance=0)
    done = completions(net.model, hard, Workers(1)).dataset
    assert done.codes.min() == 0
    assert done.weights.sum() == pytest.approx(20)


def test_variables_of_many_states():
    rng = np.random.default_rng(0)
    states = {"a": list(range(300)), "b": [0, 1], "c": list(range(150)), "e": list(range(20))}
    families = {name: natbn.Table([], rng.dirichlet(np.ones(len(states[name])))) for name in "ab"}
    families["c"] = natbn.Table(["b"], rng.dirichlet(np.ones(150), 2))
    net = natbn.Network(states, families | {"e": random_nat(rng, states, ["a", "b", "c"], "e")})
    joint = np.einsum("a,b,bc,abce->abce", *map(net.table, "abce"))
    data = with_gaps(net, 40, 0.5)
    places = [tuple(slice(None) if code < 0 else code for code in row) for row in data.codes]
    assert np.exp(net.log_likelihood(data)) == pytest.approx([joint[place].sum() for place in places])
    assert joint[*net.impute(data).codes.T] == pytest.approx([joint[place].max() for place in places])
    blind = joint[(slice(None), *net.sample(5, seed=0).codes.T[1:])].T
    np.testing.assert_allclose(net.predict_proba(net.sample(5, seed=0), "a"), blind / blind.sum(1, keepdims=True))
    assert list(net.query({"e": 3})["a"].values()) == pytest.approx(joint[..., 3].sum((1, 2)) / joint[..., 3].sum())


def test_imputing_keeps_the_numbers_of_columns_without_gaps(tmp_path):
    table = {"age": [1.5, 2.5, 7.5, 8.5], "fare": [1.0, None, 7.0, 8.0]}
    net = natbn.fit([("age", "fare")], natbn.Dataset(table, bins={"age": [5], "fare": [5]}))
    net.impute(table).save(tmp_path / "filled.csv")
    assert (tmp_path / "filled.csv").read_text().split() == ["age,fare", "1.5,<5", "2.5,<5", "7.5,>=5", "8.5,>=5"]
