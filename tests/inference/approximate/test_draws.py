import numpy as np
import pytest

import natbn
from natbn.inference.approximate import methods
from oracles import diagnosis, small_network, some_evidence, weighed


@pytest.mark.parametrize("route", ["exact", "any", "chains"])
@pytest.mark.parametrize("seed", range(6))
def test_frequencies_follow_the_posterior(seed, route, monkeypatch):
    if route == "chains":
        monkeypatch.setattr(methods._Methods, "_trees", lambda *_, **__: [])
        monkeypatch.setattr(methods._Methods, "_conditioning", lambda *_: [])
        monkeypatch.setattr(
            methods.Weighting,
            "draw",
            lambda self, n, key, draw=methods.Weighting.draw: draw(self, n, key)._replace(
                logs=np.full(n * self.rows, -np.inf)
            ),
        )
    net, n = small_network(seed, size=5), 30_001
    evidence = some_evidence(net, np.random.default_rng(seed), 2) | {"v0": net.states("v0")[:2]}
    joint = weighed(net, evidence)
    records = net.sample(n, evidence=evidence, seed=seed, memory_limit=2**30 if route == "exact" else 8)
    counts = np.bincount(np.ravel_multi_index(records.codes.T, joint.shape), minlength=joint.size)
    expected = n * joint.ravel() / joint.sum()
    assert (np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3 * (expected > 0)).all()
    assert records.weights is None
    assert (records.estimated is None) == (route == "exact")


def test_seeing_and_doing_differ():
    families = {"ill": natbn.Table([], [0.8, 0.2]), "pain": natbn.Table(["ill"], [[0.9, 0.1], [0.2, 0.8]])}
    net = natbn.Network({"ill": [0, 1], "pain": [0, 1]}, families)
    seen, done = (net.sample(20_000, seed=0, **{how: {"pain": 1}}).codes.mean(axis=0) for how in ("evidence", "do"))
    assert net.sample(5, do={"pain": 1}, memory_limit=1, tolerance=0).estimated is None
    assert [*seen, *done] == pytest.approx([2 / 3, 1, 0.2, 1], abs=0.015)


@pytest.mark.parametrize("limit", [2**30, 2**12])
def test_draws_depend_on_the_seed_alone(limit):
    net, evidence = diagnosis(0, 60, 8, share=0.3), {f"f{at}": 1 for at in range(6)}
    one, many, other = (
        net.sample(9000, evidence=evidence, seed=seed, threads=threads, memory_limit=limit).codes
        for seed, threads in ((1, 1), (1, 3), (2, 1))
    )
    assert np.array_equal(one, many)
    assert not np.array_equal(one, other)
    assert len(net.sample(0, evidence=evidence, memory_limit=limit)) == 0


def test_refusals():
    net = natbn.Network({"a": [0, 1], "b": [0, 1]}, {"a": natbn.Table([], [1, 0]), "b": natbn.Table(["a"], np.eye(2))})
    with pytest.raises(natbn.ImpossibleEvidence):
        net.sample(5, evidence={"b": 1})
    with pytest.raises(natbn.TooLarge, match="drawing exactly"):
        net.sample(5, evidence={"b": 0}, memory_limit=8, tolerance=0)
