from math import log

import pytest

import natbn
from natbn.evaluation.experiment import Report, experiment, judge

SMALL = {"variables": 12, "max_parents": 4, "queries": 4}


def coins(*heads):
    names = "ab"
    return natbn.Network(
        dict.fromkeys(names, (0, 1)), {name: natbn.Table([], [1 - p, p]) for name, p in zip(names, heads, strict=True)}
    )


def test_the_measures_have_their_known_values():
    source = coins(0.5, 0.5)
    test = natbn.Dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    trial = judge(source, coins(0.5, 0.8), test, [{"a": 1}, {"b": 1}], 0)
    assert trial.error == pytest.approx((0.3 + 0) / 2)
    assert trial.kl == pytest.approx(0.5 * log(0.5 / 0.8) + 0.5 * log(0.5 / 0.2))
    assert trial.impossible_records == trial.impossible_queries == 0


def test_what_the_learned_network_rules_out_is_reported():
    test = natbn.Dataset({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    trial = judge(coins(0.5, 0.5), coins(0, 0.5), test, [{"a": 1}], 0)
    assert (trial.impossible_records, trial.impossible_queries, trial.error) == (0.5, 1, None)
    report = Report({"variables": 2, "records": 4, "score": "bic", "search": "order"}, (trial,))
    assert "records of probability 0, left out  50.000%" in str(report)
    assert report.speedup() is None


def test_one_seed_gives_one_result_and_more_records_a_better_one():
    few, again, many = (experiment(2, records=records, **SMALL).means for records in (100, 100, 5000))
    assert (few["kl"], few["error"]) == (again["kl"], again["error"])
    assert 0 < many["kl"] < few["kl"] / 5
    assert 0 < many["error"] < few["error"] / 2


def test_the_papers_method_runs():
    report = experiment(1, score="xiang-sun", search="hill-climb", **SMALL)
    assert report.to_dict()["trials"][0]["error"] < 0.05


@pytest.mark.parametrize("option", ["networks", "variables", "records", "queries"])
def test_nothing_to_measure_is_refused(option):
    with pytest.raises(natbn.NatbnError, match=option):
        experiment(**{option: 0})
