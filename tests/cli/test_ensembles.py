"""Commands on ensembles, and `bootstrap`, `fit` and `impute`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import natbn

QUICK = "--search hill-climb --local table"


def test_every_command_takes_an_ensemble(run):
    assert run(f"learn visits.csv --ensemble 3 {QUICK} -o all.json").out.startswith("3 networks of")
    mixture = natbn.load("all.json")
    assert mixture == natbn.ensemble("visits.csv", 3, search="hill-climb", local="table")
    answer = json.loads(run("query all.json fever=yes -t flu --json").out)
    assert answer["posteriors"]["flu"] == pytest.approx(dict(mixture.query({"fever": "yes"})["flu"]))
    assert json.loads(run("query all.json --joint -t flu --json").out)["joint"] == mixture.joint(["flu"]).tolist()
    predicted = json.loads(run("predict all.json visits.csv -t flu --json").out)
    assert predicted["flu"] == mixture.predict("visits.csv", "flu").tolist()
    assert len(run("sample all.json -n 7 -e flu=yes").out.splitlines()) == 8
    assert run("show all.json").out == mixture.explain() + "\n"
    shown = json.loads(run("show all.json --json").out)["strengths"]
    assert all(mixture.strength[tuple(own["pair"])] == own["strength"] for own in shown)
    assert len({frozenset(own["pair"]) for own in shown}) == len(shown) == len(mixture.strength) // 2
    run("show all.json -e fever=yes -o all.dot")
    assert Path("all.dot").read_text() == natbn.plot.network(mixture, evidence={"fever": "yes"}).dot
    run("compress all.json --all -o small.json")
    assert natbn.load("small.json") == natbn.compress(mixture, tolerance=None)
    run("fit all.json visits.csv -o again.json")
    assert natbn.load("again.json") == natbn.fit(mixture, "visits.csv")
    run("convert all.json all.json.gz")
    run("convert all.json one.json --member 2")
    assert (natbn.load("all.json.gz"), natbn.load("one.json")) == (mixture, mixture.members[2])
    assert "--member" in run("convert all.json all.bif", status=1).err
    assert "below 3" in run("convert all.json all.bif --member 3", status=1).err
    assert "variables" in run(f"learn visits.csv --start all.json {QUICK}").out


def test_a_format_of_one_network_is_refused_before_the_work(run):
    assert "only one network" in run("learn absent.csv --ensemble 3 -o all.bif", status=1).err


def test_bootstrap(run):
    expected = natbn.bootstrap("visits.csv", 5, search="hill-climb", local="table", seed=2)
    assert run(f"bootstrap visits.csv -n 5 --seed 2 {QUICK}").out == f"{expected}\n"
    found = json.loads(run(f"bootstrap visits.csv -n 5 --seed 2 {QUICK} --threshold 1 --json -o sure.json").out)
    for own in found["strengths"]:
        assert (own["strength"], own["direction"]) == (
            expected.strength[*own["pair"]],
            expected.direction[*own["pair"]],
        )
    assert natbn.load("sure.json") == expected.consensus(1)


def test_fit(run):
    run("fit visits.csv --arc 'flu->fever' --arc 'cold -> fever' --local nat -o arcs.json")
    assert natbn.load("arcs.json") == natbn.fit([("flu", "fever"), ("cold", "fever")], "visits.csv", local="nat")
    frame = pd.read_csv("visits.csv").assign(count=lambda own: 1 + (own.flu == "yes"))
    frame.to_csv("weighted.csv", sep=";", index=False)
    run("fit visits.json weighted.csv --weights count -o weighted.json")
    assert natbn.load("weighted.json") == natbn.fit(natbn.load("visits.json"), natbn.Dataset(frame, weights="count"))
    frame.drop(columns="cold").to_csv("less.csv", index=False)
    assert "no values of 'cold'" in run("fit visits.json less.csv").err
    for line in "visits.csv", "visits.json visits.csv --arc 'flu->fever'", "visits.json visits.csv --bins a=2", "a b c":
        run(f"fit {line}", status=2)


@pytest.fixture
def gappy():
    rng = np.random.default_rng(0)
    kind = rng.integers(2, size=400)
    whole = pd.DataFrame(
        {
            "id": [f"00{at}" for at in range(400)],
            "Dose": (20 * kind + rng.random(400) * 5).round(1),
            "note": [f"=said {at}, twice" if at else None for at in range(400)],
            "kind": np.array(["low", "high"])[kind],
        }
    )
    gappy = whole.assign(Dose=whole.Dose.mask(whole.index % 5 == 1), kind=whole.kind.mask(whole.index % 5 == 2))
    gappy.to_csv("gappy.csv", index=False)
    return whole, gappy


@pytest.mark.parametrize("model", ["", "one.json"])
def test_impute_fills_the_gaps_and_keeps_the_rest(run, gappy, model):
    whole, gappy = gappy
    natbn.learn(gappy[["kind", "Dose"]].rename(columns=str.lower)).save("one.json")
    result = run(f"impute {model} gappy.csv")
    filled = pd.read_csv(io.StringIO(result.out), dtype={"id": str})
    assert "filled 160 of 800 cells" in result.err
    assert filled[["id", "kind"]].equals(whole[["id", "kind"]])
    assert filled.note[1:].tolist() == ("'" + whole.note[1:]).tolist()
    assert filled.Dose[gappy.Dose.notna()].equals(gappy.Dose.dropna())
    assert (filled.Dose - whole.Dose).abs().max() < 4
    assert json.loads(run(f"impute {model} gappy.csv --json").out)["note"][:2] == ["", whole.note[1]]
    run(f"impute {model} gappy.csv -o filled.parquet")
    assert pd.read_parquet("filled.parquet").Dose.equals(filled.Dose)
    assert "is this command's input" in run(f"impute {model} gappy.csv -o gappy.csv", status=1).err


def test_impute_passes_other_columns_on_as_they_stood(run):
    notes = ["NA", "", "-3.10", "n0 ", *(f"w{at}" for at in range(26))]
    Path("odd.csv").write_text("note,x\n" + "".join(f"{note},{at / 7 or 'inf'}\n" for at, note in enumerate(notes)))
    assert [line.split(",")[0] for line in run("impute odd.csv").out.splitlines()[1:]] == notes
    assert json.loads(run("impute odd.csv --json").out)["x"][:2] == ["inf", 1 / 7]


def test_sample_gives_numbers(run, gappy):
    run("learn gappy.csv -o one.json")
    expected = natbn.load("one.json").sample(5, numbers=True, seed=1).to_pandas().Dose.tolist()
    assert json.loads(run("sample one.json -n 5 --seed 1 --numbers --json").out)["Dose"] == expected
