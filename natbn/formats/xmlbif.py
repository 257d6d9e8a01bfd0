"""XMLBIF: versions 0.2 and 0.3 are read, and 0.3 is written."""

from html import escape

from natbn.errors import FormatError
from natbn.formats.draft import Draft, located
from natbn.formats.export import exported, row_texts
from natbn.formats.markup import DECLARATION, Element, parse_xml
from natbn.formats.spelling import Spelling, respelled, restored
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.model import Model

_TEXT = r"(?!\s)(?!.*\s\s)[^\x00-\x1f\ud800-\udfff\ufffe\uffff]+(?<!\s)"
_SPELLING = Spelling("XMLBIF", _TEXT, _TEXT)


def read(text: bytes) -> Model:
    """The model in an XMLBIF file."""
    # JavaBayes wrote this declaration, which XML does not allow.
    root, comments = parse_xml(text.replace(b'<?XML VERSION="1.0"?>', b'<?xml version="1.0"?>', 1), "bif")
    element, draft = root, Draft(text, "line {}".format)
    with located(lambda: f"line {element.line}"):
        network = root.one("network")
        for element in network.all("variable"):
            name = element.one("name").text
            kinds = {element.attributes.get("type", "nature"), *(kind.text for kind in element.all("type"))}
            if others := {kind.lower() for kind in kinds} - {"nature", "chance", "discrete"}:
                raise FormatError(f"{name!r} is a {min(others)} node; natbn reads discrete chance nodes only")
            draft.declare(name, [state.text for state in element.all("outcome", "value")])
        for element in network.all("definition", "probability"):
            _read_family(element, draft, element.tag == "probability" and root.attributes.get("version") != "0.3")
    return restored(draft.model(), comments)


def _read_family(element: Element, draft: Draft, child_slowest: bool) -> None:
    child, parents = element.one("for").text, [given.text for given in element.all("given")]
    if others := element.all("entry", "default"):
        raise FormatError(f"the probabilities of {child!r} use <{others[0].tag}>; give them as one <table>")
    members = draft.members(child, parents)
    table = element.one("table").fill(draft.blank(members), child)
    if child_slowest:
        table = table.reshape(table.shape[-1], -1).T.reshape(table.shape)
    draft.define(members, Table(parents, table), element.line)


def write(model: Model, gates: bool) -> str:
    """The text of a model in XMLBIF 0.3."""
    model, notes = respelled(exported(model, gates), _SPELLING)
    lines = [DECLARATION, *(f"<!-- {note} -->" for note in notes)]
    lines += ['<BIF VERSION="0.3">', "<NETWORK>", "<NAME>natbn</NAME>"]
    for variable in model.variables:
        lines += ['<VARIABLE TYPE="nature">', _leaf("NAME", variable.name)]
        lines += [*(_leaf("OUTCOME", str(state)) for state in variable.states), "</VARIABLE>"]
    for child, family in enumerate(model.families):
        lines += ["<DEFINITION>", _leaf("FOR", model.names[child]), *(_leaf("GIVEN", name) for name in family.parents)]
        lines += ["\n    ".join(["  <TABLE>", *row_texts(table_of(model, child))]), "  </TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _leaf(tag: str, text: str) -> str:
    return f"  <{tag}>{escape(text, quote=False)}</{tag}>"
