from typing import Never, final

@final
class Operator:
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...

ADOPT: Operator
POLISH: Operator
CHANGE_ARC: Operator
JOIN: Operator
REORDER: Operator
GROW_NAT: Operator
EXPLORE_NAT: Operator
FREE_NAT: Operator
REFINE: Operator
PERTURB: Operator
