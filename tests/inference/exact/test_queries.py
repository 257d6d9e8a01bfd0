import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import natbn
from natbn.inference.exact import plans
from oracles import marginals, small_network, some_evidence, weighed

ON_OFF = ["off", "on"]
FAIR = natbn.Table([], [0.5, 0.5])


def binary(**families):
    return natbn.Network(dict.fromkeys(families, ON_OFF), families)


def child(parent, off, on):
    return natbn.Table([parent], [[1 - off, off], [1 - on, on]])


def varied_network(seed):
    return small_network(
        seed, *[(6, 4, 3), (11, 9, 2), (9, 7, 4), (4, 3, 14)][seed % 4], nat_share=0.7 if seed % 3 else 0.2
    )


@pytest.fixture(params=["whole", "pruned"])
def route(request, monkeypatch):
    if request.param == "pruned":
        monkeypatch.setattr(plans, "_WHOLE_CELLS", 0)
        monkeypatch.setattr(plans, "_PLANNING", 0)


@pytest.mark.parametrize("seed", range(40))
def test_marginals_match_enumeration(seed, route):
    net, rng = varied_network(seed), np.random.default_rng(seed)
    for targets in None, net.variables[::-2]:
        evidence = some_evidence(net, rng)
        likelihoods = {name: 5 * rng.random(len(net.states(name))) for name in net.variables[: seed % 3]}
        joint = weighed(net, evidence, likelihoods)
        post = net.query(evidence, targets=targets, likelihoods=likelihoods)
        np.testing.assert_allclose(post.probabilities, marginals(net, joint, targets), atol=1e-12)
        assert post.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-11)
        assert list(post) == (targets or net.variables)


@pytest.mark.parametrize("seed", range(24))
def test_logarithms_give_the_same_answers(seed, route):
    """Two further observations of probability 1e-200 each force the whole run into logarithms."""
    net = varied_network(seed)
    evidence, first = some_evidence(net, np.random.default_rng(seed)), net.variables[0]
    evidence.pop(first, None)
    rare = natbn.Table([first], [[1, 1e-200]] * len(net.states(first)))
    states = {name: net.states(name) for name in net.variables} | {"x": ON_OFF, "y": ON_OFF}
    wider = natbn.Network(states, {name: net.family(name) for name in net.variables} | {"x": rare, "y": rare})
    joint, seen = weighed(net, evidence), evidence | {"x": "on", "y": "on"}
    post = wider.query(seen, targets=net.variables)
    np.testing.assert_allclose(post.probabilities, marginals(net, joint), atol=1e-11)
    assert post.log_evidence == pytest.approx(np.log(joint.sum()) - 400 * np.log(10))
    best = wider.most_probable(seen)
    assert joint[tuple(net.states(name).index(best[name]) for name in net.variables)] == pytest.approx(joint.max())


@pytest.mark.parametrize("seed", range(30))
def test_joint_and_most_probable_match_enumeration(seed):
    net, rng = varied_network(seed), np.random.default_rng(seed)
    evidence = some_evidence(net, rng)
    joint, axes = weighed(net, evidence), rng.permutation(len(net.variables))[: 1 + seed % 4].tolist()
    expected = np.einsum(joint, range(joint.ndim), axes) / joint.sum()
    np.testing.assert_allclose(net.joint([net.variables[axis] for axis in axes], evidence), expected, atol=1e-12)
    best = net.most_probable(evidence)
    assert joint[tuple(net.states(name).index(best[name]) for name in net.variables)] == pytest.approx(joint.max())


@pytest.mark.parametrize("seed", range(20))
def test_an_intervention_is_a_query_on_the_cut_graph(seed):
    net = small_network(seed)
    name = net.variables[seed % 6]
    forced = natbn.Table([], np.eye(len(net.states(name)))[1])
    cut = natbn.Network(
        {v: net.states(v) for v in net.variables}, {v: net.family(v) for v in net.variables} | {name: forced}
    )
    evidence = some_evidence(cut, np.random.default_rng(seed), 2)
    joint, post = weighed(cut, evidence), net.query(evidence, do={name: "s1"})
    np.testing.assert_allclose(post.probabilities, marginals(cut, joint), atol=1e-12)
    assert post.log_evidence == pytest.approx(np.log(joint.sum()), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_sampled_answers_lie_within_their_standard_errors(seed):
    net = small_network(seed)
    question = {
        "evidence": some_evidence(net, np.random.default_rng(seed), 2),
        "likelihoods": {"v1": np.arange(len(net.states("v1"))) + 1},
    }
    question["do"] = {} if question["evidence"] else {"v2": "s1"}
    exact, post = net.query(**question), net.query(**question, method="sample", samples=20_000, seed=seed)
    assert (np.abs(post.probabilities - exact.probabilities) <= 4.5 * post.standard_errors).all()
    assert 0.001 < post.standard_errors.max() < 0.02
    assert post.log_evidence == pytest.approx(exact.log_evidence, abs=0.05)
    assert exact.standard_errors is None
    assert list(post.standard_error("v0").values()) == post.standard_errors[: len(net.states("v0"))].tolist()


def test_impossible_evidence_is_refused_wherever_it_lies(route):
    net = binary(A=FAIR, B=child("A", 0, 1), C=FAIR)
    evidence = {"A": "on", "B": "off"}
    for call in (
        lambda: net.query(evidence, targets=["C"]),
        lambda: net.query(evidence, method="sample", samples=10),
        lambda: net.query({"A": "on"}, likelihoods={"B": [1, 0]}, targets=["C"]),
        lambda: net.query({"B": "off"}, do={"A": "on"}),
        lambda: net.joint(["C"], evidence),
        lambda: net.most_probable(evidence),
    ):
        with pytest.raises(natbn.ImpossibleEvidence, match="A='on'"):
            call()


@pytest.mark.parametrize("half", [1000, 3000])
def test_evidence_that_pulls_far_one_way_and_then_back(half, route):
    children = {f"c{at}": child("k", *((0.1, 0.2) if at < half else (0.2, 0.1))) for at in range(2 * half)}
    post = binary(k=FAIR, **children).query(dict.fromkeys(children, "on"))
    assert post["k"]["on"] == pytest.approx(0.5, abs=1e-9)
    assert post.log_evidence == pytest.approx(-3912.023 * half / 1000, abs=1e-3)


def test_a_long_chain():
    chain = {f"x{at + 1}": child(f"x{at}", 0.1, 0.9) for at in range(9_999)}
    net = binary(x0=FAIR, **chain)
    post = net.query({f"x{at}": ON_OFF[at // 10 % 2] for at in range(0, 10_000, 10)})
    assert post.log_evidence == pytest.approx(np.log(0.5) + 999 * np.log((1 - 0.8**10) / 2))
    assert post["x5005"]["on"] == pytest.approx(0.5)
    assert net.plan().cells < 4 * 10_000


@pytest.mark.parametrize("gate", [natbn.dual, natbn.direct])
@pytest.mark.parametrize("n", [70, 1000])
def test_a_wide_nat(gate, n):
    causes = [f"c{at}" for at in range(n)]
    rare, row = ("off", [0.1, 0.9]) if gate is natbn.dual else ("on", [0.9, 0.1])
    nat = natbn.Nat(gate(*causes, natbn.LEAK), dict.fromkeys([*causes, natbn.LEAK], (row,)))
    net = binary(**dict.fromkeys(causes, natbn.Table([], [0.1, 0.9])), e=nat)
    post = net.query({"e": rare})
    assert post.log_evidence == pytest.approx(np.log(0.1) + n * np.log(0.19))
    assert post["c7"]["on"] == pytest.approx(9 / 19)
    assert net.plan().cells < 64 * n
    record = dict.fromkeys(causes, "on") | {"e": rare}
    expected = n * np.log(0.9) + (n + 1) * np.log(0.1)
    assert net.query(record, do={"c0": "on"}).log_evidence == pytest.approx(expected - np.log(0.9))
    assert net.log_likelihood([list(record.values())]) == pytest.approx([expected])
    assert net.most_probable({"e": rare}) == dict.fromkeys(causes, "off") | {"e": rare}


def test_identical_children_both_count():
    net = binary(A=FAIR, B=child("A", 0.2, 0.8), C=child("A", 0.2, 0.8))
    assert net.query({"B": "on", "C": "on"})["A"]["on"] == pytest.approx(16 / 17)


def test_separate_parts_and_constants(route):
    families = {
        "A": FAIR,
        "B": child("A", 0.2, 0.8),
        "C": FAIR,
        "D": child("C", 0.1, 0.5),
        "K": natbn.Table(["A"], [[1], [1]]),
    }
    net = natbn.Network({**dict.fromkeys("ABCD", ON_OFF), "K": ["only"]}, families)
    for evidence in {"B": "on"}, {"B": "on", "K": "only"}:
        assert net.query(evidence).probabilities == pytest.approx([0.2, 0.8, 0, 1, 0.5, 0.5, 0.7, 0.3, 1])
    assert net.joint(["K", "B"]).tolist() == [[0.5, 0.5]]
    assert net.most_probable({"B": "on"}) == {"A": "on", "B": "on", "C": "off", "D": "off", "K": "only"}


def test_the_most_probable_explanation_is_joint():
    net = binary(A=natbn.Table([], [0.4, 0.6]), B=child("A", 0, 0.5))
    assert net.most_probable() == {"A": "off", "B": "off"}


def test_the_smallest_double_is_possible(route):
    assert binary(A=natbn.Table([], [1, 1e-320])).query({"A": "on"}).probabilities.tolist() == [0, 1]


def test_states_are_labels_in_their_declared_order():
    net = natbn.Network({"x": [2, 0, 1]}, {"x": natbn.Table([], [0.5, 0.3, 0.2])})
    post = net.query({"x": "0"})
    assert list(post["x"].items()) == [(2, 0), (0, 1), (1, 0)]
    assert post["x"]["0"] == post["x"][0.0] == 1
    assert post.evidence == {"x": 0}
    assert "y" not in post
    assert ("1" in post["x"], 3 in post["x"], post["x"].get("0"), post["x"].get(3)) == (True, False, 1, None)
    assert pickle.loads(pickle.dumps(post)) == post
    assert net.query(likelihoods={"x": {0: 1, 1: 1, "2": 0}})["x"][0] == pytest.approx(0.6)
    with pytest.raises(natbn.NatbnError, match="no state 3"):
        net.query({"x": 3})
    with pytest.raises(KeyError, match="no state 3"):
        post["x"][3]


def test_queries_leave_no_state_behind_in_any_thread(route):
    net = binary(A=FAIR, B=child("A", 0, 1), C=child("B", 0.3, 0.6))
    first = net.query({"C": "on"}).probabilities

    def round_trip(_):
        net.query(likelihoods={"A": [0.2, 0.7]})
        with pytest.raises(natbn.ImpossibleEvidence):
            net.query({"A": "on", "B": "off"})
        return net.query({"C": "on"}).probabilities

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(first, last) for last in pool.map(round_trip, range(200)))
    assert np.array_equal(first, pickle.loads(pickle.dumps(net)).query({"C": "on"}).probabilities)


def test_high_treewidth_is_refused_pruned_or_sampled():
    net = natbn.random_network(300, max_parents=6, extra_arcs=4, seed=0)
    record = dict(zip(net.variables, net.sample(1, seed=0).codes[0].tolist(), strict=True))
    sinks = {name: record[name] for name in set(net.variables) - {parent for parent, _ in net.arcs}}
    with pytest.raises(natbn.TooLarge, match=r'at least .*iB, and memory_limit is 1 GiB.*method="auto"'):
        net.query(sinks, method="exact")
    assert len(net.query(method="sample", samples=100)) == 300
    del record["v000"]
    logs = net.log_likelihood([[state, *record.values()] for state in net.states("v000")])
    assert net.query(record, targets=["v000"]).probabilities == pytest.approx(np.exp(logs - np.logaddexp.reduce(logs)))
    assert "1 pruned junction tree," in repr(net.plan(record))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"evidence": ["A"]}, "give a dict"),
        ({"evidence": {"Z": "on"}}, "no variable 'Z'"),
        ({"targets": ["A", "A"]}, "each once"),
        ({"targets": 3}, "list of names"),
        ({"likelihoods": {"A": [1]}}, "weight for each"),
        ({"likelihoods": {"A": [1, -1]}}, "non-negative"),
        ({"likelihoods": {"A": {"on": 1}}}, "weight for each"),
        ({"likelihoods": {"A": [0, 0]}}, "0 for every state"),
        ({"evidence": {"A": "on"}, "do": {"A": "off"}}, "set to 'off'"),
        ({"method": "gibbs"}, "method is 'gibbs'"),
        ({"method": "sample", "samples": 0}, "samples is 0"),
        ({"memory_limit": "1GB"}, "memory_limit is '1GB'"),
        ({"memory_limit": 8, "method": "exact"}, "memory_limit is 8 bytes"),
        ({"memory_limit": 8, "tolerance": 0}, "memory_limit is 8 bytes"),
        ({"tolerance": 1e-200}, "tolerance is 1e-200"),
        ({"tolerance": 10**400}, "tolerance is 1000"),
        ({"samples": 10**400}, "samples is about"),
        ({"tolerance": -1}, "tolerance is -1"),
        ({"tolerance": float("nan")}, "tolerance is nan"),
        ({"tolerance": 0, "method": "sample"}, "cannot reach"),
        ({"seed": -1}, "seed is -1"),
        ({"threads": 0}, "threads is 0"),
        ({"evidence": {"A": []}}, "at least one state"),
        ({"evidence": {"A": ["on", "dim"]}}, "no state 'dim'"),
        ({"do": {"A": ["on", "off"]}}, "give it one state"),
    ],
)
def test_bad_questions_are_named(options, message):
    with pytest.raises(natbn.NatbnError, match=message):
        binary(A=FAIR).query(**options)


@pytest.mark.parametrize("name", ["alarm", "hepar2", "win95pts", "child", "andes", "pigs", "cpcs179"])
def test_public_networks_match_pyagrum(name, public_data, route):
    gum = pytest.importorskip("pyagrum")
    net = natbn.load(next(public_data.glob(f"networks/{name}.bif*")))
    evidence = some_evidence(net, np.random.default_rng(2), 8)
    peer = gum.LazyPropagation(net.to_pyagrum())
    peer.setNumberOfThreads(1)
    peer.setEvidence({variable: net.states(variable).index(state) for variable, state in evidence.items()})
    expected = np.concatenate([peer.posterior(variable).toarray() for variable in net.variables])
    np.testing.assert_allclose(net.query(evidence).probabilities, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_evidence_of_several_states(seed, route):
    net = small_network(seed, most_states=4)
    several = {name: net.states(name)[1:] for name in net.variables[:3]}
    joint = weighed(net, several, {"v0": np.arange(len(net.states("v0"))) + 1})
    as_sets = {name: set(states) for name, states in several.items()}
    post = net.query(as_sets, likelihoods={"v0": np.arange(len(net.states("v0"))) + 1})
    np.testing.assert_allclose(post.probabilities, marginals(net, joint), atol=1e-12)
    assert post.log_evidence == pytest.approx(np.log(joint.sum()))
    assert post.evidence == {name: states if len(states) > 1 else states[0] for name, states in several.items()}
    joint, best = weighed(net, several), net.most_probable(several)
    assert joint[tuple(net.states(name).index(best[name]) for name in net.variables)] == pytest.approx(joint.max())
    np.testing.assert_allclose(net.joint(["v4", "v1"], several), np.einsum(joint, range(6), [4, 1]) / joint.sum())


def test_a_joint_posterior_under_an_intervention():
    net = binary(A=natbn.Table([], [0.3, 0.7]), B=child("A", 0.2, 0.8), C=child("B", 0.1, 0.6))
    np.testing.assert_allclose(net.joint(["A", "C"], do={"B": "on"}), np.outer([0.3, 0.7], [0.4, 0.6]))
    np.testing.assert_allclose(net.joint(["B", "A"], do={"B": "on"}), [[0, 0], [0.3, 0.7]])
