"""The derivative of one posterior by every parameter, from two passes over a junction tree.

One pass takes the evidence with the target's state, and one with all its other states. Each probability is linear in a
parameter, so the two also give the posterior at any other value of it.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import exp, inf
from typing import Any, NamedTuple

import numpy as np

from natbn.errors import NatbnError, TooLarge
from natbn.inference.analysis.rankings import PRINTED_ROWS, Ranking, open_target, tabled
from natbn.inference.compiled import Compiled
from natbn.inference.exact import queries
from natbn.inference.exact.plans import ESTIMATE_INSTEAD, Planner
from natbn.inference.posterior import Absent
from natbn.inference.questions import Question
from natbn.model.edits import floored
from natbn.model.gates import from_gates
from natbn.model.labels import Label
from natbn.model.tree import LEAK, Leaf
from natbn.words import percent, shortener, shown
from natbn_core.arrays import Floats
from natbn_core.inference.derivatives import log_slopes
from natbn_core.inference.junction import JunctionTree

ODDS = 2
"""Parameters are ranked by how far the posterior swings when their odds are multiplied and divided by this."""
_FLOORS = 1e-40, 1e-280
"""A pass divides by each parameter, so zeros are raised: first by little enough to stay clear of slow subnormals."""
_UNNOTICED = 1e-11  # Nats of evidence that a floor may add.
_NEGLIGIBLE = 1e-13  # A smaller swing is rounding.


class Differentiator:
    """Plans for a network whose parameters are all positive: the network itself, or a twin with its zeros raised."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self._positive: dict[float, Planner] = {}

    def positive(self, floor: float) -> Planner:
        """The planner for one floor."""
        if floor not in self._positive:
            model = floored(self.planner.compiled.model, floor)
            self._positive[floor] = self.planner if model is self.planner.compiled.model else Planner(Compiled(model))
        return self._positive[floor]


class _Half(NamedTuple):
    """The evidence, together with some of the target's states."""

    share: float
    log_slopes: Floats


class Sensitivity(Ranking, Mapping[str, Any]):
    """By variable: the derivatives of a posterior, shaped like its table or like its NAT's `single_causals`."""

    target: str
    state: Label
    posterior: float

    def __init__(self, compiled: Compiled, target: str, state: Label, within: _Half, outside: _Half) -> None:
        self.target, self.state, self.posterior = target, state, within.share
        self._model, self._starts, self._within, self._outside = compiled.model, compiled.first_value, within, outside
        self._slopes = within.share * outside.share * (within.log_slopes - outside.log_slopes) + 0.0
        self._slopes.setflags(write=False)

    @property
    def exact(self) -> bool:
        """Derivatives are always exact."""
        return True

    def __getitem__(self, variable: str) -> Any:
        model = self._model
        if variable not in model.positions:
            raise Absent(f"the network has no variable {variable!r}")
        child = model.positions[variable]
        slopes = self._slopes[self._starts[child] : self._starts[child + 1]]
        if child not in model.gates:
            return slopes.reshape(model.shape(child))
        gates = model.gates[child]._replace(rows=slopes.reshape(model.gates[child].rows.shape))
        return from_gates(gates, model.parent_variables(child), model.variables[child]).single_causals

    def __iter__(self) -> Iterator[str]:
        children = np.searchsorted(self._starts, self._leading, side="right") - 1
        return iter(dict.fromkeys([*(self._model.names[at] for at in children.tolist()), *self._model.names]))

    def __len__(self) -> int:
        return len(self._model.names)

    def __eq__(self, other: object) -> bool:
        return self.records() == other.records() if isinstance(other, Sensitivity) else NotImplemented

    @cached_property
    def _families(self) -> list[Floats]:
        return Compiled(self._model).packed.values

    @cached_property
    def _values(self) -> Floats:
        return np.concatenate(self._families, axis=None)

    @cached_property
    def _ends(self) -> Floats:
        """The posterior with each parameter's odds divided, and then multiplied."""
        values, odds = self._values, np.array([[1 / ODDS], [ODDS]])
        steps = values * odds / (1 - values + values * odds) - values
        within, outside = (own.share * (1 + own.log_slopes * steps) for own in (self._within, self._outside))
        return within / (within + outside)

    @cached_property
    def _swings(self) -> Floats:
        return np.abs(self._ends[1] - self._ends[0])

    @cached_property
    def _rows(self) -> list[Any]:
        """By family, where its parameters lie among the values, row by row. An inactive state has no row."""
        firsts = (np.flatnonzero(own.reshape(-1, own.shape[-1]).any(axis=1)) for own in self._families)
        return [
            start + rows[:, None] * own.shape[-1] + np.arange(own.shape[-1])
            for start, rows, own in zip(self._starts, firsts, self._families, strict=False)
        ]

    def _ranked(self, places: Any) -> Any:
        return places[np.argsort(-self._swings[places], kind="stable")]

    @cached_property
    def _leading(self) -> Any:
        """Of each row that matters, the parameter that matters most. Of two that mirror each other, the second."""
        columns = (self._swings[rows].argmax(axis=1) if rows.shape[1] != 2 else 1 for rows in self._rows)
        places = np.concatenate([rows[:, 0] + own for rows, own in zip(self._rows, columns, strict=True)])
        return self._ranked(places[self._swings[places] > _NEGLIGIBLE])

    def _parameter(self, place: int) -> dict[str, Any]:
        model, child = self._model, int(np.searchsorted(self._starts, place, side="right")) - 1
        effect, parents = model.variables[child], model.parent_variables(child)
        row, state = divmod(place - self._starts[child], len(effect))
        if child not in model.gates:
            states = np.unravel_index(row, model.shape(child)[:-1]) if parents else ()
            given: dict[Leaf, Label] = {own.name: own.states[at] for own, at in zip(parents, states, strict=True)}
            return {"variable": effect.name, "state": effect.states[state], "given": given, "kind": "table"}
        gates = model.gates[child]
        leaf = int(np.searchsorted(gates.first_row, row, side="right")) - 1
        given = {own.name: own.states[row - gates.first_row[leaf]] for own in parents[leaf : leaf + 1]}
        kind = "single-causal" if given else str(LEAK)
        return {"variable": effect.name, "state": effect.states[gates.order[state]], "given": given, "kind": kind}

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """A row for each parameter: its `value`, the `derivative`, and the posterior at its odds `halved`, `doubled`.

        With `most`, these are the parameters that matter most, and at most one of each row.
        """
        places = self._ranked(np.concatenate(self._rows, axis=None)) if most is None else self._leading[:most]
        numbers = zip(*(own[places].tolist() for own in (self._values, self._slopes, *self._ends)), strict=True)
        return [
            self._parameter(place) | dict(zip(("value", "derivative", "halved", "doubled"), own, strict=True))
            for place, own in zip(places.tolist(), numbers, strict=True)
        ]

    def table(self, most: int = PRINTED_ROWS) -> str:
        """The `most` parameters that matter most, in words."""
        records = self.records(most)
        rows = [
            [phrase, percent(own["value"]), f"{own['derivative']:+#.3g}"]
            + [percent(own[end], 1) for end in ("halved", "doubled")]
            for own, phrase in zip(records, in_words(records), strict=True)
        ]
        heading = [
            f"The parameters that {shown(self.target)} = {shown(self.state)} hangs on",
            f"It is {percent(self.posterior, 1)} now, and would be as follows with their odds halved and doubled",
        ]
        names = ["", "value", "derivative", "halved", "doubled"]
        return tabled(heading, [names, *rows], len(self._leading), most, range(1, 5))


def in_words(parameters: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each parameter of `Sensitivity.records`."""
    pairs = [[(own["variable"], own["state"]), *own["given"].items()] for own in parameters]
    short, phrases = shortener((label for own in pairs for pair in own for label in pair), 40), []
    for parameter, own in zip(parameters, pairs, strict=True):
        effect, *causes = (f"{short(name)} = {short(state)}" for name, state in own)
        if parameter["kind"] != "table":
            phrases.append(f"{effect} from {', '.join(causes) or 'the leak'} alone")
        else:
            phrases.append(f"{effect} given {', '.join(causes)}" if causes else f"{effect} beforehand")
    return phrases


def sensitivity(
    differentiator: Differentiator, question: Question, target: str, state: Any, memory_limit: float
) -> Sensitivity:
    """As `Network.sensitivity`."""
    compiled = differentiator.planner.compiled
    position = open_target(compiled.model, question, target)
    variable, question = compiled.model.variables[position], question._replace(targets=())
    allowed = question.likelihoods.get(position, np.ones(len(variable)))
    within, index = np.zeros(len(variable)), variable.index(state)
    within[index] = allowed[index]
    halves = [question.likelihoods | {position: own} for own in (within, allowed - within)]
    slopes = np.empty((2, compiled.first_value[-1]))
    for floor in _FLOORS:
        planner = differentiator.positive(floor)
        tree = _tree(planner, question._replace(likelihoods=halves[0]), memory_limit)
        logs = [log_slopes(tree, question.states, *own) for own in zip(halves, slopes, strict=True)]
        total = true = float(np.logaddexp(logs[0], logs[1]))
        if planner is not differentiator.planner or total == -inf:
            true = queries.marginals(differentiator.planner, question, memory_limit).log_evidence - question.log_scale
        if abs(total - true) <= _UNNOTICED * max(1, abs(true)):
            parts = (_Half(exp(log - total), own) for log, own in zip(logs, slopes, strict=True))
            return Sensitivity(compiled, target, variable.states[index], *parts)
    raise NatbnError("the evidence all but demands a state of probability 0, so its derivatives pass any number")


def _tree(planner: Planner, question: Question, memory_limit: float) -> JunctionTree:
    try:
        [tree] = planner.plan(question, memory_limit, passes=False).trees
    except TooLarge as refusal:
        way_out = "derivatives are never estimated, so give fewer findings or raise memory_limit"
        raise TooLarge(str(refusal).replace(ESTIMATE_INSTEAD, way_out)) from None
    assert isinstance(tree, JunctionTree)
    return tree
