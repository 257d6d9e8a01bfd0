"""How far each finding moved a target."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from natbn.inference.analysis.rankings import PRINTED_ROWS, Ask, Ranking, findings, tabled
from natbn.inference.posterior import Absent, Marginal, Posterior
from natbn.inference.questions import Question
from natbn.model.model import Model
from natbn.words import largest, percent, points, shortener, shown

_PRINTED_STATES = 6


class EvidenceImpact(Ranking, Mapping[str, Marginal]):
    """`[finding][state]`: the target's posterior, minus what it would be without that finding. The largest is first."""

    target: str
    posterior: Marginal
    """The target's, given all findings."""
    findings: dict[str, str]
    """Each in words, by variable."""
    standard_errors: dict[str, Marginal] | None
    """Of estimated impacts, or None if they are exact."""

    def __init__(self, model: Model, question: Question, whole: Posterior, without: dict[int, Posterior]) -> None:
        [self.target] = whole
        variable, names = model.variables[model.position(self.target)], model.names
        shifts = {at: whole.probabilities - own.probabilities for at, own in without.items()}
        ranked = sorted(shifts, key=lambda at: -np.abs(shifts[at]).sum())
        self.posterior, self.standard_errors = whole[self.target], None
        self.findings = {names[at]: words for at, words in findings(model, question).items()}
        self._shifts = {names[at]: Marginal(variable, shifts[at]) for at in ranked}
        if not all(own.exact for own in (whole, *without.values())):
            self.standard_errors = {names[at]: Marginal(variable, whole.errors + without[at].errors) for at in ranked}

    @property
    def exact(self) -> bool:
        """Whether the impacts are exact, and no estimates."""
        return self.standard_errors is None

    def __getitem__(self, finding: str) -> Marginal:
        if finding not in self._shifts:
            raise Absent(f"{finding!r} is not among the findings")
        return self._shifts[finding]

    def __iter__(self) -> Iterator[str]:
        return iter(self._shifts)

    def __len__(self) -> int:
        return len(self._shifts)

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """A row for each finding and each state of the target: the `impact`, and the posterior `without` it."""
        return [
            {"finding": name, "state": state, "impact": shift, "without": self.posterior[state] - shift}
            | ({"standard_error": self.standard_errors[name][state]} if self.standard_errors else {})
            for name in list(self)[:most]
            for state, shift in self[name].items()
        ]

    def table(self, most: int = PRINTED_ROWS) -> str:
        """The first `most` findings, as text."""
        states = list(self.posterior)
        moved = [sum(abs(own[state]) for own in self.values()) for state in states]
        states = [states[at] for at in largest(moved, _PRINTED_STATES)]
        short = shortener(states, 24)
        names = ["", *(f"{short(state)} ({percent(self.posterior[state])})" for state in states)]
        rows = [[self.findings[name], *(points(self[name][own]) for own in states)] for name in list(self)[:most]]
        heading = [f"How far each finding moved {shown(self.target)}, in percentage points"]
        if self.standard_errors:
            worst = max(max(own.values()) for own in self.standard_errors.values())
            heading.append(f"Estimated, with standard errors up to {100 * worst:.2g} points")
        return tabled(heading, [names, *rows], len(self), most, range(1, len(names)))


def evidence_impact(model: Model, ask: Ask, question: Question, target: str) -> EvidenceImpact:
    """As `Network.evidence_impact`."""
    question = question._replace(targets=(model.position(target),))
    whole = ask(question)
    return EvidenceImpact(model, question, whole, {at: ask(question.without(at)) for at in findings(model, question)})
