"""What a notebook shows for a network."""

from contextlib import suppress

from natbn.drawing.dot import network_dot
from natbn.drawing.pictures import Diagram
from natbn.drawing.text import summary
from natbn.errors import NatbnError
from natbn.model.model import Model

_MOST = 400  # Nodes and arcs. Nobody asked for this picture, so it must come at once.


def mime_bundle(model: Model) -> dict[str, str]:
    """The network's size in words and, if it is small and Graphviz is there, its picture."""
    bundle = {"text/plain": f"<Network: {summary(model)}>"}
    if len(model.names) + sum(map(len, model.parents)) <= _MOST:
        with suppress(NatbnError):
            bundle["image/svg+xml"] = Diagram(network_dot(model)).render("svg").decode()
    return bundle
