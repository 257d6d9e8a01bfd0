"""A whole network as a value, which inference, formats and drawing all take."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from natbn.errors import NatbnError, listing
from natbn.model.checks import checked_family
from natbn.model.families import Family, Nat, Table
from natbn.model.gates import Gates, to_gates
from natbn.model.graph import topological_order
from natbn.model.variable import Variable
from natbn.words import Shortener, shortener


class Model:
    """Variables, a family for each, and `info`: plain JSON values that say where the network came from.

    `trusted` skips the check of every row, for families that natbn has just computed.
    """

    def __init__(
        self,
        variables: Iterable[Variable],
        families: Iterable[Family],
        info: Mapping[str, Any] | None = None,
        *,
        trusted: bool = False,
    ) -> None:
        self.variables = tuple(variables)
        self.names = tuple(variable.name for variable in self.variables)
        self.positions = {name: position for position, name in enumerate(self.names)}
        self.info = dict(info or {})
        if not self.variables:
            raise NatbnError("the network has no variables; give at least one")
        if len(self.positions) < len(self.names):
            twice = next(name for position, name in enumerate(self.names) if self.positions[name] != position)
            raise NatbnError(f"two variables are named {twice!r}; give each its own name")
        self.families = tuple(families)
        self.parents = tuple(map(self._parents_of, self.names, self.families, strict=True))
        self.order = tuple(topological_order(self.parents, self.names))
        if not trusted:
            self.families = tuple(
                checked_family(family, self.parent_variables(child), self.variables[child])
                for child, family in enumerate(self.families)
            )

    def _parents_of(self, name: str, family: Family) -> tuple[int, ...]:
        if not isinstance(family, Table | Nat):
            raise NatbnError(f"the family of {name!r} is a {type(family).__name__}; give a natbn.Table or natbn.Nat")
        try:
            parents = tuple([self.positions[parent] for parent in family.parents])
        except KeyError, TypeError:
            stranger = next(parent for parent in family.parents if parent not in self.names)
            raise NatbnError(
                f"{name!r} has the parent {stranger!r}, which is none of the variables {listing(self.names)}"
            ) from None
        if len(set(parents)) < len(parents):
            raise NatbnError(f"the parents of {name!r} are {listing(family.parents)}; list each once")
        return parents

    def position(self, name: object) -> int:
        """The index of a variable. An unknown name is an error."""
        if not isinstance(name, str) or name not in self.positions:
            raise NatbnError(f"the network has no variable {name!r}; it has {listing(self.names)}")
        return self.positions[name]

    def positions_of(self, names: object) -> set[int]:
        """The indices of one variable or of several."""
        return set(map(self.position, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))

    def parent_variables(self, child: int) -> list[Variable]:
        """The parents of a variable, in its family's order."""
        return [self.variables[parent] for parent in self.parents[child]]

    def shape(self, child: int) -> tuple[int, ...]:
        """The shape that a variable's family has, or would have, as a table."""
        return tuple(len(self.variables[member]) for member in (*self.parents[child], child))

    @cached_property
    def gates(self) -> dict[int, Gates]:
        """The integer form of each NAT, by child."""
        return {
            child: to_gates(family, self.parent_variables(child), self.variables[child])
            for child, family in enumerate(self.families)
            if isinstance(family, Nat)
        }

    def shortener(self, most: int = 80) -> Shortener:
        """What shortens the names and states to about `most` characters, and keeps them distinct."""
        return shortener((label for own in self.variables for label in (own.name, *own.states)), most)

    def shares_variables(self, other: Model) -> bool:
        """Whether another model has the same states, bins and histograms."""
        pairs = zip(self.variables, other.variables, strict=False)
        return self.variables == other.variables and all(own.histogram == twin.histogram for own, twin in pairs)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return self.shares_variables(other) and self.families == other.families


def worth_of(info: Mapping[str, Any]) -> dict[str, Any]:
    """The part of `info` that still holds for an edited copy: how many records stand behind it."""
    record = info.get("learning")
    kept = {key: record[key] for key in ("records", "experience") if key in record} if isinstance(record, dict) else {}
    return {"learning": kept} if kept else {}
