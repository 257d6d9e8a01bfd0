from collections.abc import Mapping
from typing import Generic, Self, TypeVar, final

from natbn_core.search.rules import Rules

_Score = TypeVar("_Score")

@final
class FamilyScorer(Generic[_Score]):
    fits_nats: bool
    doubts_states: bool
    def __new__(
        cls, score: _Score, aim: tuple[float, ...] | None, tables: bool, rules: Rules, config: Mapping[str, float]
    ) -> Self: ...
    @property
    def score(self) -> _Score: ...
    @property
    def rules(self) -> Rules: ...
    @property
    def has_nats(self) -> bool: ...
    @property
    def tolerance(self) -> float: ...
    def doubting(self) -> Self: ...

@final
class Scoring:
    def __new__(cls, scorer: FamilyScorer[object]) -> Self: ...
