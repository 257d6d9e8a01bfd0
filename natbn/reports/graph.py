"""The network's picture as part of a page."""

from collections.abc import Collection, Mapping
from xml.etree import ElementTree

from natbn.drawing.dot import network_dot
from natbn.drawing.pictures import Diagram
from natbn.model.model import Model
from natbn.words import whole


def inline_svg(model: Model, shares: Mapping[tuple[int, int], float] | None, without: Collection[int]) -> str:
    """Markup in which each box links to its variable. It is parsed and written anew, so that names stay text."""
    root = ElementTree.fromstring(Diagram(network_dot(model, shares, without=without)).render("svg"))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    for group in list(root.iter("g")):
        title = group.find("title")
        if title is not None and group.get("class") == "node":
            at = int(str(title.text)[1:])
            group.tag, group.attrib = "a", {"href": f"#v{at}", "tabindex": "-1"}
            title.text = whole(model.names[at])
        elif title is not None:
            group.remove(title)
            group.attrib.pop("id", None)
    root.attrib |= {"role": "img", "aria-label": "The network. Each variable below lists its parents and children."}
    return ElementTree.tostring(root, "unicode")
