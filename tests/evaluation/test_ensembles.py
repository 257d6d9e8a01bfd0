import joblib
import numpy as np
import pytest

import natbn
from natbn.learning import mixtures

SOURCE = natbn.random_network(12, max_parents=4, seed=1)
DATA = SOURCE.sample(1500, seed=0)


@pytest.fixture(scope="module")
def found():
    return natbn.ensemble(DATA, 6, threads=1)


def hidden_classes(seed, rows):
    """Columns that all depend on one of eight classes, which no network of few parents expresses."""
    chances = np.random.default_rng(0).beta(0.5, 0.5, (8, 25))
    rng = np.random.default_rng(seed)
    return (rng.random((rows, 25)) < chances[rng.integers(8, size=rows)]) * 1


def test_it_beats_one_network_and_gains_by_the_joint_fit(monkeypatch):
    train, test = hidden_classes(1, 2000), hidden_classes(2, 5000)
    one, together = (learn(train).log_likelihood(test).mean() for learn in (natbn.learn, natbn.ensemble))
    monkeypatch.setattr(mixtures, "_TURNS", 0)
    apart = natbn.ensemble(train).log_likelihood(test).mean()
    assert together - 0.02 > apart > one + 0.05


def test_strengths_count_the_members(found):
    for (one, other), share in found.strength.items():
        assert share == np.mean([one in net.parents(other) or other in net.parents(one) for net in found.members])
    assert list(found.strength.values()) == sorted(found.strength.values(), reverse=True)
    assert np.mean([found.strength.get(arc, 0) for arc in SOURCE.arcs]) > 0.6
    assert found.typical in found.members
    assert (found.learning["members"], found.learning["records"]) == (6, 1500)


def test_noise_gets_few_strong_arcs_and_loses_little():
    train, test = (np.random.default_rng(seed).integers(4, size=(rows, 15)) for seed, rows in enumerate([100, 2000]))
    mixture = natbn.ensemble(train)
    assert sum(share >= 0.5 for share in mixture.strength.values()) <= 4
    assert mixture.log_likelihood(test).mean() > -15 * np.log(4) - 0.3


def test_threads_and_jobs_change_nothing(found):
    assert natbn.ensemble(DATA, 6, threads=2) == found == natbn.ensemble(DATA, 6, n_jobs=2)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert natbn.ensemble(DATA, 6) == found
    assert natbn.ensemble(DATA, 6, seed=1) != found


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_every_member_heeds_the_options(gaps):
    codes = np.where(np.random.default_rng(0).random(DATA.codes.shape) < gaps, -1, DATA.codes)
    names = DATA.names
    rules = {"required": [(names[5], names[0])], "tiers": [names[4:], names[:4]], "max_parents": 2}
    mixture = natbn.ensemble(natbn.Dataset.from_codes(DATA.variables, codes), 3, max_query_cells=200, **rules)
    for net in mixture.members:
        assert (names[5], names[0]) in net.arcs
        assert not any(parent in names[:4] and child in names[4:] for parent, child in net.arcs)
        assert max(len(net.parents(name)) for name in names) <= 2
        assert net.plan().cells <= 200


def test_gaps_cost_little(found):
    codes = np.where(np.random.default_rng(0).random(DATA.codes.shape) < 0.15, -1, DATA.codes)
    mixture, test = natbn.ensemble(natbn.Dataset.from_codes(DATA.variables, codes), 6), SOURCE.sample(5000, seed=1)
    assert mixture.log_likelihood(test).mean() > found.log_likelihood(test).mean() - 0.05


@pytest.mark.parametrize(
    "table", [{"a": [1]}, {"a": [1, 2], "b": [None, "x"]}, {"a": ["x"] * 30, "b": range(30, 0, -1)}]
)
@pytest.mark.filterwarnings("ignore:.*left out")
def test_tiny_tables(table):
    assert np.isfinite(natbn.ensemble(table, 3).log_likelihood(table)).all()


def test_only_the_ratios_of_sampling_weights_matter():
    weights = np.random.default_rng(0).random(len(DATA))
    small, large = (natbn.ensemble(DATA.with_weights(weights * scale), 3) for scale in (1 / 1024, 1024.0))
    assert small == large


def test_fit_compress_and_plot_take_it(found):
    more, test = SOURCE.sample(20_000, seed=2), SOURCE.sample(20_000, seed=3)
    refitted = natbn.fit(found, more)
    assert [net.arcs for net in refitted.members] == [net.arcs for net in found.members]
    assert refitted.log_likelihood(test).mean() > found.log_likelihood(test).mean()
    assert natbn.compress(found).members == [natbn.compress(net) for net in found.members]
    assert natbn.plot.network(found).dot == natbn.plot.network(found.typical, strengths=found).dot
    assert found.explain().endswith(found.typical.explain())


@pytest.mark.parametrize(
    ("options", "words"), [({"n": 0}, "n is 0"), ({"n": 1001}, "limit"), ({"colour": 1}, "no option")]
)
def test_mistakes(options, words):
    with pytest.raises(natbn.NatbnError, match=words):
        natbn.ensemble(DATA, **options)
