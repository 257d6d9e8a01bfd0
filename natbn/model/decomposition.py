"""NATs written out as chains of small tables, joined by gate variables."""

from collections.abc import Iterable
from functools import partial
from itertools import count

from natbn.model.families import Table, check_table_size
from natbn.model.model import Model
from natbn.model.variable import Variable
from natbn_core.inference.cutting import piece_tables


def decomposed(model: Model, children: Iterable[int] | None = None) -> Model:
    """An equivalent network of tables, of a size linear in each NAT's causes. Gate variables follow the others.

    A gate variable holds the level that part of a NAT gives, or "none" while no cause in that part is active.
    Given `children`, only their NATs are split.
    """
    variables, families = list(model.variables), list(model.families)
    taken = {name.casefold() for name in model.names}
    for child in model.gates if children is None else children:
        effect, gates = model.names[child], model.gates[child]
        names = [*model.families[child].parents, effect]
        fresh = (name for number in count(1) if (name := f"{effect}_gate{number}").casefold() not in taken)
        check = partial(check_table_size, effect, way_out="the native JSON format keeps it as a NAT")
        *steps, (last_inputs, last_table) = piece_tables(gates, model.shape(child), 0, check)
        states = [*(f"level{level}" for level in range(len(gates.order))), "none"]
        for inputs, table in steps:
            names.append(next(fresh))
            taken.add(names[-1].casefold())
            variables.append(Variable(names[-1], states[: table.shape[-1]]))
            families.append(Table([names[at] for at in inputs], table))
        families[child] = Table([names[at] for at in last_inputs], last_table)
    return Model(variables, families, trusted=True)
