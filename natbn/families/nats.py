"""What the fit of a family's NAT aims at, and how large one may be."""

from collections.abc import Sequence
from typing import NamedTuple

from natbn.errors import TooLarge
from natbn_core.nat.search import TreeSearch

MAX_PARAMETERS = 4_096
"""Of a NAT that is fitted: each step solves a linear system of this size."""

type NatSearch = TreeSearch[Aim]


class Aim(NamedTuple):
    """What a fit maximises and what the search may vary. `natbn_core/nat/fit.pxd` explains each field."""

    prior: float = 1.0
    leak_prior: float = 1.0
    laplace: bool = True
    tolerance: float = 0.1
    slack: float = 2.0
    tries: int = 4
    learn_states: bool = True
    listed_share: float = 0.9
    grading: float = 0.0
    only_dual: bool = False
    leak_on_top: bool = False


def n_single_causals(cause_sizes: Sequence[int], n_levels: int, leak: bool = True) -> int:
    """The free parameters of a NAT."""
    return (sum(cause_sizes) - len(cause_sizes) + leak) * (n_levels - 1)


def check_nat_size(name: str, cause_sizes: Sequence[int], n_levels: int) -> None:
    """Refuse to fit a NAT past the size limit."""
    if (size := n_single_causals(cause_sizes, n_levels)) > MAX_PARAMETERS:
        raise TooLarge(
            f"a NAT for {name!r} has {size:,} single-causals, and the limit for fitting is {MAX_PARAMETERS:,}; "
            "give it fewer parents, or merge states"
        )
