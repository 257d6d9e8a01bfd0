from pathlib import Path

import pytest

import natbn


def test_the_commands_write_what_the_library_does(run):
    Path("arcs.json").write_text(run("bootstrap visits.csv -n 3 --json").out)
    run("report visits.json -o a.html --target flu --data visits.csv --strengths arcs.json")
    found = natbn.bootstrap("visits.csv", 3)
    natbn.report(natbn.load("visits.json"), "b.html", target="flu", data="visits.csv", strengths=found)
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert run("learn visits.csv --report a.html --target flu").out.startswith("9 variables")
    natbn.report(natbn.learn("visits.csv"), "b.html", target="flu", data="visits.csv")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize(
    ("line", "message", "status"),
    [
        ("report visits.json", "--output", 2),
        ("report visits.json -o visits.csv", "end it in .html", 1),
        ("report visits.json -o a.html --strengths visits.csv", "holds no strengths", 1),
        ("learn visits.csv --target flu", "--report", 2),
        ("learn visits.csv --report a.html --target flew", "'flew'", 1),
    ],
)
def test_mistakes(run, line, message, status):
    assert message in run(line, status=status).err
    assert not Path("a.html").exists()
