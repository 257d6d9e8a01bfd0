import csv
import inspect
import json
from pathlib import Path

import numpy as np
import pytest
from drawn import CONTROL, ODD, VISITS, is_harmless, odd_network

import natbn
from natbn.cli import COMMANDS, learn


def test_learn_saves_what_the_library_learns(run):
    result = run("learn visits.csv -o model.json")
    net = natbn.learn("visits.csv")
    assert natbn.load("model.json") == net
    assert (result.out[:11], result.err) == ("9 variables", "")
    assert run("learn visits.csv").out == run("show model.json").out == net.explain() + "\n"


def test_learn_has_every_option_of_the_library():
    assert set(inspect.signature(natbn.learn).parameters) - set(inspect.signature(learn.run).parameters) == {"progress"}


def test_learn_keeps_constraints_and_settings(run):
    line = "learn visits.csv --json --score bdeu --ess 3 --search hill-climb --max-parents 1 --seed 4 --time-limit 60"
    rules = "--required 'smoker -> winter' --forbidden 'flu->fever' --tiers off_work --tiers 'cough, fever,flu'"
    found = json.loads(run(f"{line} {rules}").out)
    assert ["smoker", "winter"] in found["arcs"]
    assert not {("flu", "fever"), ("cough", "off_work"), ("fever", "off_work")} & set(map(tuple, found["arcs"]))
    assert len({child for _, child in found["arcs"]}) == len(found["arcs"])
    assert {"score": "bdeu", "ess": 3, "seed": 4, "search": "hill-climb"}.items() <= found["learning"].items()
    assert "12 arcs" in run("learn visits.csv --start visits.json -o visits.json").out


def test_learn_keeps_queries_within_a_limit(run):
    run("learn visits.csv --max-query-cells 40 -o small.json")
    assert 30 < natbn.load("small.json").plan().cells <= 40
    assert "--max-query-cells" in run("learn visits.csv --max-query-cells 3", status=1).err


def test_learn_and_predict_read_as_told(run):
    rows = "".join(f"{'é' if at % 2 else 'a,b'}\t{at},5\t{at % 2 + 1}\n" for at in range(40))
    Path("odd.txt").write_text("A title\n" + rows, "cp1252")
    reading = r"--skip 1 --no-header --names k,x,n --separator '\t' --decimal , --encoding cp1252"
    run(f"learn odd.txt -o odd.json {reading} --weights n --cuts x=10,20.5", "--states", 'k=é,"a,b",z')
    net = natbn.load("odd.json")
    assert (net.states("k"), net.cuts("x"), net.learning["records"]) == (["é", "a,b", "z"], [10, 20.5], 60)
    assert json.loads(run(f"predict odd.json odd.txt -t k --json {reading}").out)["k"] == ["é"] * 40
    run(f"learn odd.txt -o odd.json {reading} --bins x=3")
    assert len(natbn.load("odd.json").states("x")) == 3


def test_numbers_are_evidence_and_notes_go_to_stderr(run):
    Path("xy.csv").write_text("id,x,y\n" + "".join(f"{at},{at * 0.7:.1f},{at > 100}\n" for at in range(200)))
    assert run("learn xy.csv -o xy.json").err.startswith("note: id: left out")
    assert max(json.loads(run("query xy.json x=999 --json").out)["posteriors"]["y"].values()) > 0.9


def test_show(run):
    assert run("show visits.json fever cough").out == VISITS.explain(["fever", "cough"]) + "\n"
    tree = json.loads(run("show visits.json fever --json").out)["variables"]["fever"]["tree"]
    assert tree["strength"] == pytest.approx(VISITS.table("fever")[1, 1, 1, 1])
    assert (tree["inputs"][0]["gate"], tree["inputs"][1]["leak"]) == ("direct", [0.98, 0.02])
    for line, expected in {
        "-o a.txt": VISITS.explain() + "\n",
        "-o a.dot": natbn.plot.network(VISITS).dot,
        "fever -o b.dot": natbn.plot.nat(VISITS, "fever").dot,
        "--bars -o c.dot": natbn.plot.network(VISITS, evidence={}).dot,
        "-e flu=no --do cold=no -o d.dot": natbn.plot.network(VISITS, evidence={"flu": "no"}, do={"cold": "no"}).dot,
    }.items():
        assert run(f"show visits.json {line}").out == ""
        assert Path(line.split()[-1]).read_text("utf-8") == expected


def test_query(run):
    posterior = VISITS.query({"fever": "yes"}, do={"cold": "no"})
    line = "query visits.json fever=YES --do cold=no"
    found = json.loads(run(f"{line} --json").out)
    assert found["posteriors"] == {name: posterior[name] for name in posterior if name not in ("fever", "cold")}
    assert (found["evidence"], found["log_evidence"]) == ({"fever": "yes"}, posterior.log_evidence)
    lines = run(f"{line} -t flu").out.splitlines()
    assert len(lines) == 3
    assert lines[2].endswith(f"{posterior['flu']['yes']:.1%}")
    run(f"{line} --method sample -o answer.json")
    found = json.loads(Path("answer.json").read_text())
    assert (
        0 < abs(found["posteriors"]["flu"]["yes"] - posterior["flu"]["yes"]) < 5 * found["standard_errors"]["flu"]["no"]
    )


def test_several_states_and_a_joint_posterior(run):
    states = {"pain": ["none", "mild", "a,b"], "dose": [1.5, 1, 5]}
    net = natbn.Network(states, {"pain": natbn.Table([], [0.5, 0.3, 0.2]), "dose": natbn.Table(["pain"], np.eye(3))})
    net.save("pain.json")
    found = json.loads(run("query pain.json pain=none,mild --json").out)
    assert found["evidence"] == {"pain": ["none", "mild"]}
    assert list(found["posteriors"]["pain"].values()) == pytest.approx([0.625, 0.375, 0])
    assert run("query pain.json pain=a,b").out.startswith("Given pain = a,b (")
    assert run("query pain.json", 'pain=mild,"a,b"').out.startswith("Given pain = mild or a,b (")
    assert "could be one number or two" in run("query pain.json dose=1,5", status=1).err
    assert run("query pain.json", "dose=1, 5").out.startswith("Given dose = 1 or 5 (")
    found = json.loads(run("query pain.json --joint -t dose -t pain --do dose=5 --json").out)
    assert (found["joint"], found["exact"]) == ([[0, 0, 0], [0, 0, 0], [0.5, 0.3, 0.2]], True)
    assert run("query pain.json --joint -t pain -t dose").out.splitlines()[4].split()[:2] == ["mild,", "1"]


def test_predicting_without_a_target(run):
    table = natbn.read_table("visits.csv").to_pandas()[:50]
    table.drop(columns="flu").to_csv("new.csv", index=False)
    table.drop(columns=["flu", "cold"]).to_csv("two.csv", index=False)
    assert run("predict visits.json new.csv").out == run("predict visits.json new.csv -t flu").out
    assert f"predicting {VISITS.variables[-1]!r}, the last" in run("predict visits.json visits.csv").err
    assert "say which" in run("predict visits.json two.csv", status=1).err


def test_sampling_from_a_posterior(run):
    drawn = json.loads(run("sample visits.json -n 4000 -e fever=yes --do cold=no --seed 0 --json").out)
    expected = VISITS.query({"fever": "yes"}, do={"cold": "no"})["flu"]["yes"]
    assert (set(drawn["fever"]), set(drawn["cold"])) == ({"yes"}, {"no"})
    assert drawn["flu"].count("yes") / 4000 == pytest.approx(expected, abs=0.03)


def test_every_command_says_what_it_estimated(run):
    Path("sparse.csv").write_text("fever,cough\nyes,none\n")
    assert "Estimated" in run("query visits.json fever=yes -t flu --memory-limit 8").out
    assert "Estimated" in run("query visits.json fever=yes --joint -t flu -t cold --memory-limit 32").out
    assert (
        "1 of 1 rows are estimates"
        in run("predict visits.json sparse.csv -t flu --absent missing --memory-limit 8").err
    )
    assert "come from an estimate" in run("sample visits.json -e fever=yes --memory-limit 8").err
    run("show visits.json --bars --method sample -o bars.dot")
    assert "estimated, with standard errors up to 0.2" in Path("bars.dot").read_text()


def test_names_and_states_may_hold_equals_signs(run):
    states = {"a": ["x", ">=1", "b=c"], "a=b": ["y", "d=e", "c"]}
    natbn.Network(states, dict.fromkeys(states, natbn.Table([], [0.5, 0.25, 0.25]))).save("odd.json")
    assert json.loads(run("query odd.json --json a=>=1 a=b=d=e").out)["evidence"] == {"a": ">=1", "a=b": "d=e"}
    assert "could be about" in run("query odd.json a=b=c", status=1).err


def test_names_stay_text(run, monkeypatch):
    odd_network([*ODD, CONTROL]).save("odd.json")
    assert all(label in run("query odd.json").out for label in ODD)
    assert "'=1+1" in run("sample odd.json -n 0").out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    for arguments in ["show"], ["show", "--json"], ["query", f"{CONTROL}={CONTROL}"], ["sample", "--seed=0"]:
        assert is_harmless(run(arguments[0] + " odd.json", *arguments[1:]).out)
    assert is_harmless(run("show", f"{CONTROL}.json", status=1).err)


def test_predict(run):
    header, *rows = csv.reader(run("predict visits.json visits.csv --target flu").out.splitlines())
    assert header == ["flu", "P(flu=no)", "P(flu=yes)"]
    assert [row[0] for row in rows] == VISITS.predict("visits.csv", "flu").tolist()
    assert np.array_equal(np.array(rows)[:, 1:].astype(float), VISITS.predict_proba("visits.csv", "flu"))
    run("predict visits.json visits.csv --target flu -o out.parquet")
    assert natbn.read_table("out.parquet").to_numpy()[:, 0].tolist() == [row[0] for row in rows]


def test_predict_from_part_of_a_table(run):
    Path("new.csv").write_text("fever,cough\nyes,terrible\n")
    assert "--unknown missing" in run("predict visits.json new.csv -t flu --absent missing", status=1).err
    assert "no column 'winter'" in run("predict visits.json new.csv -t flu", status=1).err
    found = json.loads(run("predict visits.json new.csv -t flu --absent missing --unknown missing --json").out)
    assert found["P(flu=yes)"] == pytest.approx([VISITS.query({"fever": "yes"})["flu"]["yes"]])


def test_a_state_that_looks_like_a_gap_survives_reading_options(run):
    Path("regions.csv").write_text("region,currency\n" + "NA,dollar\nEU,euro\nEU,euro\n" * 20)
    run("learn regions.csv --missing '' -o regions.json")
    for flags in ("", "--separator ,"):
        found = json.loads(run(f"predict regions.json regions.csv -t currency --json {flags}").out)
        assert found["currency"][:2] == ["dollar", "euro"]


def test_sample(run):
    run("sample visits.json -n 5000 --seed 1 -o again.csv")
    expected = Path("visits.csv").read_text()
    assert Path("again.csv").read_text() == run("sample visits.json -n 5000 --seed 1").out == expected
    assert json.loads(run("sample visits.json -n 9 --seed 1 --json").out)["flu"] == list(
        VISITS.sample(9, seed=1).to_numpy()[:, 1]
    )


def test_convert(run):
    run("convert visits.json visits.bif")
    assert np.allclose(natbn.load("visits.bif").table("fever"), VISITS.table("fever"))
    run("convert visits.json -o gates.net --gates")
    gated = natbn.load("gates.net")
    assert len(gated.variables) > len(VISITS.variables)
    assert gated.query()["off_work"] == pytest.approx(VISITS.query()["off_work"])


def test_warnings_are_plain_lines(run):
    odd_network().save("odd.json")
    lines = run("convert odd.json odd.bif").err.splitlines()
    assert lines
    assert all(line.startswith("warning: ") for line in lines)


def test_compress(run):
    VISITS.to_tabular().save("tables.json")
    assert "3 of 3 tables" in run("compress tables.json -o small.json").out
    assert natbn.load("small.json") == natbn.compress(VISITS.to_tabular())
    for flags, expected in [("", False), ("--all", True)]:
        found = json.loads(run(f"compress tables.json --local noisy-max --json {flags}").out)["families"]
        assert (found["fever"]["nat"], found["cough"]["nat"]) == (expected, True)
        assert found["fever"]["worst"] > 0.01


def test_histogram(run):
    values = [value for value in range(20) for _ in range(50 if value < 10 else 5)]
    Path("v.csv").write_text("k,v\n" + "".join(f"a,{value}\n" for value in values))
    assert run("histogram v.csv v").out == f"{natbn.nml.histogram(values)}\n"
    run("histogram v.csv v -o h.json")
    assert natbn.nml.load_histogram("h.json").edges.tolist() == [-0.5, 9.5, 19.5]
    run("histogram v.csv v -o h.png")
    assert Path("h.png").read_bytes().startswith(b"\x89PNG")
    Path("one.csv").write_text("k,v\na,1.5\nb,2.5\na,?\n")
    assert json.loads(run("histogram one.csv --json --precision 0.5").out)["counts"] == [2]


def test_experiment(run):
    line = "experiment --networks 2 --variables 10 --max-parents 3 --records 500 --queries 2"
    found = json.loads(run(f"{line} --json").out)
    assert len(found["trials"]) == 2
    assert f"{found['means']['kl']:.4f} nats" in run(line).out


def test_help(run):
    assert all(name in run("").out and "--help" in run(f"{name} -h").out for name in COMMANDS)
    assert run("--version").out.startswith("natbn 0.")


@pytest.mark.parametrize("name", ["agaricus-lepiota.data", "faithful.csv", "mass_survey.csv", "titanic.csv"])
def test_public_tables(run, public_data, name):
    table = str(public_data / "tables" / name)
    run("learn -o model.json --search hill-climb --time-limit 1", table)
    net = natbn.load("model.json")
    assert all(variable in run("show model.json").out for variable in net.variables[:2])
    assert (
        len(run("predict model.json", table, "-t", net.variables[0]).out.splitlines()) == len(natbn.Dataset(table)) + 1
    )
