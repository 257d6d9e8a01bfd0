"""Each number and direction of an explanation is what a query gives with the parents set so."""

import re

import numpy as np
import pytest

import natbn
from natbn.drawing.facts import facts
from natbn.words import percent


def random_family(seed):
    """A NAT of any tree, inactive states and order, with or without a leak; or now and then its table."""
    rng = np.random.default_rng(seed)
    causes = list("abcde")[: rng.integers(1, 6)]
    states = {name: [f"{name}{at}" for at in range(rng.integers(2, 5))] for name in [*causes, "z"]}
    leaves = [*causes, natbn.LEAK][: len(causes) + rng.integers(2)]
    trees = list(leaves)
    while len(trees) > 1:
        pair = [trees.pop(rng.integers(len(trees))) for _ in range(2)]
        trees.append((natbn.dual, natbn.direct)[rng.integers(2)](*pair))
    flat = np.full(len(states["z"]), rng.choice([0.2, 1]))
    rows = {leaf: rng.dirichlet(flat, len(states.get(leaf, "ab")) - 1) for leaf in leaves}
    inactive = {name: str(rng.choice(states[name])) for name in causes}
    nat = natbn.Nat(trees[0], rows, inactive=inactive, order=rng.permutation(states["z"]).tolist())
    roots = {name: natbn.Table([], rng.dirichlet(np.full(len(states[name]), 3))) for name in causes}
    net = natbn.Network(states, roots | {"z": nat})
    return (net, inactive) if seed % 4 else (net.to_tabular(), None)


def asked(net, given):
    return net.query(given, targets=["z"]).probabilities


@pytest.mark.parametrize("seed", range(60))
def test_the_facts_are_those_of_queries(seed):
    net, inactive = random_family(seed)
    found, states = facts(net.model)["variables"]["z"], net.states("z")
    baseline = found["baseline"]["given"]
    assert inactive in (None, baseline)
    assert found["baseline"]["probabilities"] == pytest.approx(asked(net, baseline), abs=1e-12)
    assert not inactive or len(found["effects"]) == sum(len(net.states(name)) - 1 for name in baseline)
    for effect in found["effects"]:
        steps = [(effect, baseline)]
        if other := effect.get("exception"):
            steps.append((other, baseline | dict(list(other["given"].items())[1:])))
            assert other["before"] == pytest.approx(asked(net, steps[1][1]), abs=1e-12)
        for told, start in steps:
            after = asked(net, baseline | told["given"])
            assert told["probabilities"] == pytest.approx(after, abs=1e-12)
            moves = dict(zip(states, after - asked(net, start), strict=True))
            assert moves.get(told["raises"], 0) == pytest.approx(max(moves.values()), abs=1e-11)
            assert moves.get(told["lowers"], 0) == pytest.approx(min(moves.values()), abs=1e-11)


@pytest.mark.parametrize("seed", [seed for seed in range(100, 180) if seed % 4])
def test_the_text_is_that_of_queries(seed):
    net, inactive = random_family(seed)
    text, states = net.explain("z").split("  gates and")[0], net.states("z")
    focus = re.findall("chance of “(..)”", text)
    columns = [states.index(state) for state in focus or states]
    start, rows = asked(net, inactive), re.findall(r"^  (no cause active|(.) = (..)) (.*)", text, re.M)
    assert len(rows) == 1 + sum(len(net.states(name)) - 1 for name in inactive)
    for _, cause, state, rest in rows:
        after = asked(net, inactive | ({cause: state} if cause else {}))
        numbers = re.findall(r"(\S+)%", rest)
        assert [float(own.strip(">")) for own in numbers] == pytest.approx(100 * after[columns], rel=0.05, abs=1e-9)
        assert all(f"{own}%" == percent(p) for own, p in zip(numbers, after[columns], strict=True) if p > 1e-9)
        for verb, named in re.findall("(raises|lowers)(?: “(..)”)?", rest):
            assert ((after - start)[states.index(named or focus[0])] > 0) == (verb == "raises")
        assert ("no change" in rest) == bool(cause and np.abs(after - start).sum() < 2e-12)
