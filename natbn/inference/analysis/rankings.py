"""What the results of an analysis share: they print as a table, and turn into a data frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

from natbn.errors import NatbnError
from natbn.extras import optional_module
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question
from natbn.model.model import Model
from natbn.words import aligned, shortener

type Ask = Callable[[Question], Posterior]
"""A network's or an ensemble's answer, within the user's limits."""

PRINTED_ROWS = 15


class Ranking(ABC):
    """A result whose largest entries come first."""

    @property
    @abstractmethod
    def exact(self) -> bool:
        """Whether no number in it is an estimate."""

    @abstractmethod
    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """Its rows, or the first `most` entries' rows, as plain values by column."""

    @abstractmethod
    def table(self, most: int = PRINTED_ROWS) -> str:
        """The first `most` entries, as text."""

    def to_pandas(self) -> Any:
        """The `records` as a data frame."""
        return optional_module("pandas").DataFrame(self.records())

    def __repr__(self) -> str:
        return self.table()


def tabled(heading: Sequence[str], rows: Sequence[Sequence[str]], total: int, most: int, right: Sequence[int]) -> str:
    """A heading, and the rows of the first `most` of `total` entries."""
    rest = [f"  and {total - most:,} more"] if total > most else []
    return "\n".join([*heading, *(aligned(rows, right) if total else ["  none"]), *rest])


def findings(model: Model, question: Question) -> dict[int, str]:
    """Each piece of evidence in words, by variable."""
    states = {**{at: [state] for at, state in question.states.items()}, **question.choices}
    labels = {at: [model.names[at], *map(model.variables[at].states.__getitem__, own)] for at, own in states.items()}
    short = shortener(chain(*labels.values()))
    return {at: f"{short(name)} = {' or '.join(map(short, own))}" for at, (name, *own) in labels.items()}


def open_target(model: Model, question: Question, target: str) -> int:
    """The position of a target that the evidence does not settle."""
    if (position := model.position(target)) in question.states:
        raise NatbnError(f"the target {target!r} stands in the evidence, which settles it; leave it out there")
    return position
