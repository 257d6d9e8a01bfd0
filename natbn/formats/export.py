"""What all writers of other tools' formats share: NATs as tables, and tables as text."""

from collections import Counter
from collections.abc import Collection, Iterator
from math import prod

from natbn.errors import TooLarge, amount
from natbn.model.decomposition import decomposed
from natbn.model.expansion import table_of
from natbn.model.families import Nat, Table
from natbn.model.model import Model
from natbn_core.arrays import Floats

MAX_EXPANDED_CELLS = 2**23  # At 17 digits a cell, about as many as the largest readable file holds.
_WAY_OUT = "gates=True (--gates) writes the equivalent network of gate variables, which stays small"


def exported(model: Model, gates: bool, compact: Collection[int] = ()) -> Model:
    """The model with tables, or gate variables, in place of every NAT but the `compact` ones."""
    nats = [child for child, family in enumerate(model.families) if isinstance(family, Nat) and child not in compact]
    if not nats:
        return model
    if gates:
        return decomposed(model, nats)
    cells = {child: prod(model.shape(child)) for child in nats}
    if sum(cells.values()) > MAX_EXPANDED_CELLS:
        widest = max(nats, key=cells.__getitem__)
        raise TooLarge(
            f"as a table, the NAT of {model.names[widest]!r} has {amount(cells[widest])} cells, "
            f"and the limit for all NATs together is {MAX_EXPANDED_CELLS:,}; {_WAY_OUT}"
        )
    families = list(model.families)
    for child in nats:
        families[child] = Table(families[child].parents, table_of(model, child, way_out=_WAY_OUT))
    return Model(model.variables, families, trusted=True)


def row_texts(table: Floats, separator: str = " ") -> Iterator[str]:
    """Each row of a table, the last parent varying fastest, in the fewest digits that read back the same."""
    numbers = map(repr, (table + 0.0).ravel().tolist())  # The sum turns -0.0, which some readers refuse, to 0.0.
    return map(separator.join, zip(*[numbers] * table.shape[-1], strict=True))


def layered(model: Model) -> list[tuple[int, int]]:
    """A place in pixels for each variable, a layer below its parents, so that an editor does not pile them up."""
    layers, widths = [0] * len(model.names), Counter[int]()
    for child in model.order:
        layers[child] = max((layers[parent] + 1 for parent in model.parents[child]), default=0)
    places = []
    for layer in layers:
        places.append((20 + 130 * widths[layer], 20 + 100 * layer))
        widths[layer] += 1
    return places
