"""Estimates as users get them: within tolerance, honest, repeatable, or refused."""

import _thread
import io
import sys
import threading

import numpy as np
import pytest

import natbn
from natbn import clock
from natbn.inference.approximate import methods, race
from natbn.inference.approximate.task import Task
from natbn.inference.questions import read_question
from oracles import diagnosis, marginals, small_network, some_evidence, weighed

TINY = {"memory_limit": 8}


def within(post, exact, tolerance=0.01):
    assert not post.exact
    assert 3 * post.standard_errors.max() <= tolerance
    assert np.abs(post.probabilities - exact.probabilities).max() <= tolerance
    assert np.mean(np.abs(post.probabilities - exact.probabilities) <= 3 * post.standard_errors + 1e-12) >= 0.95
    assert abs(post.log_evidence - exact.log_evidence) <= 4 * post.log_evidence_error + 1e-9


def without(monkeypatch, *names):
    for name in names:
        monkeypatch.setattr(methods._Methods, name, lambda *_, **__: [])


@pytest.fixture(scope="module")
def dense():
    """Too large for 64 KiB, and small enough for a GiB."""
    net = natbn.random_network(60, max_parents=5, extra_arcs=1.6, seed=1)
    record = dict(zip(net.variables, net.sample(1, seed=0).codes[0].tolist(), strict=True))
    return net, {net.variables[at]: record[net.variables[at]] for at in net.model.order[-14:]}


@pytest.mark.parametrize("options", [TINY, {"method": "sample"}])
@pytest.mark.parametrize("seed", range(10))
def test_small_networks_match_enumeration(seed, options):
    net = small_network(seed, 8)
    evidence = some_evidence(net, np.random.default_rng(seed)) | {"v0": net.states("v0")[:2]}
    post = net.query(evidence, targets=net.variables[::-1], **options)
    expected = marginals(net, weighed(net, evidence), net.variables[::-1])
    assert (np.abs(post.probabilities - expected) <= np.minimum(4.5 * post.standard_errors + 1e-12, 0.01)).all()


@pytest.mark.parametrize("absent", [(), ("_conditioning",), ("_conditioning", "_trees")])
def test_a_dense_network_by_whatever_methods_there_are(dense, absent, monkeypatch):
    without(monkeypatch, *absent)
    net, evidence = dense
    within(net.query(evidence, memory_limit=2**16, tolerance=0.02), net.query(evidence, method="exact"), 0.02)


def test_a_smaller_tolerance_is_met(dense):
    net, _ = dense
    within(net.query(method="sample", tolerance=0.003), net.query(), 0.003)


def test_an_intervention():
    net, question = small_network(3), {"evidence": {"v1": "s1"}, "do": {"v2": "s0"}}
    within(net.query(**question, method="sample"), net.query(**question))


def test_one_seed_gives_one_answer_on_any_threads(dense, monkeypatch):
    net, evidence = dense
    for absent in (), ("_conditioning",), ("_trees",):
        without(monkeypatch, *absent)
        one, many, other = (
            net.query(evidence, memory_limit=2**16, tolerance=0.05, method="sample", threads=threads, seed=seed)
            for threads, seed in ((1, 5), (3, 5), (1, 6))
        )
        assert (one.probabilities.tobytes(), one.log_evidence) == (many.probabilities.tobytes(), many.log_evidence)
        assert not np.array_equal(one.probabilities, other.probabilities)


def test_a_cause_too_rare_to_be_sampled_is_not_missed():
    """All draws from the prior have one weight and agree with each other, and all are wrong."""
    families = {"a": natbn.Table([], [1 - 1e-9, 1e-9]), "b": natbn.Table(["a"], np.eye(2))}
    families["e"] = natbn.Table(["b"], [[1 - 1e-12, 1e-12], [0, 1]])
    post = natbn.Network(dict.fromkeys("abe", (0, 1)), families).query({"e": 1}, method="sample")
    assert post["a"][1] == pytest.approx(1000 / 1001, abs=0.002)


@pytest.mark.parametrize("bias", [0.5, 0.52])
def test_trees_that_are_sure_of_one_mode_are_overruled(bias):
    """Each pair of 26 coins very likely agrees. Messages around the loops leave no room for the lesser side."""
    coins = [f"c{at}" for at in range(26)]
    pairs = {
        f"{a} {b}": natbn.Table([a, b], [[[0.2, 0.8], [0.7, 0.3]], [[0.7, 0.3], [0.2, 0.8]]])
        for a in coins
        for b in coins
        if a < b
    }
    families = dict.fromkeys(coins, natbn.Table([], [1 - bias, bias])) | pairs
    net = natbn.Network(dict.fromkeys(families, (0, 1)), families)
    post = net.query(dict.fromkeys(pairs, 1), targets=coins, memory_limit=2**19, tolerance=0.05)
    assert post["c3"][1] == pytest.approx(1 / (1 + (1 / bias - 1) ** 26), abs=0.05)


def test_many_positive_findings():
    net, evidence = diagnosis(0, 120, 15, share=0.15, rare=0.02), {f"f{at}": 1 for at in range(15)}
    within(net.query(evidence, memory_limit=2**15, tolerance=0.02), net.query(evidence, method="exact"), 0.02)


def test_what_cannot_be_trusted_is_refused_with_the_error_reached(dense, monkeypatch):
    net, evidence = dense
    monkeypatch.setattr(race, "BUDGET", 3e7)
    with pytest.raises(
        natbn.TooLarge,
        match=r"within 1e-05 .* came within 0\.\d+, and a tolerance of about .* is within reach; raise tolerance",
    ):
        net.query(evidence, method="sample", tolerance=1e-5)


def test_evidence_is_impossible_only_when_proven(monkeypatch):
    net = natbn.Network(
        {"a": [0, 1], "b": [0, 1], "c": [0, 1]},
        {"a": natbn.Table([], [0.5, 0.5])} | dict.fromkeys("bc", natbn.Table(["a"], np.eye(2))),
    )
    with pytest.raises(natbn.ImpossibleEvidence):
        net.query({"b": 0, "c": 1}, method="sample")
    without(monkeypatch, "_trees", "_conditioning")
    with pytest.raises(natbn.TooLarge, match="either impossible or very rare"):
        net.query({"b": 0, "c": 1}, method="sample")


def test_an_estimate_says_that_it_is_one():
    net = small_network(0)
    exact, post = net.query({"v0": "s1"}), net.query({"v0": "s1"}, method="sample")
    assert (exact.exact, exact.method, exact.log_evidence_error, exact.effective_samples) == (True, "exact", 0, None)
    assert "estimated by likelihood weighting, with standard errors up to 0.00" in repr(post)
    assert list(post.standard_error("v0").values()) == [0] * len(net.states("v0"))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_long_run_shows_progress_on_a_terminal_and_stops_on_ctrl_c(dense, stream, monkeypatch):
    monkeypatch.setattr(clock, "_MOMENT", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setenv("TERM", "xterm")
    calls, show, threads = iter(range(10**9)), clock.Clock.show, threading.active_count()

    def interrupting(self, line):
        show(self, line)
        if next(calls) == 50:
            _thread.interrupt_main()

    monkeypatch.setattr(clock.Clock, "show", interrupting)
    with pytest.raises(KeyboardInterrupt):
        dense[0].query(method="sample", tolerance=0.0005, threads=2)
    assert next(calls) < 500
    assert ("estimating by likelihood weighting" in sys.stderr.getvalue()) == (stream is Terminal)
    assert threading.active_count() <= threads + (stream is Terminal)


@pytest.mark.parametrize("number", [11, 14, 17, 19, 24, 30])
def test_promedus_in_two_mebibytes(number, public_data):
    stem = f"{public_data}/diagnosis/Promedus_{number}.uai"
    observed = np.loadtxt(f"{stem}.evid", int)[1:].reshape(-1, 2).tolist()
    published = np.loadtxt(f"{stem}.MAR", skiprows=1)[1:].reshape(-1, 3)[:, 1:].ravel()
    post = natbn.load(f"{stem}.gz").query({f"x{at}": state for at, state in observed}, memory_limit=2**21)
    assert (np.abs(post.probabilities - published) <= 1e-6 + (0 if post.exact else 3 * post.standard_errors)).all()


def test_a_state_that_no_draw_reached_has_a_true_error(monkeypatch):
    without(monkeypatch, "_trees", "_conditioning", "_chains")
    families = {"ill": natbn.Table([], [1 - 3e-5, 3e-5]), "test": natbn.Table(["ill"], [[0.99, 0.01], [0.01, 0.99]])}
    net = natbn.Network(dict.fromkeys(families, (0, 1)), families)
    exact, answers = net.query({"test": 1}), [net.query({"test": 1}, method="sample", seed=seed) for seed in range(30)]
    assert any(post["ill"][1] == 0 for post in answers)
    for post in answers:
        within(post, exact)


def test_only_determinism_among_many_hidden_variables_is_rough():
    chain = {"x0": natbn.Table([], [0.5, 0.5])} | {
        f"x{at + 1}": natbn.Table([f"x{at}"], [[0.9, 0.1], [0.2, 0.8]]) for at in range(20)
    }
    net = natbn.Network(dict.fromkeys(chain, (0, 1)), chain | {"x15": natbn.Table(["x14"], np.eye(2))})
    for seen, rough in ([20], True), ([15, 20], False), ([13, 16], False):
        question = read_question(net.model, {f"x{at}": 1 for at in seen})
        assert Task(net._compiled, question, 2**30).rough == rough


@pytest.mark.parametrize("tolerance", [0.5, 250])
def test_a_loose_tolerance(tolerance):
    net = natbn.Network(
        {"a": [0, 1], "b": [0, 1]}, {"a": natbn.Table([], [1 - 1e-9, 1e-9]), "b": natbn.Table(["a"], np.eye(2))}
    )
    assert net.query({"b": 1}, tolerance=tolerance, **TINY)["a"][1] == 1
