"""Mutual information between a target and each other variable, from one query for each state of the target."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from natbn.errors import ImpossibleEvidence, NatbnError, check_positive
from natbn.inference.analysis.rankings import PRINTED_ROWS, Ask, Ranking, open_target, tabled
from natbn.inference.compiled import Compiled
from natbn.inference.posterior import Absent, Posterior
from natbn.inference.questions import Question, impossible
from natbn.words import bar, percent, shortener, shown
from natbn_core.arrays import Floats

_TINY = 1e-300


class InformationGain(Ranking, Mapping[str, float]):
    """By variable: the nats that observing it tells of the target, for each unit of its cost. The largest is first."""

    target: str
    entropy: float
    """The target's, given the evidence. No variable tells more."""
    standard_errors: dict[str, float] | None
    """Of estimated gains, or None if they are exact."""

    def __init__(
        self, target: str, entropy: float, nats: dict[str, float], errors: dict[str, float] | None, costs: Any
    ) -> None:
        self.target, self.entropy, self._nats, self._costs = target, entropy, nats, costs
        self._gains = self._for_each_unit(nats)
        self.standard_errors = errors and self._for_each_unit(errors)

    def _for_each_unit(self, values: dict[str, float]) -> dict[str, float]:
        return {name: own / self._costs.get(name, 1) for name, own in values.items()} if self._costs else values

    @property
    def exact(self) -> bool:
        """Whether the gains are exact, and no estimates."""
        return not self.standard_errors

    @property
    def unit(self) -> str:
        """Of the gains."""
        return "nats/cost" if self._costs else "nats"

    @cached_property
    def _ranked(self) -> list[str]:
        return sorted(self._gains, key=self._gains.__getitem__, reverse=True)

    def __getitem__(self, variable: str) -> float:
        if variable not in self._gains:
            raise Absent(f"{variable!r} was not ranked: it is the target, observed, or no candidate")
        return self._gains[variable]

    def __iter__(self) -> Iterator[str]:
        return iter(self._ranked)

    def __len__(self) -> int:
        return len(self._gains)

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """A row for each variable: its `gain`, and the `share` of the target's entropy that it tells."""
        return [
            {"variable": name, "gain": self[name], "share": min(1.0, self._nats[name] / (self.entropy or 1))}
            | ({"cost": self._costs.get(name, 1.0)} if self._costs else {})
            | ({"standard_error": self.standard_errors[name]} if self.standard_errors else {})
            for name in self._ranked[:most]
        ]

    def table(self, most: int = PRINTED_ROWS) -> str:
        """The first `most` variables, as text."""
        records, costly, short = self.records(most), bool(self._costs), shortener(self._ranked[:most])
        rows = [
            [short(own["variable"]), bar(own["gain"] / (records[0]["gain"] or 1)), f"{own['gain']:#.3g}"]
            + [f"± {own.get('standard_error', 0):.2g}"] * (not self.exact)
            + [f"{own.get('cost', 0):g}"] * costly
            + [percent(own["share"])]
            for own in records
        ]
        names = ["", "", self.unit, *[""] * (not self.exact), *["cost"] * costly, "share"]
        heading = f"What each variable tells of {shown(self.target)}, whose entropy is {self.entropy:.3g} nats"
        return tabled([heading + " (estimated)" * (not self.exact)], [names, *rows], len(self), most, range(2, 6))


def information_gain(compiled: Compiled, ask: Ask, question: Question, target: str, costs: Any) -> InformationGain:
    """As `Network.information_gain`. The question's targets are the candidates."""
    model, position = compiled.model, open_target(compiled.model, question, target)
    costs = {} if costs is None else _checked_costs(compiled, costs)
    asked = range(len(model.names)) if question.targets is None else question.targets
    starts: Any = (
        compiled.starts if question.targets is None else np.cumsum([0, *map(compiled.sizes.__getitem__, asked)])
    )
    given: dict[int, Posterior] = {}
    for state in range(compiled.sizes[position]):
        with suppress(ImpossibleEvidence):
            given[state] = ask(question.given({position: state}))
    if not given:
        raise impossible(model, question)
    chances, errors = np.array([own.probabilities for own in given.values()]), None
    if exact := all(own.exact for own in given.values()):
        logs = np.array([own.log_evidence for own in given.values()])
        weights = np.exp(logs - np.logaddexp.reduce(logs))
    else:
        own = ask(question._replace(targets=(position,)))
        weights, weight_errors = own.probabilities[list(given)], own.errors[list(given)]
    mean = weights @ chances
    ratios = np.log((chances + _TINY) / (mean + _TINY))
    # With these two terms, which sum to 0, no cell is negative, and so weak ties lose no digits.
    divergences = np.add.reduceat(chances * ratios - chances + mean, starts[:-1], axis=1)
    nats = np.maximum(weights @ divergences, 0)
    if not exact:
        spread = np.array([own.errors for own in given.values()])
        slopes = np.abs(np.log((chances + spread + _TINY) / (mean + weights @ spread + _TINY)))
        bounds = spread * (slopes + spread / (np.maximum(chances, spread) + _TINY))
        errors = np.add.reduceat(weights @ bounds, starts[:-1]) + weight_errors @ np.abs(divergences - nats)

    def by_name(values: Floats) -> dict[str, float]:
        pairs = zip(asked, values.tolist(), strict=True)
        return {model.names[at]: value for at, value in pairs if at != position and at not in question.states}

    entropy = abs(float(weights @ np.log(weights + _TINY)))
    return InformationGain(target, entropy, by_name(nats), None if errors is None else by_name(errors), costs)


def _checked_costs(compiled: Compiled, costs: Any) -> dict[str, float]:
    if not hasattr(costs, "items"):
        raise NatbnError(f"costs is {costs!r}; give a dict of costs by variable")
    names, position = compiled.model.names, compiled.model.position
    return {names[position(name)]: check_positive(f"the cost of {name!r}", cost) for name, cost in costs.items()}
