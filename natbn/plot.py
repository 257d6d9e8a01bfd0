"""Pictures of a network, a NAT and a histogram. Each has `save(path)`, and shows inline in a notebook."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

from natbn.drawing.dot import nat_dot, network_dot
from natbn.drawing.pictures import Chart, Diagram
from natbn.ensembles import Ensemble, typical_of
from natbn.errors import NatbnError
from natbn.inference.questions import Evidence
from natbn.network import Network

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from natbn.nml.histograms import Histogram

__all__ = ["Chart", "Diagram", "histogram", "nat", "network"]


def network(
    net: Network | Ensemble, *, strengths: Any = None, evidence: Evidence | None = None, **options: Any
) -> Diagram:
    """The graph, with its NAT families marked.

    `strengths` is the result of `bootstrap`, or a share for each (parent, child). With `evidence`, even an empty one,
    each variable shows its posterior. `options` go to `net.query`, as `do` and `method` do, and also give posteriors.
    An ensemble shows its own strengths and posteriors on its typical member.
    """
    strengths = net.strength if strengths is None and isinstance(net, Ensemble) else strengths
    model, shares = _checked(net).model, None
    if strengths is not None:
        shares = {}
        by_arc = getattr(strengths, "strength", strengths)
        if not isinstance(by_arc, Mapping):
            raise NatbnError(f"strengths is a {type(by_arc).__name__}; give a dict by arc, or what bootstrap returns")
        for arc, share in by_arc.items():
            if not (isinstance(arc, tuple) and len(arc) == 2 and isinstance(share, Real) and 0 <= float(share) <= 1):
                raise NatbnError(f"strengths holds {arc!r}: {share!r}; give each (parent, child) a share from 0 to 1")
            shares[model.position(arc[0]), model.position(arc[1])] = float(share)
    if evidence is None and not options:
        return Diagram(network_dot(model, shares))
    posterior = net.query(evidence, targets=None, **options)
    error = None if posterior.standard_errors is None else float(posterior.standard_errors.max())
    return Diagram(network_dot(model, shares, posterior, posterior.evidence, error))


def nat(net: Network | Ensemble, variable: str) -> Diagram:
    """The gate tree of a variable's NAT, with its single-causals."""
    model = _checked(net).model
    return Diagram(nat_dot(model, model.position(variable)))


def histogram(found: Histogram, values: ArrayLike = (), *, label: str = "") -> Chart:
    """The result of `natbn.nml.histogram`, over the values if they are given. `label` names the axis."""
    from natbn.drawing.charts import histogram_figure
    from natbn.nml import Histogram
    from natbn.nml.checks import as_numbers

    if not isinstance(found, Histogram):
        raise NatbnError(f"the histogram is a {type(found).__name__}; give the result of natbn.nml.histogram")
    return Chart(histogram_figure(found, as_numbers("values", values), label))


def _checked(net: Network | Ensemble) -> Network:
    if not isinstance(net, Network | Ensemble):
        raise NatbnError(f"the network is a {type(net).__name__}; give a Network, as from natbn.learn or natbn.load")
    return typical_of(net)
