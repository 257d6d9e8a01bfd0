import json
import os
import re
from html import unescape
from pathlib import Path

import numpy as np
import pytest
from drawn import EXAMPLES, VISITS

import natbn
from natbn.evaluation.checking import checked, cross_checked
from natbn.reports import what_if
from natbn.reports.origin import reading
from natbn.words import percent

TABLE = EXAMPLES / "visits.csv"


@pytest.fixture
def written(tmp_path):
    def written(net, **options):
        natbn.report(net, tmp_path / "a.html", **options)
        return (tmp_path / "a.html").read_text(encoding="utf-8")

    return written


def prose(page):
    return " ".join(unescape(re.sub(r"<(style|script).*?</\1>|<.*?>", " ", page, flags=re.S)).split())


def answers(page):
    return json.loads(re.search('id="answers">(.*?)</script>', page)[1])


def test_the_page_has_its_parts_and_no_outside_link(written):
    page = written(natbn.learn(TABLE), target="flu", data=TABLE, strengths={("flu", "fever"): 0.83})
    for part in "Key drivers", "Held-out fit", "5,000 rows and 9 columns", "Score bayes", "no cause active":
        assert part in prose(page)
    assert not re.search(r'https?:|src=|href="(?!#|data:,)', page)


def test_strengths_are_given_or_an_ensembles_own(written):
    assert "flu (strength 83%)" in prose(written(VISITS, strengths={("flu", "fever"): 0.83}))
    assert "strength" not in prose(written(VISITS))
    mixture = natbn.ensemble(TABLE, 3)
    page = written(mixture, target="flu", data=TABLE)
    assert "(strength 100%)" in prose(page)
    given = mixture.query({"winter": "yes"})["flu"]
    assert answers(page)["0-1"]["moved"].count(f"1 {percent(given['no'], 1)} {percent(given['yes'], 1)}") == 1


def test_no_cell_is_quoted_but_the_states(written, tmp_path):
    rows = [f"patient-{at}-secret,{at % 2},{at % 2}" for at in range(200)]
    (tmp_path / "t.csv").write_text("\n".join(["A secret title", "name,a,b", *rows, "Total of secrets,100,100"]))
    table = natbn.read_table(tmp_path / "t.csv")
    page = written(natbn.learn(table), data=table)
    assert "name: left out" in page
    assert "secret" not in page


def test_columns_that_the_model_lacks_are_not_quoted(written):
    table = {"flu": ["no", "yes"] * 30, "note": ["Secret", "secret", "x"] * 20, "kids": ["a secret", *[1, 2] * 29, 1]}
    assert "secret" in "".join(natbn.Dataset(table).notes)
    assert "secret" not in written(natbn.learn({"flu": table["flu"]}), data=natbn.Dataset(table))


def test_folds_read_the_table_as_the_model_did():
    rng = np.random.default_rng(0)
    table = {"x": (x := rng.normal(size=500)), "y": x + rng.normal(size=500), "z": rng.choice(["a", "b", "-9"], 500)}
    net = natbn.learn(natbn.Dataset(table, bins={"x": 2, "y": 2}, missing=["-9"]))
    held_out, own = reading(net, table, None, None).checks
    assert held_out.log_likelihood == pytest.approx(own.log_likelihood, abs=0.03)


def test_an_updated_model_is_scored_as_it_is():
    table = natbn.read_table(TABLE)
    net = natbn.update(natbn.learn(table.take(slice(30))), table.take(slice(30, None)))
    [own] = reading(net, table, None, None).checks
    assert own.log_likelihood == pytest.approx(net.log_likelihood(table).mean())


def test_noise_is_not_predicted_better_than_with_no_arcs():
    rng = np.random.default_rng(0)
    table = natbn.Dataset({name: rng.integers(0, 3, 100) for name in "abcdef"})
    net = natbn.learn(table, required=[("a", "f"), ("b", "f"), ("c", "f")], prior=0.1, local="table")
    seen, unseen = checked(net, table, "f", 1), cross_checked(net, table, "f", 1)
    assert seen.log_likelihood > seen.independent
    assert unseen.log_likelihood < unseen.independent
    assert unseen.accuracy < 0.5 < seen.accuracy


def test_the_fit_is_that_of_cross_validation_or_of_the_model_itself(written):
    table = natbn.read_table(TABLE).take(slice(600))
    found = cross_checked(natbn.learn(table, score="bdeu", ess=5), table, None, None)
    assert found.log_likelihood == pytest.approx(natbn.cross_validate(table, score="bdeu", ess=5).mean)
    logs = VISITS.log_likelihood(table)
    assert f"{logs.mean():.2f} ± {logs.std() / len(logs) ** 0.5:.2g}" in prose(written(VISITS, data=table))


def test_rows_and_states_that_are_ruled_out(written):
    net = natbn.Network({"a": ["x", "y"]}, {"a": natbn.Table([], [1, 0])})
    page = written(net, target="a", data={"a": ["x", "y", "x", "new"]})
    assert "rules out 1 row" in prose(page)
    assert "25% were not scored" in prose(page)
    assert "from the rest of the record 67%" in prose(page)
    assert answers(page) == {"0-0": {"moved": []}}


def test_a_large_network_keeps_its_largest_movers(written, monkeypatch):
    monkeypatch.setattr(what_if, "_NUMBERS", 0)
    net = natbn.random_network(60, max_parents=3, seed=1)
    found, before = answers(written(net)), net.query()
    assert any("rest" in own for own in found.values())
    for key, answer in found.items():
        at, state = map(int, key.split("-"))
        after = net.query({(name := net.variables[at]): net.states(name)[state]})
        shifts = [max(abs(after[own][s] - before[own][s]) for s in net.states(own)) for own in net.variables]
        kept = {at, *(int(own.split()[0]) for own in answer["moved"])}
        rest = max((shift for own, shift in enumerate(shifts) if own not in kept), default=0)
        assert 100 * rest == pytest.approx(float(answer.get("rest", 0)), abs=0.051)
        assert all(shifts[own] >= rest - 1e-12 for own in kept - {at})


def test_slow_queries_are_spent_on_the_target_and_its_drivers(written, monkeypatch):
    monkeypatch.setattr(what_if, "_CELLS", 4 * VISITS.plan().cells + 4)
    page = written(VISITS, target="fever")
    driver = VISITS.variables.index(next(iter(VISITS.information_gain("fever"))))
    assert list(answers(page)) == ["6-0", "6-1", f"{driver}-0", f"{driver}-1"]
    assert "7 variables cannot be chosen" in prose(page)


def test_without_graphviz_the_lists_remain(written, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    page = written(VISITS)
    assert "<svg" not in page
    assert "Parents flu cold paracetamol Children off_work" in prose(page)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.json", {}, "end it in .html"),
        ("a.html", {"target": "flew"}, "'flew'"),
        ("a.html", {"data": {"other": [1, 2]}}, "no column"),
        ("a.html", {"strengths": [1]}, "dict by arc"),
        ("nowhere/a.html", {}, "cannot write"),
    ],
)
def test_mistakes_leave_no_file(tmp_path, name, options, message):
    with pytest.raises(natbn.NatbnError, match=message):
        natbn.report(VISITS, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif("NATBN_DATA" not in os.environ, reason="NATBN_DATA is not set")
def test_the_report_of_pigs_stays_small(written):
    [path] = Path(os.environ["NATBN_DATA"], "networks").glob("pigs.bif*")
    page = written(natbn.load(path))
    assert len(page.encode()) < 5e6
    assert len(answers(page)) == 3 * 441
