"""An ensemble in words."""

from collections.abc import Iterable

from natbn.drawing import text
from natbn.model.mixture import Mixture
from natbn.words import aligned, bar, counted, percent

_LEAST_SHOWN = 0.5


def summary(mixture: Mixture) -> str:
    """The size of an ensemble."""
    members = mixture.members
    arcs = round(sum(len(own) for member in members for own in member.parents) / len(members))
    size = f"{counted(len(members), 'network')} of {counted(len(mixture.variables), 'variable')}"
    return f"{size}, with {counted(arcs, 'arc')} on average"


def explain(mixture: Mixture, variables: Iterable[str] | None = None) -> str:
    """The pairs that at least half of the members join, and the typical member. `variables` narrows both."""
    typical = mixture.members[mixture.typical]
    asked = None if variables is None else [variables] if isinstance(variables, str) else list(variables)
    member, names, short = text.explain(typical, asked), typical.names, typical.shortener()
    rows = [
        [f"{short(names[one])} -- {short(names[other])}", bar(share), percent(share)]
        for (one, other), share in mixture.shares.items()
        if one < other and share >= _LEAST_SHOWN and (asked is None or names[one] in asked or names[other] in asked)
    ]
    pairs = ["Joined by at least half of them", *(aligned(rows, right=[2]) or ["  no pair"])]
    return "\n\n".join([summary(mixture), "\n".join(pairs), f"The typical one is member {mixture.typical}", member])
