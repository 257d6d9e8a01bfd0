"""Models to and from the objects of pgmpy, pyAgrum and NetworkX."""

from typing import Any

import numpy as np

from natbn.errors import NatbnError, listing
from natbn.extras import optional_module
from natbn.formats.export import exported
from natbn.formats.spelling import Spelling, respelled, restored
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.histogram import ValueHistogram
from natbn.model.labels import Label
from natbn.model.model import Model
from natbn.model.variable import Variable

_TEXT = r"[^\x00\ud800-\udfff]+"
_PYAGRUM = Spelling("pyAgrum", _TEXT, _TEXT)


def to_networkx(model: Model) -> Any:
    """The graph. Each node has the attributes `states` and `family`, and `cuts` if it stands for a number."""
    graph = optional_module("networkx").DiGraph()
    for variable, family in zip(model.variables, model.families, strict=True):
        cuts = {} if variable.cuts is None else {"cuts": list(variable.cuts)}
        graph.add_node(variable.name, states=list(variable.states), family=family, **cuts)
    graph.add_edges_from(_arcs(model))
    return graph


def _arcs(model: Model) -> list[tuple[str, str]]:
    return [(model.names[parent], model.names[child]) for child in model.order for parent in model.parents[child]]


def to_pgmpy(model: Model, *, gates: bool = False) -> Any:
    """A `DiscreteBayesianNetwork`. Bins ride along as the nodes' attributes `cuts` and `histogram`."""
    network, cpd = (
        optional_module("pgmpy.models").DiscreteBayesianNetwork(),
        optional_module("pgmpy.factors.discrete").TabularCPD,
    )
    model = exported(model, gates)
    network.add_nodes_from(model.names)
    network.add_edges_from(_arcs(model))
    for child, variable in enumerate(model.variables):
        if variable.cuts is not None:
            network.nodes[variable.name]["cuts"] = list(variable.cuts)
        if variable.histogram is not None:
            network.nodes[variable.name]["histogram"] = variable.histogram.plain()
        parents = model.parent_variables(child)
        columns = table_of(model, child).reshape(-1, len(variable)).T.copy()
        states = {member.name: list(member.states) for member in (variable, *parents)}
        names, sizes = [parent.name for parent in parents], [len(parent) for parent in parents]
        network.add_cpds(cpd(variable.name, len(variable), columns, names or None, sizes or None, states))
    return network


def from_pgmpy(network: Any) -> Model:
    """The model of a `DiscreteBayesianNetwork`. A name that is no string becomes one."""
    if not isinstance(network, optional_module("pgmpy.models").DiscreteBayesianNetwork):
        raise NatbnError(f"the model is a {type(network).__name__}; give a pgmpy DiscreteBayesianNetwork")
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    if bare := [node for node in network.nodes if node not in cpds]:
        raise NatbnError(f"the pgmpy model has no CPD for {listing(bare)}; fit it, or add one for each node")
    variables = {
        node: Variable(str(node), cpds[node].state_names[node], network.nodes[node].get("cuts")).with_histogram(
            ValueHistogram.of_plain(network.nodes[node].get("histogram"))
        )
        for node in network.nodes
    }
    families = []
    for node in variables:
        cpd = cpds[node]
        parents, table = cpd.variables[1:], np.moveaxis(np.asarray(cpd.values), 0, -1)
        if set(parents) != set(network.predecessors(node)):
            raise NatbnError(f"the CPD of {node!r} is given {listing(parents)}; make those its parents in the graph")
        for axis, parent in enumerate(parents):  # Each CPD has its own list of a parent's states.
            positions = [variables[parent].index(state) for state in cpd.state_names[parent]]
            table = table.take(np.argsort(positions), axis)
        families.append(Table(map(str, parents), table))
    return Model(variables.values(), families)


def to_pyagrum(model: Model, *, gates: bool = False) -> Any:
    """A `BayesNet` of labelled variables. Cuts and the types of labels ride along as its property `natbn`."""
    gum = optional_module("pyagrum")
    model, notes = respelled(exported(model, gates), _PYAGRUM)
    network = gum.BayesNet("natbn")
    if notes:
        network.setProperty("natbn", "\n".join(notes))
    nodes = [network.add(gum.LabelizedVariable(each.name, each.name, list(each.states))) for each in model.variables]
    network.beginTopologyTransformation()
    for child in model.order:
        for parent in reversed(model.parents[child]):  # In aGrUM the first axis varies fastest.
            network.addArc(nodes[parent], nodes[child])
    network.endTopologyTransformation()
    for child, node in enumerate(nodes):
        network.cpt(node).fillWith(table_of(model, child).ravel().tolist())
    return network


def from_pyagrum(network: Any) -> Model:
    """The model of a `BayesNet`. A discretised variable keeps its inner ticks as cuts."""
    gum = optional_module("pyagrum")
    if not isinstance(network, gum.BayesNet):
        raise NatbnError(f"the model is a {type(network).__name__}; give a pyAgrum BayesNet")
    variables, families = [], []
    for node in sorted(network.nodes()):
        variable, cpt = network.variable(node), network.cpt(node)
        states: list[Label] = list(variable.labels())
        kind = variable.varType()
        if kind in (gum.VarType_RANGE, gum.VarType_INTEGER):
            states = [int(state) for state in states]
        elif kind == gum.VarType_NUMERICAL:
            states = [variable.numerical(at) for at in range(len(states))]
        cuts = variable.asDiscretizedVar().ticks()[1:-1] if kind == gum.VarType_DISCRETIZED else None
        variables.append(Variable(variable.name(), states, cuts))
        families.append(Table([cpt.variable(axis).name() for axis in range(cpt.nbrDim() - 1, 0, -1)], cpt.toarray()))
    return restored(Model(variables, families), enumerate(network.propertyWithDefault("natbn", "").splitlines(), 1))
