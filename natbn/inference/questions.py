"""What a query asks, with names and labels turned into indices."""

from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice
from math import log
from typing import Any, NamedTuple

import numpy as np

from natbn.errors import ImpossibleEvidence, NatbnError, listing
from natbn.model.labels import label_key
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn_core.arrays import Floats

type Evidence = Mapping[str, Any]
type Likelihoods = Mapping[str, Sequence[float] | Floats | Mapping[Any, float]]


class Question(NamedTuple):
    """A query in integers."""

    states: dict[int, int]
    """Of the observed and the intervened variables."""
    intervened: frozenset[int]
    likelihoods: dict[int, Floats]
    """Each scaled to a largest weight of 1."""
    log_scale: float
    """What that scaling took from the log evidence."""
    targets: tuple[int, ...] | None
    choices: Mapping[int, list[int]] = {}
    """The evidence that names several states. It stands among the likelihoods too."""
    of_bins: Mapping[str, Any] = {}
    """What was given for each binned variable among the `states`."""

    @property
    def numbers(self) -> dict[str, float]:
        """Those of `of_bins` that are numbers, and no labels."""
        keys = {
            name: label_key(own.item() if isinstance(own, np.generic) else own) for name, own in self.of_bins.items()
        }
        return {name: float(key) for name, key in keys.items() if not isinstance(key, str)}

    @property
    def observed(self) -> frozenset[int]:
        """The variables that were seen, and not set."""
        return frozenset(self.states) - self.intervened

    def given(self, states: dict[int, int]) -> Question:
        """The question with more variables observed. A likelihood of theirs becomes a factor of the evidence."""
        weights = [self.likelihoods[at][state] for at, state in states.items() if at in self.likelihoods]
        if not all(weights):
            raise ImpossibleEvidence("the evidence rules out a state that was asked about")
        rest = self.without(*states) if weights else self
        return Question(
            rest.states | states, self.intervened, rest.likelihoods, self.log_scale + sum(map(log, weights)), *rest[4:]
        )

    def without(self, *variables: int) -> Question:
        """The question with no evidence on some variables."""

        def others(own: Mapping[int, Any]) -> dict[int, Any]:
            return {at: value for at, value in own.items() if at not in variables}

        return self._replace(
            states=others(self.states), likelihoods=others(self.likelihoods), choices=others(self.choices)
        )


def read_question(
    model: Model,
    evidence: Evidence | None,
    targets: Iterable[str] | None = None,
    likelihoods: Likelihoods | None = None,
    do: Evidence | None = None,
) -> Question:
    """Check and encode the arguments of `Network.query`."""
    choices: dict[int, list[int]] = {}
    of_bins: dict[str, Any] = {}
    states = {} if evidence is None else _states(model, "evidence", evidence, choices, of_bins)
    forced = {} if do is None else _states(model, "do", do, None, of_bins)
    for position, state in forced.items():
        if states.setdefault(position, state) != state:
            variable = model.variables[position]
            raise ImpossibleEvidence(
                f"{variable.name!r} is set to {variable.states[state]!r} and observed as "
                f"{variable.states[states[position]]!r}; give it in do or in evidence alone"
            )
    wanted = None if targets is None else _targets(model, targets)
    if likelihoods is None and not choices:
        return Question(states, frozenset(forced), {}, 0.0, wanted, choices, of_bins)
    given = {at: np.bincount(own, minlength=len(model.variables[at])).astype(float) for at, own in choices.items()}
    for name, own in () if likelihoods is None else _items("likelihoods", likelihoods, "weights"):
        position = model.position(name)
        given[position] = _weights(model.variables[position], own) * given.get(position, 1)
    weights, log_scale = {}, 0.0
    for position, own in given.items():
        scale = own[states[position]] if position in states else own.max()
        if scale == 0:
            raise ImpossibleEvidence(
                f"the likelihood of {model.names[position]!r} is 0 for every state that it can have; "
                "give one a positive weight"
            )
        log_scale += log(scale)
        if position not in states:
            weights[position] = own / scale
    return Question(states, frozenset(forced), weights, log_scale, wanted, choices, of_bins)


def _items(argument: str, given: Any, what: str) -> Iterable[tuple[str, Any]]:
    if not hasattr(given, "items"):
        raise NatbnError(f"{argument} is {given!r}; give a dict of {what} by variable")
    return given.items()


def _states(
    model: Model, argument: str, given: Evidence, choices: dict[int, list[int]] | None, of_bins: dict[str, Any]
) -> dict[int, int]:
    """The single states. Several go to `choices`, where they are allowed."""
    states = {}
    for name, label in _items(argument, given, "states"):
        position = model.position(name)
        variable = model.variables[position]
        if (state := variable.find(label)) is not None:
            states[position] = state
            if variable.cuts is not None:
                of_bins[name] = label
        elif isinstance(label, list | tuple | Set | range) or np.ndim(label) == 1:
            several = sorted(set(map(variable.index, label)))
            if len(several) == 1:
                states[position] = several[0]
            elif several and choices is not None:
                choices[position] = several
            else:
                wanted = "one state" if choices is None else "at least one state"
                raise NatbnError(f"{argument} gives {name!r} the states {label!r}; give it {wanted}")
        elif choices is None or not _is_gap(label):
            variable.index(label)
    return states


def _is_gap(label: object) -> bool:
    """As in a row of a data frame, where it means that the variable was not observed."""
    return label is None or (isinstance(label, float | np.floating) and bool(np.isnan(label)))


def _targets(model: Model, names: Iterable[str]) -> tuple[int, ...]:
    if isinstance(names, set | frozenset) or not isinstance(names, Iterable):
        raise NatbnError(f"the variables asked for are {names!r}; give a list of names")
    listed = [names] if isinstance(names, str) else list(names)
    targets = tuple(map(model.position, listed))
    if len(set(targets)) < len(targets):
        raise NatbnError(f"the variables asked for are {listing(listed)}; list each once")
    return targets


def _weights(variable: Variable, given: Any) -> Floats:
    ordered = given
    if hasattr(given, "items"):
        by_state = {variable.index(label): weight for label, weight in given.items()}
        ordered = [by_state.get(state) for state in range(len(variable))]
    try:
        weights = np.array(ordered, np.float64)
    except TypeError, ValueError, OverflowError:
        weights = np.empty(0)
    if weights.shape != (len(variable),) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise NatbnError(
            f"the likelihood of {variable.name!r} is {given!r}; "
            f"give a finite, non-negative weight for each of {listing(variable.states)}"
        )
    return weights


def impossible(model: Model, question: Question) -> ImpossibleEvidence:
    """The error for evidence that is proven impossible."""
    parts = [
        f"{'do ' * (at in question.intervened)}{model.names[at]}={model.variables[at].states[state]!r}"
        for at, state in islice(question.states.items(), 11)
    ]
    for at, choices in question.choices.items():
        parts.append(f"{model.names[at]} in [{listing(model.variables[at].states[state] for state in choices)}]")
    parts += [f"a likelihood of {model.names[at]}" for at in question.likelihoods if at not in question.choices]
    given = ", ".join(parts if len(parts) <= 10 else [*parts[:10], "..."])
    return ImpossibleEvidence(f"the evidence {given} has probability 0; drop or change an observation")
