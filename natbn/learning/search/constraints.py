"""What the user allows a search to do, checked before it starts. Sets of variables are bits of an int."""

from collections.abc import Iterable, Iterator, Sequence

from natbn.errors import NatbnError, check_whole, listing
from natbn.inference.exact.plans import MAX_QUERY_CELLS
from natbn.model.gates import Gates
from natbn.model.graph import Parents, topological_order
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn.network import Network

type Arcs = Iterable[Sequence[str]]


def members(mask: int) -> Iterator[int]:
    """The variables in a set, rising."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def position(name: object, positions: dict[str, int], what: str) -> int:
    """The index of a column that an option names."""
    if not isinstance(name, str) or name not in positions:
        raise NatbnError(f"{what} names {name!r}, which is none of the columns {listing(positions)}")
    return positions[name]


def parents_of(arcs: Arcs | Network, names: Sequence[str], what: str) -> list[list[int]]:
    """Each variable's parents under a list of (parent, child) pairs, in the order given."""
    positions = {name: at for at, name in enumerate(names)}
    parents: list[list[int]] = [[] for _ in names]
    if isinstance(arcs, str) or not isinstance(arcs, Iterable | Network):
        raise NatbnError(f"{what} is {arcs!r}; give a list of (parent, child) pairs")
    if isinstance(arcs, set | frozenset):  # Its order, and so that of the parents, would change from run to run.
        arcs = sorted(arcs, key=repr)
    for arc in arcs.arcs if isinstance(arcs, Network) else arcs:
        if isinstance(arc, str | set) or not hasattr(arc, "__len__") or len(arc) != 2:
            raise NatbnError(f"{what} holds {arc!r}; give a list of (parent, child) pairs")
        parent, child = (position(name, positions, what) for name in arc)
        if parent not in parents[child]:
            parents[child].append(parent)
    return parents


def _trees_of(model: Model, variables: Sequence[Variable], graph: Parents) -> dict[int, Gates]:
    """A model's NATs for those families of a graph that have the same parents and states, in whatever order."""
    trees = {}
    for child, own in enumerate(graph):
        at = model.positions.get(variables[child].name, -1)
        if at in model.gates and len(model.parents[at]) == len(own):
            given = [*model.parent_variables(at), model.variables[at]]
            places = [_places(old, variables[member]) for old, member in zip(given, (*own, child), strict=True)]
            if all(places):
                trees[child] = model.gates[at].renumbered(places)
    return trees


def _places(old: Variable, new: Variable) -> list[int]:
    """Where each state stands in another variable, or nothing unless the two have the same states."""
    places = [place for place in map(new.find, old.states) if place is not None]
    return places if len(old) == len(set(places)) == len(new) and old.cuts == new.cuts else []


class Constraints:
    """For each child: the parents that it may have, those that it must have, and those that it starts with."""

    def __init__(
        self,
        variables: Sequence[Variable],
        required: Arcs = (),
        forbidden: Arcs = (),
        tiers: Iterable[Iterable[str]] | None = None,
        max_parents: int | None = None,
        start: Arcs | Network | None = None,
        empty: Iterable[int] = (),
        max_query_cells: int | None = None,
    ) -> None:
        names = [variable.name for variable in variables]
        everyone = (1 << len(names)) - 1
        self.max_parents = len(names) if max_parents is None else check_whole("max_parents", max_parents)
        self.allowed = [everyone ^ 1 << child for child in range(len(names))]
        self.record: dict[str, object] = {} if max_parents is None else {"max_parents": self.max_parents}
        """The options that were given, as a network records them."""
        self.max_parents = min(self.max_parents, len(names))
        self.max_query_cells = max_query_cells
        if max_query_cells is not None:
            self.record["max_query_cells"] = self.max_query_cells = check_whole("max_query_cells", max_query_cells, 1)
            if max_query_cells > MAX_QUERY_CELLS:
                raise NatbnError(f"max_query_cells is {max_query_cells:,}; it must be at most {MAX_QUERY_CELLS:,}")
        for child, banned in enumerate(self._noted(forbidden, names, "forbidden")):
            self.allowed[child] &= ~sum(1 << parent for parent in banned)
        if tiers is not None:
            self._apply_tiers(tiers, names)
        self.start = self._noted(required, names, "required")
        self.required = [sum(1 << parent for parent in own) for own in self.start]
        self._check(names, "the required arcs")
        if start is not None:
            for own, more in zip(self.start, self._noted(start, names, "start"), strict=True):
                own[:] = more + [parent for parent in own if parent not in more]
            self._check(names, "the start's arcs" + " with the required ones" * any(self.required))
        self.has_start = start is not None
        self.trees = _trees_of(start.model, variables, self.start) if isinstance(start, Network) else {}
        """The start's NATs, by child."""
        recorded = start.learning.get("elimination_order", ()) if isinstance(start, Network) else ()
        self.start_order = [names.index(name) for name in recorded if name in names]
        """The order of elimination under which the start fitted its own `max_query_cells`."""
        # A constant or empty column says nothing, and nothing can be said of it.
        constant = sum(
            {1 << at for at, variable in enumerate(variables) if len(variable) == 1} | {1 << at for at in empty}
        )
        for child in range(len(names) if constant else 0):
            self.allowed[child] &= self.required[child] | (0 if constant >> child & 1 else ~constant)

    def _noted(self, arcs: Arcs | Network, names: list[str], what: str) -> list[list[int]]:
        parents = parents_of(arcs, names, what)
        if any(parents):
            self.record[what] = [[names[at], names[child]] for child, own in enumerate(parents) for at in own]
        return parents

    def _apply_tiers(self, tiers: Iterable[Iterable[str]], names: list[str]) -> None:
        positions = {name: at for at, name in enumerate(names)}
        later, listed = 0, list[list[str]]()
        for tier in reversed(list(tiers)) if isinstance(tiers, Iterable) else [tiers]:
            if isinstance(tier, str) or not isinstance(tier, Iterable):
                raise NatbnError(f"tiers holds {tier!r}; give a list of lists of columns, the earliest first")
            own = sum({1 << position(name, positions, "tiers") for name in tier})
            if own & later:
                raise NatbnError(f"{names[next(members(own & later))]!r} stands in two tiers; give it one")
            for child in members(own):
                self.allowed[child] &= ~later
            later |= own
            listed.insert(0, [names[member] for member in members(own)])
        self.record["tiers"] = listed

    def _check(self, names: list[str], what: str) -> None:
        if not any(self.start):
            return
        topological_order(self.start, names, what)
        for child, own in enumerate(self.start):
            if len(own) > self.max_parents:
                raise NatbnError(
                    f"{what} give {names[child]!r} {len(own)} parents, but max_parents is {self.max_parents}"
                )
            for parent in own:
                if not self.allowed[child] >> parent & 1:
                    raise NatbnError(
                        f"{names[parent]!r} -> {names[child]!r} is one of {what}, but forbidden or tiers rule it out"
                    )
