"""The analyses that need nothing but queries, which networks and ensembles share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from natbn.inference.analysis.impact import EvidenceImpact, evidence_impact
from natbn.inference.analysis.information import InformationGain, information_gain
from natbn.inference.analysis.rankings import Ask
from natbn.inference.compiled import Compiled
from natbn.inference.exact.plans import MEMORY_LIMIT
from natbn.inference.limits import TOLERANCE, Limits
from natbn.inference.questions import Evidence, read_question


class Diagnosing(ABC):
    """A model that answers queries."""

    @property
    @abstractmethod
    def _compiled(self) -> Compiled:
        """Of a network with the model's variables."""

    @abstractmethod
    def _ask(self, limits: Limits) -> Ask:
        """The model's `query`."""

    def information_gain(
        self,
        target: str,
        evidence: Evidence | None = None,
        *,
        candidates: Iterable[str] | None = None,
        costs: Mapping[str, float] | None = None,
        tolerance: float = TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> InformationGain:
        """Each unobserved variable's mutual information with the target, in nats, the largest first.

        `candidates` are the variables to rank. With `costs`, a gain is for each unit of cost, which is 1 where none is
        given. The other options are those of the queries behind it, one for each state of the target.
        """
        compiled, ask = self._compiled, self._ask(Limits.checked(tolerance, memory_limit, seed, threads))
        return information_gain(compiled, ask, read_question(compiled.model, evidence, candidates), target, costs)

    def evidence_impact(
        self,
        target: str,
        evidence: Evidence,
        *,
        tolerance: float = TOLERANCE,
        seed: int | None = 0,
        threads: int | None = None,
        memory_limit: float = MEMORY_LIMIT,
    ) -> EvidenceImpact:
        """`[finding][state]`: the target's posterior, minus what it would be without that finding.

        The options are those of the queries behind it, one for each finding.
        """
        model, ask = self._compiled.model, self._ask(Limits.checked(tolerance, memory_limit, seed, threads))
        return evidence_impact(model, ask, read_question(model, evidence), target)
