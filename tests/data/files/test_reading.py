import gzip
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

import natbn
from natbn import DataError, Dataset
from natbn.data import columns
from natbn.data.dataset import as_dataset, read_table
from natbn.data.files import reading

ROWS = [("yes", "1.5", "red", "2"), ("no", "2.25", "dark blue", "0"), ("no", "NA", "red", "2"), ("yes", "4", "?", "1")]
HEADER = "ill,dose,colour,visits\n"
BODY = "".join(",".join(row) + "\n" for row in ROWS) * 6
CLEAN = HEADER + BODY


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads text by the standard library, and again by Arrow."""
    if request.param == "large":
        monkeypatch.setattr(reading, "SMALL", 1)

    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / name, **options)

    return read


def assert_same(data, other):
    assert data.variables == other.variables
    np.testing.assert_array_equal(data.codes, other.codes)


def test_a_clean_file(read):
    data = read(CLEAN)
    assert [variable.states for variable in data.variables] == [
        ("no", "yes"),
        ("<2", "[2, 3)", ">=3"),
        ("dark blue", "red"),
        (0, 1, 2),
    ]
    assert data.codes[:4].tolist() == [[1, 0, 1, 2], [0, 1, 0, 0], [0, -1, 1, 2], [1, 2, -1, 1]]
    assert (len(data), data.notes, data.free_bins) == (24, (), ("dose",))


SAVED = {
    "spaces": CLEAN.replace(",", " , "),
    "quotes after spaces": CLEAN.replace(",dark blue", ', "dark blue"'),
    "quotes": CLEAN.replace("red", '"red"'),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("2.25", '"2,25"'),
    "blank lines": "\n\n" + CLEAN.replace("0\n", "0\n\n"),
    "lines of spaces": CLEAN.replace("0\n", "0\n  \n"),
    "empty rows at the end": CLEAN + ",,,\n,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the header": HEADER.replace("\n", ",\n") + BODY,
    "trailing separator in the rows": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in some rows": CLEAN.replace("0\n", "0,\n"),
    "no last newline": CLEAN.rstrip(),
    "title": "Visits, 2024\n\n" + CLEAN,
    "padded title": "Visits,,,\r\n,,,\r\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined files": HEADER + BODY[: len(BODY) // 2] + HEADER + BODY[: len(BODY) // 2],
    "case of yes": CLEAN.replace("yes", "Yes", 1).replace("\nno", "\nNO", 2),
    "whole floats": CLEAN.replace(",2\n", ",2.0\n", 3),
    "no-break space": CLEAN.replace("dark blue", "dark\xa0blue", 1),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form):
    assert_same(read(SAVED[form]), read(CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,a (2),a\nx,y,z\n", "columns 1, 3 are all named 'a'"),
        (CLEAN + "yes,1\n" + BODY, "line 26 has 2 cells"),
        (CLEAN + "yes,1,red,2,3\n", "line 26 has 5 cells"),
        ("ill,dose,colour\n" + BODY, "line 1 has 3 cells"),
        (CLEAN + 'yes,1,red,"2\n' + BODY, "line 26 is never closed"),
        (HEADER, "no rows"),
        ("", "no rows"),
        ("dose\n1,5\n2,5\n3,25\n", "separator="),
        ("0,1\n1,1\n0,0\n1,0\n", "header=True or header=False"),
        ("n\tm\n1,234\ta\n2,500\tb\n", "could be 1.234 or 1234"),
        ("n;m\n1.234;a\n999;b\n", "could be 1234 or 1.234"),
        ((CLEAN * 99 + "no,4,é,1\n").encode("cp1252"), "encoding="),
        (CLEAN.encode("utf-16-le"), "utf-16"),
        (b"PK\x03\x04...", "workbook"),
        (b"PAR1...", "cannot read"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cannot read"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_errors_name_the_place(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_options_settle_what_a_file_leaves_open(read):
    assert len(read("0,1\n1,1\n0,0\n1,0\n", header=False)) == 4
    assert read("0,1\n1,1\n0,0\n1,0\n", header=True).names == ["0", "1"]
    assert read("n\tm\n1,234\ta\n2,500\tb\n", decimal=".").variables[0].states == (1234, 2500)
    assert_same(read("a,b,c,d\n" + CLEAN, skip=1), read(CLEAN))
    assert_same(read(CLEAN.replace(",", ":"), separator=":"), read(CLEAN))
    for encoding in ("cp1252", "utf-16"):
        assert read("a,b\né,x\n".encode(encoding), encoding=encoding).variables[0].states == ("é",)


@pytest.mark.parametrize(
    "text", [BODY, "no,,,\n" + BODY, "0,0,1\n1,0,0\n0,1,1\n", "1.5,3\n2.5,7\n0.5,8\n", "0 0 1\n1 0 0\n0 1 1\n"]
)
def test_a_first_record_is_never_taken_for_names(read, text):
    data = read(text)
    assert (data.names[:2], len(data)) == (["V1", "V2"], text.count("\n"))
    assert "no header" in data.notes[0]


def test_a_headerless_file_takes_names_and_serves_its_own_variables(read, tmp_path):
    assert_same(read(BODY, names=["ill", "dose", "colour", "visits"]), read(CLEAN))
    data = read(BODY)
    (tmp_path / "one.csv").write_text("yes,9,red,2\n")
    assert as_dataset(tmp_path / "one.csv", data.variables).codes.tolist() == [[1, 2, 1, 2]]


def test_headers_that_resemble_records(read):
    assert read("0,1,2\n" + "1,0,1\n0,1,0\n" * 5).names == ["0", "1", "2"]
    assert read("smoker,age\n" + "smoker,3\nnon-smoker,4\n" * 5).names == ["smoker", "age"]
    assert read("2019,2020\n" + "0,1\n1,1\n1,0\n" * 9).names == ["2019", "2020"]


def test_cells_may_hold_separators_and_lines(read):
    data = read("a,b\n" + '"x, y\nz, w\nv",1\n"say ""hi""",2\n' * 3)
    assert data.variables[0].states == ('say "hi"', "x, y\nz, w\nv")


def test_numbers_as_people_write_them(read):
    data = read('price,share,code\n"$1,200.50",10%,007\n$3,20%,012\n-$4.25,10%,120\n')
    assert data.numbers["price"].tolist() == [1200.5, 3, -4.25]
    assert [variable.states for variable in data.variables[1:]] == [("10%", "20%"), ("007", "012", "120")]


def test_a_path_is_only_a_path(read, tmp_path):
    read("a,b\nx,y\n", "t1.csv")
    assert_same(read(CLEAN, "t[1]*.csv"), read(CLEAN))
    for path in (tmp_path / "t?.csv", tmp_path, f"file://{tmp_path}/t1.csv"):
        with pytest.raises(DataError, match="cannot read"):
            read_table(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_pipe(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_text, args=[CLEAN])
    writer.start()
    assert_same(read_table(tmp_path / "pipe"), read(CLEAN))
    writer.join()


def test_a_large_file_merges_as_it_streams_and_only_on_request(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.array(["a rather long label", "another long label", "third", "NA"])[rng.integers(0, 4, (90_000, 3))]
    path = tmp_path / "large.csv"
    path.write_text("a,b,c\n" + "".join(",".join(row) + "\n" for row in labels.tolist()))
    monkeypatch.setattr(columns, "LARGE", 8000)
    whole = as_dataset(path)
    assert_same(whole, Dataset(labels, names=["a", "b", "c"]))
    distinct, counts = np.unique(whole.codes, axis=0, return_counts=True)
    for merged in (as_dataset(path, merge_large=True), Dataset(path, merge=True), Dataset(whole, merge=True)):
        order = np.lexsort(merged.codes.T[::-1])
        assert merged.variables == whole.variables
        assert (merged.codes[order].tolist(), merged.weights[order].tolist()) == (distinct.tolist(), counts.tolist())


@pytest.mark.parametrize(("copies", "unused"), [(1, "pyarrow"), (2000, "pandas")])
def test_reading_imports_no_more_than_it_needs(tmp_path, copies, unused):
    (tmp_path / "t.csv").write_text(HEADER + BODY * copies)
    script = f"import sys, natbn; natbn.Dataset(sys.argv[1]); sys.exit({unused!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "t.csv"], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "shape", "gaps"),
    [
        ("tables/adult-test.csv.gz", (16281, 15), 2203),
        ("tables/agaricus-lepiota.data", (8124, 23), 2480),
        ("tables/faithful.csv", (272, 2), 0),
        ("tables/house-votes-84.data", (435, 17), 392),
        ("tables/mass_survey.csv", (237, 12), 107),
        ("tables/titanic.csv", (891, 15), 869),
        ("density/nltcs.train.data.gz", (16181, 16), 0),
        ("density/dna.test.data.gz", (1186, 180), 0),
    ],
)
def test_public_tables(public_data, name, shape, gaps):
    data = read_table(public_data / name)
    assert (data.codes.shape, (data.codes < 0).sum()) == (shape, gaps)
    assert_same(as_dataset(public_data / name, data.variables), data)


def test_damaged_files_give_a_dataset_or_an_error(read):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(150):
        text = bytearray(CLEAN.encode()[: rng.integers(1, len(CLEAN))])
        for at in rng.integers(0, len(text), 3):
            text[at] = rng.choice(list(b",;\"\n\r '0.e-\xff"))
        try:
            outcomes.add(len(read(bytes(text))) > 0)
        except DataError as error:
            outcomes.add(type(error))
    assert outcomes == {True, DataError}


@pytest.mark.parametrize("merge", [False, True])
def test_totals_and_footnotes_are_no_records(tmp_path, merge):
    path, records = tmp_path / "t.csv", "kind,n\n" + "a,1\nb,2\n" * 10
    path.write_text(records + "Total,30\n,\nSource: a survey,\n")
    data = read_table(path, merge=merge)
    assert [list(variable.states) for variable in data.variables] == [["a", "b"], [1, 2]]
    assert [note.split(": ", 1)[1] for note in data.notes] == ["'Source: a survey'", "'Total'"]
    path.write_text(records + "total,3\n" * 2)
    assert "total" in read_table(path, merge=merge).variables[0].states


def test_a_repeated_name_is_numbered_unless_it_makes_a_variable_ambiguous(tmp_path):
    (path := tmp_path / "t.csv").write_text("pet,town,pet\n" + "cat,x,dog\ndog,y,fish\n" * 20)
    table = natbn.read_table(path)
    assert (table.names, len(table.notes)) == (["pet", "town", "pet (2)"], 1)
    assert natbn.fit([("pet (2)", "town")], table).predict(path, "town")[:2].tolist() == ["x", "y"]
    with pytest.raises(natbn.DataError, match="all named 'pet'"):
        natbn.fit([], {"pet": ["cat", "dog"] * 9}).log_likelihood(path)
