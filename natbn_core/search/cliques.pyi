from typing import Self, final

from natbn_core.inference.junction import JunctionTree

@final
class Cliques:
    def __new__(cls, tree: JunctionTree, limit: float) -> Self: ...
    @property
    def order(self) -> list[int]: ...
    @property
    def spare(self) -> float: ...
