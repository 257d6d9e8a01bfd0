import os
import subprocess
import sys
from pathlib import Path

import pytest

import natbn
from natbn.cli.console import in_flags


@pytest.mark.parametrize(
    ("line", "status", "part"),
    [
        ("lern", 2, "lern"),
        ("learn", 2, "natbn learn --help"),
        ("learn visits.csv --ess much", 2, "--ess"),
        ("learn visits.csv --fast", 2, "--fast"),
        ("learn nowhere.csv", 1, "nowhere.csv"),
        ("learn visits.csv --score best", 1, "--score is 'best'"),
        ("learn visits.csv --max-parents -1", 1, "--max-parents is -1"),
        ("learn visits.csv --score k2 --local nat", 1, "--local nat needs"),
        ("learn visits.csv --required flu-", 1, "PARENT->CHILD"),
        ("learn visits.csv --required 'flu->fevre'", 1, "--required names 'fevre'"),
        ("learn visits.csv --bins flu=many", 1, "--bins COLUMN=N"),
        ("learn visits.csv --bins flu=2 --cuts flu=1", 1, "both"),
        ("learn visits.csv --tiers '\"flu'", 1, "comma-separated"),
        ("show visits.csv", 1, "no model format"),
        ("show visits.json -e flu=yes", 1, "natbn query"),
        ("show visits.json fever cough -o a.dot", 1, "name one"),
        ("show visits.json -o a.jpg", 1, "'.png'"),
        ("query visits.json fever", 1, "NAME=STATE"),
        ("query visits.json fever=hot", 1, "'no', 'yes'"),
        ("query visits.json fever=no fever=yes", 1, "give it once"),
        ("query visits.json fever=no --do fever=yes", 1, "observed as"),
        ("query visits.json fever=no --memory-limit 8 --method exact", 1, "--method auto"),
        ("query visits.json --tolerance -1", 1, "--tolerance is -1"),
        ("query visits.json fever=no,perhaps", 1, "no state 'perhaps'"),
        ("query visits.json --do fever=no,yes", 1, "give it one state"),
        ("query visits.json --joint", 1, "needs --target"),
        ("predict visits.json", 2, "Missing"),
        ("predict visits.json visits.csv -t flew", 1, "'flew'"),
        ("sample visits.json -n -1", 2, "--rows"),
        ("sample visits.json -o a.xlsx", 1, ".parquet"),
        ("convert visits.json", 2, "name one file"),
        ("histogram visits.csv", 1, "name the column"),
        ("histogram visits.csv flu", 1, "a column must hold numbers"),
        ("histogram visits.csv flew", 1, "the column is 'flew'"),
        ("experiment --networks 0", 1, "--networks is 0"),
    ],
)
def test_a_mistake_is_one_line(run, folder, line, status, part):
    result = run(line, status=status)
    assert (result.out, result.err.count("\n"), result.err[:7]) == ("", 1, "error: ")
    assert part in result.err
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize("output", ["model.csv", "nowhere/model.json", "folder.json"])
def test_the_output_is_checked_before_the_search(run, monkeypatch, output):
    Path("folder.json").mkdir()
    monkeypatch.setattr(natbn, "learn", None, raising=False)
    assert output in run(f"learn visits.csv -o {output}", status=1).err


@pytest.mark.parametrize(
    "line",
    [
        "predict visits.json visits.csv -t flu -o ./visits.csv",
        "learn visits.csv -o link.json",
        "histogram visits.csv -o link.json",
        "query visits.json -o visits.json",
        "show visits.json -o visits.json",
        "sample visits.json -o visits.json",
        "compress visits.json -o visits.json",
        "convert visits.json visits.json",
    ],
)
def test_no_input_is_overwritten(run, folder, line):
    Path("link.json").symlink_to("visits.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert "input" in run(line, status=1).err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("give header=True or header=False", "give --header or --no-header"),
        ("with skip= for a title, or give skip=2", "with --skip for a title, or give --skip 2"),
        ("give decimal=',' or encoding='cp1252'", "give --decimal ',' or --encoding cp1252"),
        ('raise memory_limit, or use query(method="sample")', "raise --memory-limit, or use --method sample"),
        ("gates=True (--gates) writes", "--gates writes"),
        ("the cell's 'skip=2'; list it in missing", "the cell's 'skip=2'; list it in --missing"),
        ("cannot read runs/seed=1/time_limit.csv", "cannot read runs/seed=1/time_limit.csv"),
    ],
)
def test_options_are_spelled_as_flags(message, expected):
    assert in_flags(message) == expected


def test_ctrl_c_gives_130_and_keeps_the_old_file(run, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    before = Path("visits.json").read_bytes()
    monkeypatch.setattr(natbn, "learn", interrupted, raising=False)
    assert run("learn visits.csv -o visits.json", status=130).err == ""
    assert Path("visits.json").read_bytes() == before


@pytest.mark.parametrize("line", ["show visits.json", "sample visits.json -n 100000"])
def test_a_closed_pipe_is_quiet(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "natbn", *line.split()], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_query_imports_only_what_it_needs():
    script = "import sys, natbn.cli; natbn.cli.main(['query', 'visits.json', '-o', 'out']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "natbn.cli.query" in loaded
    assert not loaded & {"rich", "matplotlib", "pyarrow", "natbn.cli.learn", "natbn.learning", "natbn.nml"}
