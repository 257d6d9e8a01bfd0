"""Several networks of the same variables as one value."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from natbn.errors import NatbnError, TooLarge
from natbn.model.graph import pair_shares
from natbn.model.model import Model

MAX_MEMBERS = 1_000


class Mixture:
    """An even mixture of `members`, and `info`: plain JSON values that say where it came from."""

    def __init__(self, members: Iterable[Model], info: Mapping[str, Any] | None = None) -> None:
        self.members, self.info = tuple(members), dict(info or {})
        if not self.members:
            raise NatbnError("the ensemble has no members; give at least one network")
        check_members(len(self.members))
        self.variables = self.members[0].variables
        for at, member in enumerate(self.members):
            if not member.shares_variables(self.members[0]):
                raise NatbnError(f"members 0 and {at} differ in their variables; all need the same states and bins")

    @cached_property
    def shares(self) -> dict[tuple[int, int], float]:
        """As `pair_shares`."""
        return pair_shares([member.parents for member in self.members])

    @cached_property
    def typical(self) -> int:
        """The member whose pairs differ least from those of the others."""

        def agreement(at: int) -> float:
            families = enumerate(self.members[at].parents)
            return sum(self.shares[parent, child] - 0.5 for child, own in families for parent in own)

        return max(range(len(self.members)), key=agreement)

    def __eq__(self, other: object) -> bool:
        return self.members == other.members if isinstance(other, Mixture) else NotImplemented


def check_members(count: int) -> None:
    """Refuse more members than the limit."""
    if count > MAX_MEMBERS:
        raise TooLarge(f"an ensemble of {count:,} networks is past the limit of {MAX_MEMBERS:,}")
