import gzip
import json
from pathlib import Path

import pytest

import natbn
from oracles import small_network

VERSION_1 = Path(__file__).with_name("version-1.json")


def test_a_file_of_version_1_opens(awkward):
    """Never rewrite this file: it stands for every model that users have saved."""
    net = natbn.load(VERSION_1)
    assert net == awkward
    assert repr(net.model.variables) == repr(awkward.model.variables)
    assert net.learning == awkward.learning


@pytest.mark.parametrize("extension", ["json", "json.gz", "JSON"])
def test_nothing_is_lost(awkward, saved, extension):
    for net in [awkward, *map(small_network, range(10))]:
        back = natbn.load(saved(net, extension))
        assert back == net
        assert (repr(back.model.variables), back.model.info) == (repr(net.model.variables), net.model.info)


def test_the_bytes_repeat(awkward, tmp_path):
    awkward.save(tmp_path / "one.json.gz")
    natbn.load(tmp_path / "one.json.gz").save(tmp_path / "two.json.gz")
    awkward.save(tmp_path / "plain.json")
    zipped = (tmp_path / "one.json.gz").read_bytes()
    assert zipped == (tmp_path / "two.json.gz").read_bytes()
    assert zipped[3:8] == bytes(5)  # No name and no time.
    assert gzip.decompress(zipped) == (tmp_path / "plain.json").read_bytes()


def test_the_deepest_tree_and_a_lone_surrogate(saved):
    causes = [f"\udc80{at}" for at in range(101)]
    tree = causes[0]
    for at, cause in enumerate(causes[1:]):
        tree = (natbn.dual, natbn.direct)[at % 2](tree, cause)
    families = dict.fromkeys(causes, natbn.Table([], [0.5, 0.5]))
    families["e"] = natbn.Nat(tree, {cause: [[0.5, 0.5]] for cause in causes})
    net = natbn.Network({name: [0, 1] for name in families}, families)
    assert natbn.load(saved(net, "json")) == net


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(version=3, novelty=1), "version 3, and this natbn reads up to version 2; upgrade natbn"),
        (lambda d: d.pop("format"), "no natbn model"),
        (lambda d: d["variables"][0].update(inactve={}), r"variables\[0\]: 'inactve' cannot stand here"),
        (lambda d: d["variables"][0].update(tree={"dual": ["a_b", "a_b"]}), "'a_b' stands twice"),
        (lambda d: d["variables"][4].update(table=[1]), r"variables\[4\]: found 1 probabilities for 'age'"),
        (lambda d: d["variables"][4].update(cuts=[3, 2]), "cuts of 'age'"),
        (lambda d: d["variables"][4].update(parents=["table"], table=[1, 0, 0] * 2), r"variables\[4\]: .* cycle"),
    ],
)
def test_faults_are_named(load_text, edit, message):
    document = json.loads(VERSION_1.read_bytes())
    edit(document)
    with pytest.raises(natbn.FormatError, match=message):
        load_text(json.dumps(document), "json")


def test_any_value_in_any_place_loads_or_is_refused(load_text):
    document = json.loads(VERSION_1.read_bytes())

    def places(value):
        for key in list(value) if isinstance(value, dict) else range(min(len(value), 5)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    refused = 0
    for holder, key in places(document):
        kept = holder[key]
        for holder[key] in [None, True, "age", 10**400, float("nan"), [], [[]], [{}], {}, {"dual": [[]]}]:
            try:
                load_text(json.dumps(document), "json")
            except natbn.FormatError:
                refused += 1
        holder[key] = kept
    assert refused > 500
