"""The answer to a query."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from natbn.errors import NatbnError, listing
from natbn.inference.compiled import Compiled
from natbn.inference.questions import Question
from natbn.model.labels import Label
from natbn.model.variable import Variable
from natbn_core.arrays import Floats


class Absent(NatbnError, KeyError):
    """A name or label that a result lacks."""

    __str__ = NatbnError.__str__


class Marginal(dict[Label, float]):
    """A number for each state of a variable. It finds a label in any spelling."""

    def __init__(self, variable: Variable, values: Floats) -> None:
        super().__init__(zip(variable.states, values.tolist(), strict=True))
        self._variable = variable

    def __missing__(self, label: Label) -> float:
        try:
            return dict(self)[self._variable.states[self._variable.index(label)]]
        except NatbnError as error:
            raise Absent(*error.args) from None

    def __contains__(self, label: object) -> bool:
        return self._variable.find(label) is not None

    def get(self, label: Any, default: Any = None) -> Any:
        """The number for a state, or `default` if there is no such state."""
        return default if self._variable.find(label) is None else self[label]


def estimated(method: str, errors: Floats) -> str:
    """How an estimate was made and how good it is, in words."""
    return f"estimated by {method}, with standard errors up to {errors.max(initial=0):.2g}"


class Posterior(Mapping[str, Marginal]):
    """Each target's distribution: `posterior[variable][state]`."""

    probabilities: Floats
    """The targets' marginals, end to end."""
    log_evidence: float
    """The log-probability of the evidence, with any likelihoods as they were given."""
    standard_errors: Floats | None
    """Of estimated `probabilities`, laid out as they are. None if they are exact."""
    log_evidence_error: float
    """The standard error of `log_evidence`."""
    effective_samples: float | None
    """How many independent draws an estimate is worth. None if the answer was not sampled."""
    method: str
    """How the answer was found, in words."""

    def __init__(
        self,
        compiled: Compiled,
        question: Question,
        probabilities: Floats,
        log_evidence: float,
        errors: Floats | None = None,
        log_evidence_error: float = 0.0,
        effective_samples: float | None = None,
        method: str = "exact",
    ) -> None:
        self._variables, self._question = compiled.model.variables, question
        probabilities.setflags(write=False)
        self.probabilities, self.log_evidence = probabilities, log_evidence + question.log_scale
        self.standard_errors, self.log_evidence_error = errors, log_evidence_error
        self.effective_samples, self.method = effective_samples, method

    @property
    def exact(self) -> bool:
        """Whether the answer is exact, and no estimate."""
        return self.standard_errors is None

    @property
    def evidence(self) -> dict[str, Label | list[Label]]:
        """The states that were observed or set. Evidence of several states is a list."""
        variables = self._variables
        several = {
            variables[at].name: [variables[at].states[s] for s in own] for at, own in self._question.choices.items()
        }
        return several | {
            variables[at].name: variables[at].states[state] for at, state in self._question.states.items()
        }

    def mean(self, variable: str) -> float:
        """The expected number, for a target that is binned or whose states are numbers.

        It is as exact as the probabilities are. A variable that was given as a number has that number.
        """
        chances = list(self[variable].values())
        if variable in (given := self._question.numbers):
            return given[variable]
        return float(self._places[variable][0].values() @ chances)

    def standard_error(self, variable: str) -> Marginal:
        """A target's standard errors, by state. They are 0 if the answer is exact."""
        return self._marginal(variable, self.errors)

    @property
    def errors(self) -> Floats:
        """The `standard_errors`, or zeros if the answer is exact."""
        return np.zeros(len(self.probabilities)) if self.standard_errors is None else self.standard_errors

    @cached_property
    def _places(self) -> dict[str, tuple[Variable, int]]:
        targets, places, start = self._question.targets, {}, 0
        for variable in self._variables if targets is None else map(self._variables.__getitem__, targets):
            places[variable.name], start = (variable, start), start + len(variable)
        return places

    def _marginal(self, name: str, values: Floats) -> Marginal:
        if name not in self._places:
            raise Absent(f"the posterior has no variable {name!r}; its targets are {listing(self._places)}")
        variable, start = self._places[name]
        return Marginal(variable, values[start : start + len(variable)])

    def __getitem__(self, variable: str) -> Marginal:
        return self._marginal(variable, self.probabilities)

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        kind = "exact" if self.standard_errors is None else estimated(self.method, self.standard_errors)
        lines = [f"Posterior ({kind}), log evidence {round(self.log_evidence, 10) + 0:.6g}"]
        for name in list(self)[:50]:
            lines.append(f"  {name}: " + ", ".join(f"{state} {value:.4g}" for state, value in self[name].items()))
        return "\n".join(lines + [f"  and {len(self) - 50:,} more"] * (len(self) > 50))
