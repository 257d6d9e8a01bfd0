import numpy as np
import pytest
from drawn import CONTROL, ODD, VISITS, is_harmless, odd_network

import natbn
from natbn.drawing.causes import Causes
from natbn.words import aligned, bar, percent


def line(text, part):
    return next(line for line in text.splitlines() if part in line)


def test_it_says_who_reinforces_and_undermines_and_how_strongly():
    text = VISITS.explain("fever")
    order = [text.index(part) for part in ("undermine", "reinforce", "flu = yes", "cold = yes", "paracetamol", "leak")]
    assert order == sorted(order)
    for part, chance in [("flu =", "85%"), ("reinforce", "92%"), ("undermine", "14%"), ("leak", " 2.0%")]:
        assert chance in line(text, part)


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
    assert line(net.explain(), "a = x").endswith("80%  mid 10%, lo 70%")


def test_a_constant_cause_drops_out():
    nat = natbn.Nat(natbn.direct("a", "k"), {"a": [[0.3, 0.7]], "k": np.empty((0, 2))})
    roots = {"a": natbn.Table([], [0.5, 0.5]), "k": natbn.Table([], [1])}
    text = natbn.Network({"a": [0, 1], "k": ["only"], "e": [0, 1]}, roots | {"e": nat}).explain()
    assert "70%" in line(text, "undermine")
    assert "k is inactive at only" in text


def test_many_states_stay_brief_until_asked_for():
    rng, flat = np.random.default_rng(0), np.ones(12)
    families = {name: natbn.Table([], rng.dirichlet(flat)) for name in "ab"}
    families["e"] = natbn.Nat(natbn.dual("a", "b"), {name: rng.dirichlet(flat, 11) for name in "ab"})
    families["t"] = natbn.Table(["a", "b"], rng.dirichlet(flat, (12, 12)))
    net = natbn.Network({name: range(12) for name in families}, families)
    lines = net.explain().splitlines()
    assert len(lines) < 40
    assert max(map(len, lines)) <= 100
    assert net.explain("e").count(" = ") == 22
    assert len(net.explain("t").splitlines()) == 145


def test_a_large_table_is_judged_on_the_rows_that_occur():
    table = np.full((10, 2, 2), 0.5)
    table[:2] = [[[1, 0]], [[0, 1]]]
    table[2:, 0] = [1, 0]
    roots = {"copied": natbn.Table([], [0.5, 0.5] + [0] * 8), "idle": natbn.Table([], [0.5, 0.5])}
    states = {"copied": range(10), "idle": [0, 1], "e": [0, 1]}
    text = natbn.Network(states, roots | {"e": natbn.Table(["copied", "idle"], table)}).explain()
    family = text[text.index("e: a table") :].splitlines()
    assert family[1].split() == ["copied", bar(0.5), "50%"]
    assert family[2].split() == ["idle", bar(0), "0%"]


def test_a_wide_nat_is_not_expanded():
    assert odd_network([f"c{at}" for at in range(70)]).explain("effect").count(" = ") == 70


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
