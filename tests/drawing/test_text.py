import numpy as np
import pytest
from drawn import CONTROL, ODD, VISITS, is_harmless, odd_network

import natbn
from natbn.drawing.causes import Causes
from natbn.words import aligned, bar, percent, shortener


def line(text, part):
    return next(line for line in text.splitlines() if part in line)


def test_what_a_cause_does_comes_before_the_gates():
    text = VISITS.explain("fever")
    parts = ("no cause active", "flu = yes", "cold = yes", "paracetamol", "single-causals", "undermine", "leak")
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert line(text, "no cause").endswith("2.0%")
    assert line(text, "flu =").endswith("85%  raises")
    assert line(text, "but with").strip() == "but with flu = yes, lowers it from 85% to 14%"


def test_a_cause_that_protects_has_the_shortest_bar():
    risks = {"smoking": 0.3, "age": 0.4, "diabetes": 0.2, "pressure": 0.25, "statin": 0.54, natbn.LEAK: 0.3}
    tree = natbn.direct(natbn.dual("smoking", "age", "diabetes", "pressure", natbn.LEAK), "statin")
    nat = natbn.Nat(tree, {leaf: [[1 - risk, risk]] for leaf, risk in risks.items()})
    families = {name: natbn.Table([], [0.7, 0.3]) for name in nat.parents} | {"infarct": nat}
    net = natbn.Network(dict.fromkeys(families, ("no", "yes")), families)
    for text in net.explain("infarct"), net.to_tabular().explain("infarct"):
        assert line(text, "statin = yes").split()[3:] == [bar(0.162), "16%", "lowers"]
        assert line(text, "smoking = yes").split()[3:] == [bar(0.51), "51%", "raises"]
    assert bar(0.54) not in net.explain()
    assert "lowers it from 30% to 16%" in natbn.plot.nat(net, "infarct").dot


@pytest.mark.parametrize("seed", range(5))
def test_a_trees_strength_is_the_tables_with_every_cause_at_its_strongest(seed):
    net = natbn.random_network(15, max_parents=5, seed=seed)
    for child in net.model.gates:
        causes, name = Causes(net.model, child), net.variables[child]
        row = tuple(max(causes.pushes[cause], key=lambda push: push.strength).state for cause in net.parents(name))
        assert causes.strength(causes.tree) == pytest.approx(1 - net.table(name)[row][0])


def test_inactive_states_and_the_order_are_followed():
    nat = natbn.Nat("a", {"a": [[0.7, 0.1, 0.2]]}, inactive={"a": "y"}, order=["hi", "mid", "lo"])
    net = natbn.Network({"a": ["x", "y"], "e": ["lo", "mid", "hi"]}, {"a": natbn.Table([], [0.5, 0.5]), "e": nat})
    assert "hi < mid < lo" in net.explain()
    assert line(net.explain(), "a = x").split()[3:] == ["70%", "10%", "20%", "raises", "“lo”,", "lowers", "“hi”"]


def test_a_constant_cause_drops_out():
    nat = natbn.Nat(natbn.direct("a", "k"), {"a": [[0.3, 0.7]], "k": np.empty((0, 2))})
    roots = {"a": natbn.Table([], [0.5, 0.5]), "k": natbn.Table([], [1])}
    text = natbn.Network({"a": [0, 1], "k": ["only"], "e": [0, 1]}, roots | {"e": nat}).explain()
    assert line(text, "a = 1").endswith("70%  raises")
    assert "k is never active" in text


def test_many_states_stay_brief_until_asked_for():
    rng, flat = np.random.default_rng(0), np.ones(12)
    families = {name: natbn.Table([], rng.dirichlet(flat)) for name in "ab"}
    families["e"] = natbn.Nat(natbn.dual("a", "b"), {name: rng.dirichlet(flat, 11) for name in "ab"})
    families["t"] = natbn.Table(["a", "b"], rng.dirichlet(flat, (12, 12)))
    net = natbn.Network({name: range(12) for name in families}, families)
    lines = net.explain().splitlines()
    assert len(lines) < 60
    assert max(map(len, lines)) <= 110
    assert net.explain("e").count("raises") == 22
    assert net.explain("t").count("→") == 144


def test_a_large_table_is_judged_on_the_rows_that_occur():
    table = np.full((10, 2, 2), 0.5)
    table[:2] = [[[1, 0]], [[0, 1]]]
    table[2:, 0] = [1, 0]
    roots = {"copied": natbn.Table([], [0.5, 0.5] + [0] * 8), "idle": natbn.Table([], [0.5, 0.5])}
    states = {"copied": range(10), "idle": [0, 1], "e": [0, 1]}
    text = natbn.Network(states, roots | {"e": natbn.Table(["copied", "idle"], table)}).explain()
    assert line(text, "copied = 1").endswith("100%  raises")
    assert line(text, "  idle = 1").endswith("0%  no change")


def test_a_table_is_told_from_its_commonest_row_and_in_rows_that_occur():
    families = {
        "who": natbn.Table([], [0.3, 0.7]),
        "sex": natbn.Table(["who"], [[1, 0], [0, 1]]),
        "e": natbn.Table(["who", "sex"], [[[0.8, 0.2], [0.5, 0.5]], [[0.5, 0.5], [0.1, 0.9]]]),
    }
    states = {"who": ["woman", "man"], "sex": ["female", "male"], "e": ["present", "absent"]}
    text = natbn.Network(states, families).explain("e").split("all rows")[0]
    assert "the usual case: who = man and sex = male" in text
    assert line(text, "who = woman and sex = female").endswith("80%  raises")
    assert "50%" not in text


@pytest.mark.parametrize(("chance", "alone"), [(0.4, 0), (0.01, 0), (0.01, 0.02)])
def test_a_parent_that_acts_only_with_another_is_not_called_idle(chance, alone):
    roots = dict.fromkeys("ab", natbn.Table([], [1 - chance, chance]))
    both = natbn.Table(["a", "b"], [[[1, 0], [1, 0]], [[1 - alone, alone], [0.1, 0.9]]])
    text = natbn.Network(dict.fromkeys("abe", (0, 1)), roots | {"e": both}).explain()
    assert "but with b = 1, raises it from 0% to 90%" in text


def test_long_names_stay_distinct():
    start, end = "Which of these do you serve at dinner? " * 2, " Please select all that apply." * 2
    names = [f"{start}{dish}{end}" for dish in ("Corn", "Cornbread", "Carrots", "Corn" + end)]
    short = shortener([*names, "Age"], 40)
    assert (len(set(map(short, names))), short("Age")) == (4, "Age")
    assert max(len(short(name)) for name in names) <= 44
    asked = [f"{start}{dish} with the{end} at {place}" for dish in ("ham", "pie") for place in ("home", "work")]
    assert all(all(word in shortener(asked, 40)(name) for word in (name[78:81], name[-4:])) for name in asked)
    net = odd_network(names)
    for text in net.explain(), natbn.plot.network(net).dot, str(net.information_gain("effect")):
        assert "Cornbread" in text
        assert "Carrots" in text


def test_a_wide_nat_is_not_expanded():
    assert odd_network([f"c{at}" for at in range(70)]).explain("effect").count("raises") == 70


def test_names_stay_text():
    text = odd_network([*ODD, CONTROL]).explain()
    assert all(f"{label} = {label}" in text for label in ODD)
    assert is_harmless(text)


def test_an_unknown_variable_is_named():
    with pytest.raises(natbn.NatbnError, match="'fevre'"):
        VISITS.explain(["fevre"])


def test_only_certainty_reads_as_certain():
    chances = [0, 1e-9, 0.00032, 0.0449, 0.0999, 0.5, 0.9968, 1 - 1e-9, 1]
    assert " ".join(map(percent, chances)) == "0% 1.0e-07% 0.032% 4.5% 10% 50% 99.68% >99.99999% 100%"


def test_wide_characters_line_up():
    assert aligned([["中", "x"], ["abc", "y"]], indent="") == ["中   x", "abc  y"]
