import shutil
import sys
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from drawn import CONTROL, ODD, VISITS, is_harmless, odd_network

import natbn
from natbn import plot

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
SVG = "{http://www.w3.org/2000/svg}"


def drawn(picture, kind):
    """The texts of each node or edge, as Graphviz drew them."""
    groups = ElementTree.fromstring(picture.render("svg")).iter(f"{SVG}g")
    return {
        group.find(f"{SVG}title").text: [text.text.replace("\xa0", " ").strip() for text in group.iter(f"{SVG}text")]
        for group in groups
        if group.get("class") == kind
    }


@needs_dot
@pytest.mark.parametrize("net", [VISITS, natbn.random_network(80, seed=3)])
def test_every_variable_and_arc_is_drawn_and_nats_are_marked(net):
    picture = plot.network(net)
    nodes = drawn(picture, "node")
    assert {texts[0]: "NAT" in texts for texts in nodes.values()} == {
        name: isinstance(net.family(name), natbn.Nat) for name in net.variables
    }
    assert {tuple(nodes[end][0] for end in arc.split("->")) for arc in drawn(picture, "edge")} == set(net.arcs)
    width, height = map(float, ElementTree.fromstring(picture.render()).get("viewBox").split()[2:])
    assert 1 / 3 < width / height < 3


@needs_dot
def test_posteriors_and_strengths_are_drawn():
    strengths = {("winter", "flu"): 0.83, ("cough", "winter"): 0.2}
    picture = plot.network(VISITS, strengths=strengths, evidence={"fever": "yes"})
    flu = VISITS.query({"fever": "yes"})["flu"]
    assert drawn(picture, "node")["n1"] == ["flu", "no", f"{flu['no']:.0%}", "yes", f"{flu['yes']:.0%}"]
    edges = drawn(picture, "edge")
    assert (edges["n0->n1"], edges["n0->n2"], len(edges)) == (["83%"], ["0%"], len(VISITS.arcs))
    result = SimpleNamespace(strength=strengths)
    assert plot.network(VISITS, strengths=result, evidence={"fever": "yes"}).dot == picture.dot


@needs_dot
def test_a_gate_tree_leads_with_what_each_cause_does():
    nodes = list(drawn(plot.nat(VISITS, "off_work"), "node").values())
    assert ["off_work", "no cause active", "yes", "3.0%"] in nodes
    assert ["fever = yes", "yes", "81%", "raises it from 3.0% to 81%", "single-causal: yes 80%"] in nodes
    assert sorted(texts[0] for texts in nodes if "gate" in texts[1]) == ["reinforce", "reinforce", "undermine"]


@needs_dot
def test_names_stay_text_in_graphviz():
    net = odd_network([*ODD, CONTROL])
    for picture in plot.network(net, evidence={}), plot.nat(net, "effect"):
        assert is_harmless(picture.dot)
        nodes = drawn(picture, "node").values()
        assert all(any(texts.count(label) == 2 or f"{label} = {label}" in texts for texts in nodes) for label in ODD)
    assert len(drawn(plot.network(net), "edge")) == len(net.arcs)


@needs_dot
def test_files_and_notebooks(tmp_path):
    for name, start in [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.dot", b"digraph")]:
        plot.network(VISITS).save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert "paracetamol" in VISITS._repr_mimebundle_()["image/svg+xml"]
    assert "reinforce" in plot.nat(VISITS, "fever")._repr_mimebundle_()["image/svg+xml"]
    assert list(natbn.random_network(500, seed=0)._repr_mimebundle_()) == ["text/plain"]


def test_a_histogram_lies_over_its_data():
    values = np.append(np.random.default_rng(0).exponential(size=300).round(2), np.nan)
    found = natbn.nml.histogram(values)
    picture = plot.histogram(found, values, label="$x^$ \\bad{")
    (axes,) = picture.figure.axes
    heights, edges, _ = axes.patches[0].get_data()
    assert (heights.tolist(), edges.tolist()) == (found.density.tolist(), found.edges.tolist())
    assert [tick[0, 0] for tick in axes.collections[0].get_segments()] == sorted(values[:-1])
    assert picture.render("png").startswith(b"\x89PNG")
    assert axes.get_xlabel() == "$x^$ \\bad{"
    assert not plot.histogram(found).figure.axes[0].collections


def test_without_the_extra_dot_works_and_the_rest_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    plot.network(VISITS).save(tmp_path / "a.dot")
    with pytest.raises(natbn.NatbnError, match=r"pip install (graphviz|matplotlib)"):
        plot.network(VISITS).save(tmp_path / "a.svg")
    with pytest.raises(natbn.NatbnError, match=r"pip install (graphviz|matplotlib)"):
        plot.histogram(natbn.nml.histogram([1, 2, 3]))
    assert [path.name for path in tmp_path.iterdir()] == ["a.dot"]
    assert list(VISITS._repr_mimebundle_()) == ["text/plain"]
    assert "pip install graphviz" in plot.network(VISITS)._repr_mimebundle_()["text/plain"]


def test_without_the_program_it_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(natbn.NatbnError, match="apt install graphviz"):
        plot.network(VISITS).render("png")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.nat(VISITS, "flu"), "'flu' is a table"),
        (lambda: plot.network("visits.json"), "give a Network"),
        (lambda: plot.network(VISITS, strengths={("flu", "fever"): 2}), "from 0 to 1"),
        (lambda: plot.network(VISITS, strengths={("flew", "fever"): 1}), "'flew'"),
        (lambda: plot.network(VISITS, strengths=[1]), "dict by arc"),
        (lambda: plot.network(VISITS).save("a.jpg"), r"'\.svg'"),
        (lambda: plot.histogram([1, 2]), "nml.histogram"),
        (lambda: plot.network(natbn.random_network(1300, seed=0)).render(), "limit is 2,500"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(natbn.NatbnError, match=message):
        call()


def test_bars_and_tornadoes_show_the_rankings():
    seen = {"cough": "mild", "off_work": "yes"}
    gains, impact = VISITS.information_gain("flu", seen), VISITS.evidence_impact("flu", seen)
    [axes] = plot.bars(gains, top=3).figure.axes
    assert [own.get_width() for own in axes.patches] == list(gains.values())[:3]
    assert [own.get_text() for own in axes.get_yticklabels()] == list(gains)[:3]
    [axes] = plot.bars(impact, "yes").figure.axes
    assert [own.get_width() for own in axes.patches] == [100 * own["yes"] for own in impact.values()]
    slopes = VISITS.sensitivity("flu", "yes", seen)
    chart = plot.tornado(slopes, top=4)
    ends = [100 * own[end] for end in ("halved", "doubled") for own in slopes.records(4)]
    assert [own.get_x() + own.get_width() for own in chart.figure.axes[0].patches] == pytest.approx(ends)
    assert chart.render("png").startswith(b"\x89PNG")
    with pytest.raises(natbn.NatbnError, match="information_gain"):
        plot.bars(slopes)
