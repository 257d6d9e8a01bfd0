import numpy as np
import pytest

import natbn
from oracles import random_nat, small_network


def counts_of(data, members):
    columns = [data.names.index(name) for name in members]
    counts = np.zeros([len(data.variables[at]) for at in columns])
    np.add.at(counts, tuple(data.codes[:, columns].T), 1 if data.weights is None else data.weights)
    return counts


def wide_network(n_causes, seed=0):
    rng, causes = np.random.default_rng(seed), [f"c{at}" for at in range(n_causes)]
    rows = {cause: [[1 - p, p]] for cause, p in zip(causes, rng.uniform(0.3, 0.9, n_causes), strict=True)}
    effect = natbn.Nat(natbn.dual(*causes, natbn.LEAK), rows | {natbn.LEAK: [[0.95, 0.05]]})
    roots = dict.fromkeys(causes, natbn.Table([], [1 - 1.5 / n_causes, 1.5 / n_causes]))
    return natbn.Network({name: [0, 1] for name in [*causes, "e"]}, roots | {"e": effect})


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighted", [False, True])
def test_tables_are_counts_and_prior(seed, weighted):
    source = small_network(seed)
    data = source.sample(300, seed=seed)
    data = data.with_weights(np.linspace(0, 2, 300), "frequency") if weighted else data
    net = natbn.fit(source.arcs, data, local="table", prior=0.7)
    assert sorted(net.arcs) == sorted(source.arcs)
    for name in net.variables:
        expected = counts_of(data, [*net.parents(name), name]) + 0.7
        assert net.table(name) == pytest.approx(expected / expected.sum(axis=-1, keepdims=True))


def test_unseen_configurations_get_valid_rows():
    data = {"a": [0, 0, 1, 1], "b": [0, 0, 1, 1], "c": [0, 0, 1, 2]}
    net = natbn.fit([("a", "c"), ("b", "c")], data, local="table")
    assert net.table("c").sum(axis=-1) == pytest.approx(np.ones((2, 2)))
    assert np.isfinite(net.log_likelihood({"a": [0], "b": [1], "c": [2]})).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_network_keeps_its_trees_and_regains_its_numbers(seed):
    source = small_network(seed, nat_share=1)
    data = source.sample(30_000, seed=1)
    net = natbn.fit(source, data)
    for name in net.variables:
        assert getattr(net.family(name), "tree", None) == getattr(source.family(name), "tree", None)
    assert 0 < (net.log_likelihood(data) - source.log_likelihood(data)).sum() + 5 < net.n_parameters + 15


def test_local_chooses_the_kind():
    rng, states = np.random.default_rng(0), {name: [0, 1] for name in "abcde"}
    roots = dict.fromkeys("abcd", natbn.Table([], [0.5, 0.5]))
    source = natbn.Network(states, roots | {"e": random_nat(rng, states, "abcd", "e", shuffle=False)})
    data = source.sample(5000, seed=0)
    assert isinstance(natbn.fit(source.arcs, data).family("e"), natbn.Nat)
    assert isinstance(natbn.fit(source, data, local="table").family("e"), natbn.Table)
    assert isinstance(natbn.fit(source.to_tabular(), data).family("e"), natbn.Table)
    assert natbn.fit(source, data, local="noisy-max").family("e").tree.kind == "dual"


@pytest.mark.parametrize("gaps", [0, 0.02])
def test_seventy_parents_fit_as_a_nat_and_never_as_a_table(gaps):
    source = wide_network(70)
    whole = source.sample(3000, seed=0)
    blank = np.random.default_rng(0).random(whole.codes.shape) < gaps
    data = natbn.Dataset.from_codes(whole.variables, np.where(blank, -1, whole.codes))
    test = source.sample(5000, seed=1)
    assert (source.log_likelihood(test) - natbn.fit(source, data).log_likelihood(test)).mean() < 0.05
    with pytest.raises(natbn.TooLarge, match="70 parents"):
        natbn.fit(source.arcs, data, local="table")


@pytest.mark.parametrize(
    ("arcs", "options", "message"),
    [
        ([("a", "b"), ("b", "a")], {}, "cycle"),
        ([("a", "z")], {}, "'z'"),
        ("ab", {}, "pairs"),
        ([], {"local": "tree"}, "local is 'tree'"),
        ([], {"prior": 0}, "prior is 0"),
    ],
)
def test_mistakes_are_named(arcs, options, message):
    with pytest.raises(natbn.NatbnError, match=message):
        natbn.fit(arcs, {"a": [0, 1], "b": [1, 0]}, **options)


@pytest.mark.parametrize("seed", range(6))
def test_families_that_the_records_say_nothing_about_are_kept(seed):
    source = small_network(seed, size=7)
    *seen, last_but_one, last = (source.variables[at] for at in source.model.order)
    table = source.sample(300, seed=0).to_pandas()
    with pytest.warns(UserWarning, match="stay as they are"):
        net = natbn.fit(source, table[seen])
    assert [net.family(name) for name in (last_but_one, last)] == [source.family(name) for name in (last_but_one, last)]
    assert sorted(net.learning["never_observed"]) == sorted([last_but_one, last])
    whole = natbn.fit(source, table)
    for name in seen:
        np.testing.assert_allclose(net.table(name), whole.table(name), atol=1e-6)
