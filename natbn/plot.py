"""Pictures of networks, NATs, diagnoses and histograms. Each has `save(path)`, and shows inline in a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from natbn.drawing.dot import nat_dot, network_dot
from natbn.drawing.pictures import Chart, Diagram
from natbn.ensembles import Ensemble, arc_shares, typical_of
from natbn.errors import NatbnError, check_whole
from natbn.inference.analysis.impact import EvidenceImpact
from natbn.inference.analysis.information import InformationGain
from natbn.inference.analysis.sensitivity import Sensitivity, in_words
from natbn.inference.questions import Evidence
from natbn.model.labels import Label
from natbn.network import Network
from natbn.words import percent, shortener, shown

if TYPE_CHECKING:
    from natbn.nml.histograms import Histogram

__all__ = ["Chart", "Diagram", "bars", "histogram", "nat", "network", "tornado"]


def network(
    net: Network | Ensemble, *, strengths: Any = None, evidence: Evidence | None = None, **options: Any
) -> Diagram:
    """The graph, with its NAT families marked.

    `strengths` is the result of `bootstrap`, or a share for each (parent, child). With `evidence`, even an empty one,
    each variable shows its posterior. `options` go to `net.query`, as `do` and `method` do, and also give posteriors.
    An ensemble shows its own strengths and posteriors on its typical member.
    """
    model, shares = typical_of(net).model, arc_shares(net, strengths)
    if evidence is None and not options:
        return Diagram(network_dot(model, shares))
    posterior = net.query(evidence, targets=None, **options)
    error = None if posterior.standard_errors is None else float(posterior.standard_errors.max())
    return Diagram(network_dot(model, shares, posterior, posterior.evidence, error))


def nat(net: Network | Ensemble, variable: str) -> Diagram:
    """What each cause of a variable's NAT does to it, and the gates that join them."""
    model = typical_of(net).model
    return Diagram(nat_dot(model, model.position(variable)))


def bars(ranking: InformationGain | EvidenceImpact, state: Label | None = None, *, top: int = 15) -> Chart:
    """The `top` entries of `information_gain`, or of `evidence_impact` on one `state`, by default the likeliest."""
    from natbn.drawing.charts import bar_figure

    if not isinstance(ranking, InformationGain | EvidenceImpact):
        raise NatbnError(f"the ranking is a {type(ranking).__name__}; give that of information_gain or evidence_impact")
    top, target = check_whole("top", top, 1), shown(ranking.target)
    if isinstance(ranking, InformationGain):
        names, title, unit = list(ranking)[:top], f"What each variable tells of {target}", ranking.unit
        labels, values = list(map(shortener(names), names)), [ranking[name] for name in names]
        errors = [ranking.standard_errors[name] for name in names] if ranking.standard_errors else []
    else:
        chosen = max(ranking.posterior, key=ranking.posterior.__getitem__) if state is None else state
        names, unit = sorted(ranking, key=lambda name: -abs(ranking[name][chosen]))[:top], "percentage points"
        title = f"How far each finding moved {target} = {shown(chosen)}, now {percent(ranking.posterior[chosen])}"
        labels, values = [ranking.findings[name] for name in names], [100 * ranking[name][chosen] for name in names]
        errors = [100 * ranking.standard_errors[name][chosen] for name in names] if ranking.standard_errors else []
    return Chart(bar_figure(title + " (estimated)" * (not ranking.exact), unit, labels, values, errors))


def tornado(found: Sensitivity, *, top: int = 10) -> Chart:
    """The `top` parameters of `sensitivity`: where the posterior goes if the odds of one are halved or doubled."""
    from natbn.drawing.charts import tornado_figure

    if not isinstance(found, Sensitivity):
        raise NatbnError(f"a tornado cannot show a {type(found).__name__}; give the result of net.sensitivity")
    records = found.records(check_whole("top", top, 1))
    labels = [f"{phrase} ({percent(own['value'])})" for own, phrase in zip(records, in_words(records), strict=True)]
    ends = {f"odds {end}": [own[end] for own in records] for end in ("halved", "doubled")}
    title = f"The parameters that {shown(found.target)} = {shown(found.state)} hangs on"
    return Chart(tornado_figure(title, found.posterior, labels, ends))


def histogram(found: Histogram, values: ArrayLike = (), *, label: str = "") -> Chart:
    """The result of `natbn.nml.histogram`, over the values if they are given. `label` names the axis."""
    from natbn.drawing.charts import histogram_figure
    from natbn.nml import Histogram
    from natbn.nml.checks import as_numbers

    if not isinstance(found, Histogram):
        raise NatbnError(f"the histogram is a {type(found).__name__}; give the result of natbn.nml.histogram")
    return Chart(histogram_figure(found, as_numbers("values", values), label))
