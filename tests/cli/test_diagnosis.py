import json

import pytest
from drawn import VISITS

import natbn


def test_diagnose_gives_what_python_does(run):
    line, seen = "diagnose visits.json cough=mild -t flu=yes -t cold --cost fever=2 --top 3", {"cough": "mild"}
    answer = json.loads(run(line + " --json").out)
    flu = answer["targets"]["flu"]
    assert flu["information_gain"]["ranking"] == VISITS.information_gain("flu", seen, costs={"fever": 2}).records(3)
    assert flu["evidence_impact"]["ranking"] == VISITS.evidence_impact("flu", seen).records()
    assert flu["sensitivity"]["ranking"] == VISITS.sensitivity("flu", "yes", seen).records(3)
    assert answer["explanations"]["ranking"] == VISITS.explanations(seen, 3, variables=["flu", "cold"]).records()
    assert VISITS.evidence_impact("cold", seen).table() in run(line).out


def test_diagnose_takes_an_ensemble_and_says_what_is_estimated(run):
    natbn.Ensemble([VISITS, VISITS]).save("both.json")
    assert "What each variable tells of flu" in run("diagnose both.json fever=yes -t flu -t cold").out
    tight = run("diagnose visits.json off_work=yes -t flu --memory-limit 8")
    assert "(estimated)" in tight.out
    assert "sensitivity of 'flu' is left out" in tight.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("diagnose visits.json flu=yes -t flu", "stands in the evidence"),
        ("diagnose visits.json -t flue", "no variable 'flue'"),
        ("diagnose visits.json -t flu --cost fever=much", "--cost NAME=COST"),
        ("update visits.json visits.csv", "--strength is needed"),
        ("update visits.json visits.csv --strength 5 -o visits.json", "this command's input"),
    ],
)
def test_mistakes(run, line, words):
    assert words in run(line, status=1).err


def test_update_gives_what_python_does(run, folder):
    answer = json.loads(run("update visits.json visits.csv --strength 50 --frozen flu -o new.json --json").out)
    assert natbn.load("new.json") == natbn.update(VISITS, "visits.csv", strength=50, frozen=["flu"])
    assert answer["learning"]["experience"]["flu"] == 50
    (folder / "more.csv").write_text("cough,flu\nbarking,yes\nmild,no\n")
    assert "--unknown add" in run("update new.json more.csv", status=1).err
    run("update new.json more.csv --unknown add -o newer.json")
    assert natbn.load("newer.json").states("cough")[-1] == "barking"
