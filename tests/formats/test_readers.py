"""Each reader on small files as other tools and people write them."""

import numpy as np
import pytest
from model_files import HEAD, NET, ROWS, XDSL, bif

import natbn
from oracles import naive_joint, naive_table, small_network

TABLE = np.array([[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.5, 0.5], [0.6, 0.4]]])


@pytest.mark.parametrize(
    "text",
    [
        bif(*ROWS),
        bif(*np.random.default_rng(0).permutation(ROWS)),
        bif("default .5 .5;", *ROWS[:4], ROWS[5]),
        bif(*ROWS[:4], ROWS[5], "default .5 .5;"),
        bif("table .1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4;"),
        bif('("YES" "severe") .1 /* ; } */ .9; // (no, mild) 1 0;', 'property "a; }";', *ROWS[1:]),
        bif(*ROWS).removeprefix(HEAD) + HEAD,
        "\ufeff" + bif(*ROWS).replace("\n", "\r\n"),
        b"// Kj\xe6rulff\r" + bif(*ROWS).replace("\n", "\r").encode(),
    ],
    ids=range(9),
)
def test_bif_is_read_by_label(load_text, text):
    net = load_text(text, "bif")
    assert (net.states("b"), net.parents("c")) == (["severe", "mild", "absent"], ["a", "b"])
    assert np.array_equal(net.family("c").probabilities, TABLE)
    assert net.family("b").probabilities == pytest.approx([1 / 3] * 3, abs=1e-15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (bif(*ROWS, ROWS[1]), r"line 14: the row \(yes, mild\) of 'c' stands twice"),
        (bif(*ROWS[:2], *ROWS[3:]), r"line 13: the row \(yes, absent\) of 'c' is absent"),
        (bif(*ROWS[:5], "(no, absent) .5, .4;"), r"line 7: the row of 'c' for a='no', b='absent' .* sums to 0.9"),
        (bif("(yes, grave) 1 0;"), "line 8: 'b' has no state 'grave'"),
        (bif("(yes, mild) 0,5 0,5;"), "line 8: a row of 'c' has 4 probabilities, where 2"),
        (bif("(yes, mild) 0.5.5;"), "line 8: found '0.5.5' where a number"),
        (bif("default nan 1;"), "non-negative and sum to 1"),
        (bif("default -1 2;"), "non-negative and sum to 1"),
        (bif(*ROWS) + "probability (a) { table 1 0; }", "'a' are given twice"),
        (bif(*ROWS).replace("(a) { table", "(a | c) { default"), "line 7: .* cycle, 'a' -> 'c' -> 'a'"),
        (bif(*ROWS).replace("| a, b", "| a, z"), "line 7: 'z' is none of the declared"),
        (HEAD, "line 6: the file ends with no probabilities for 'c'"),
        (HEAD.replace("[3]", "[4]"), "line 3: 'b' declares 4 states and lists 3"),
        (HEAD.replace("mild", "légère").encode("latin-1"), "line 3: .* save the file as UTF-8"),
        ("", "no variables"),
    ],
    ids=lambda value: value[-20:],
)
def test_bif_faults_have_their_place(load_text, text, message):
    with pytest.raises(natbn.FormatError, match=message):
        load_text(text, "bif")


@pytest.mark.parametrize("states", [["very high", "very", "low"], ["[1_5]", "(5_9]", "<1"], ["é", "a/b", ">=7.5"]])
def test_bif_labels_left_unquoted(load_text, states):
    text = bif(*ROWS[::-1])
    for old, new in zip(["severe", "mild", "absent"], states, strict=True):
        text = text.replace(old, new)
    net = load_text(text, "bif")
    assert net.states("b") == states
    assert np.array_equal(net.family("c").probabilities, TABLE)


def test_bif_with_many_states_in_any_order(load_text):
    rows = "".join(f"({at}) {at / 100} {1 - at / 100};" for at in np.random.default_rng(0).permutation(100))
    text = f"""variable a {{ type discrete [100] {{ {" ".join(map(str, range(100)))} }}; }}
        variable b {{ type discrete [2] {{ x y }}; }}
        probability (a) {{ table {"0.01 " * 100}; }} probability (b | a) {{ {rows} }}"""
    assert load_text(text, "bif").family("b").probabilities[:, 0].tolist() == [at / 100 for at in range(100)]


def test_bif_function_max_keeps_its_rows_and_derives_the_rest(load_text):
    rows = ["(yes, severe) .9 .1;", "(no, severe) .45 .55;", "(yes, mild) .18 .82;", "(yes, absent) .72 .28;"]
    table = load_text(bif("property function max;", *rows), "bif").family("c").probabilities
    assert table[..., 0] == pytest.approx(0.9 * np.outer([1, 0.5], [1, 0.2, 0.8]))
    with pytest.raises(natbn.FormatError, match="a row of 'c' is absent"):
        load_text(bif("property function max;", *rows[:3]), "bif")


def xmlbif(version, state, block, numbers):
    def variable(name, states):
        return f"<VARIABLE><NAME> {name} </NAME>{''.join(f'<{state}>{s}</{state}>' for s in states)}</VARIABLE>\n"

    return (
        f"<BIF{version}><NETWORK>\n{variable('a', 'yn')}{variable('b', 'smx')}{variable('c', 'pq')}"
        f"<{block}><FOR>a</FOR><TABLE>1 0</TABLE></{block}><{block}><FOR>b</FOR><TABLE>1 0 0</TABLE></{block}>\n"
        f"<{block}><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE><!-- 7 -->{' '.join(map(str, numbers.flat))}"
        f"</TABLE></{block}></NETWORK></BIF>"
    )


def test_xmlbif_versions_order_their_tables_differently(load_text):
    old = '<?XML VERSION="1.0"?>' + xmlbif("", "VALUE", "PROBABILITY", np.moveaxis(TABLE, -1, 0))
    new = '\n <?xml version="1.0"?>' + xmlbif(' VERSION="0.3"', "OUTCOME", "DEFINITION", TABLE)
    assert load_text(old, "xml") == load_text(new, "bifxml")
    assert np.array_equal(load_text(new, "xml").family("c").probabilities, TABLE)
    with pytest.raises(natbn.FormatError, match="line 3: 'a' is a decision node"):
        load_text(new.replace("<VARIABLE>", '<VARIABLE TYPE="decision">'), "xml")


def test_xdsl_noisy_max_follows_its_strengths(load_text):
    net = load_text(XDSL, "xdsl")
    assert net.family("b").probabilities.tolist() == [[0, 1], [1, 0], [0, 1]]
    assert net.family("e").tree == natbn.dual("a", "b", natbn.LEAK)
    table = naive_table(net, "e")
    assert table[1, 1] == pytest.approx([0, 0.1, 0.9])
    assert table[2, 1] == pytest.approx([0.6, 0.31, 0.09])
    assert table[0, 0] == pytest.approx([0.6, 0.13, 0.27])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("deterministic", "decision", "line 3: 'b' is a decision node"),
        ("deterministic", "utility", "line 3: 'b' is a utility node"),
        ('id="a"', 'id="a" dynamic="plate"', "line 2: 'a' is a temporal node"),
        ("2 0 1 0 1", "2 0 0 0 1", "line 5: the strengths of 'a' for 'e'"),
        (".6  0 0 1", ".6  0 1 0", "line 5: the last row of 'a' for 'e'"),
        ("q p q", "q p", "line 3: 'b' has 2 resulting states, where 3"),
    ],
)
def test_xdsl_faults(load_text, old, new, message):
    with pytest.raises(natbn.FormatError, match=message):
        load_text(XDSL.replace(old, new), "xdsl")


@pytest.mark.parametrize(("before", "after"), [("net { node_size = (1 2); }", ""), ("class k { inputs = ();", "}")])
def test_hugin(load_text, before, after):
    text = before + NET + after
    net = load_text(text, "net")
    assert np.array_equal(net.family("c").probabilities, TABLE)
    assert net.cuts("b") == [1, 5]
    for kind in ["continuous node", "decision", "utility"]:
        with pytest.raises(natbn.FormatError, match=f"line 3: 'c' is a {kind.split()[0]} node"):
            load_text(text.replace("node c", f"{kind} c"), "net")


def test_uai_varies_the_last_variable_fastest(load_text):
    text = f"MARKOV 3\n2 2 3\n3\n3 1 2 0\n1 2\n1 1\n12 {' '.join(map(str, TABLE.flat))}\n3 1 0 0\n2 .5 .5"
    net = load_text(text, "uai")
    assert (net.parents("x0"), net.states("x2")) == (["x1", "x2"], [0, 1, 2])
    assert np.array_equal(net.family("x0").probabilities, TABLE)
    with pytest.raises(natbn.FormatError, match=r"line 9: .* a MARKOV file is read only if"):
        load_text(text.replace(".5 .5", "2 3"), "uai")


@pytest.mark.parametrize("seed", range(8))
def test_a_markov_file_may_have_its_children_anywhere(load_text, seed):
    rng, source = np.random.default_rng(seed), small_network(seed, size=7)
    scopes, tables = [], []
    for child in rng.permutation(7):
        members = np.array([*source.model.parents[child], child])
        axes = rng.permutation(len(members))
        table = source.table(f"v{child}").transpose(axes)
        scopes += [len(members), *members[axes]]
        tables += [table.size, *table.flat]
    text = " ".join(map(str, ["MARKOV", 7, *map(len, source.model.variables), 7, *scopes, *tables]))
    np.testing.assert_allclose(naive_joint(load_text(text, "uai")), naive_joint(source), atol=1e-15)


def test_a_markov_table_that_sums_to_one_both_ways_has_the_child_that_makes_a_network(load_text):
    assert load_text("MARKOV 2 2 2 2 2 0 1 1 1 4 .9 .1 .1 .9 2 .3 .7", "uai").arcs == [("x1", "x0")]
    with pytest.raises(natbn.FormatError, match="cycle"):
        load_text("MARKOV 3 2 2 2 3 2 0 1 2 1 2 2 2 0" + " 4 .9 .1 .1 .9" * 3, "uai")
