"""The likeliest joint states of some variables: by a junction tree, by branch and bound, or by a search of queries."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count as numbers
from math import exp, inf, log
from typing import Any, NamedTuple

import numpy as np

from natbn.errors import ImpossibleEvidence, NatbnError, TooLarge, check_choice, check_whole
from natbn.inference import answers
from natbn.inference.analysis.rankings import PRINTED_ROWS, Ask, Ranking, tabled
from natbn.inference.compiled import Compiled
from natbn.inference.exact import queries
from natbn.inference.exact.plans import Planner
from natbn.inference.limits import Limits
from natbn.inference.questions import Question
from natbn.inference.results import Explanation
from natbn.model.edits import part_of
from natbn.model.graph import ancestral_set
from natbn.model.model import Model
from natbn.words import bar, percent, shortener, shown

MAX_EXPLANATIONS = 1_000
_SEARCH_BUDGET = 2e9  # Nanoseconds, roughly.
_SPARE_PARTS, _SPARE_ESTIMATES = 200, 4  # The parts that a search of queries opens, beyond two for each explanation.
_PRINTED_STATES = 8


class Candidate(NamedTuple):
    """The states of the hidden targets, with their log-probability together with the evidence."""

    log_probability: float
    states: dict[int, int]
    log_error: float = 0.0


class Likeliest(NamedTuple):
    """The best first. They are `proven` if no others are likelier."""

    found: list[Candidate]
    proven: bool = True


class Explanations(Ranking, list[tuple[Explanation, float]]):
    """Pairs of a state for each variable and their posterior probability, the likeliest first."""

    standard_errors: list[float] | None = None
    """Of estimated probabilities, or None if they are exact."""

    @property
    def exact(self) -> bool:
        """Whether these are proven the likeliest, and their probabilities are no estimates."""
        return self.standard_errors is None and all(states.exact for states, _ in self)

    def records(self, most: int | None = None) -> list[dict[str, Any]]:
        """A row for each explanation: its `states` by variable, and its `probability`."""
        return [
            {"states": dict(states), "probability": chance}
            | ({"standard_error": self.standard_errors[at]} if self.standard_errors else {})
            for at, (states, chance) in enumerate(self[:most])
        ]

    def to_pandas(self) -> Any:
        """A data frame with a column for each variable, and then the probability."""
        frame = super().to_pandas().drop(columns="states")
        for at, name in enumerate(self[0][0]):
            frame.insert(at, name, [states[name] for states, _ in self], allow_duplicates=True)
        return frame

    def table(self, most: int = PRINTED_ROWS) -> str:
        """The first `most` explanations: what they share, and then how each differs.

        Where many variables have one label, as most diseases have "no", that is said once.
        """
        first, listed = self[0][0], self[:most]
        [(usual, count)] = Counter(first.values()).most_common(1)
        heading = ["The likeliest explanations" if first.exact else "The best explanations found, not proven the best"]
        if self.standard_errors:
            heading.append(f"Probabilities are estimated, with standard errors up to {max(self.standard_errors):.2g}")
        if terse := count > _PRINTED_STATES:
            heading.append(f"A variable that is not named is {shown(usual)}")
        short = shortener([*first, *(state for states, _ in listed for state in states.values())], 40)

        def words(states: Explanation, names: Iterable[str]) -> str:
            names = [name for name in names if not terse or states[name] != usual]
            parts = [f"{short(name)} = {short(states[name])}" for name in names[:_PRINTED_STATES]]
            return ", ".join(parts) + f" and {len(names) - len(parts):,} more" * (len(names) > len(parts))

        varied = dict.fromkeys(name for name in first if any(states[name] != first[name] for states, _ in listed))
        shared = words(first, (name for name in first if name not in varied)) if varied else ""
        rows = [["", "in all", shared]] * bool(shared)
        rows += [[bar(chance), percent(chance, 1), words(own, varied or first) or "no more"] for own, chance in listed]
        return tabled(heading, rows, len(self), most, [1])


def checked_count(question: Question, k: object) -> int:
    """How many explanations are asked for, provided that it is within the limit."""
    if question.targets == ():
        raise NatbnError("variables is empty; give a list of names, or None for all")
    if (count := check_whole("k", k, 1)) > MAX_EXPLANATIONS:
        raise TooLarge(f"k is {count:,}; the limit is {MAX_EXPLANATIONS:,} explanations")
    return count


def labelled(model: Model, question: Question, states: dict[int, int], proven: bool) -> Explanation:
    """The targets' states by name, the observed among them too."""
    states, variables = states | question.states, model.variables
    targets = range(len(variables)) if question.targets is None else question.targets
    explanation = Explanation({variables[at].name: variables[at].states[states.get(at, 0)] for at in targets})
    explanation.exact = proven
    return explanation


def with_posteriors(model: Model, ask: Ask, question: Question, likeliest: Likeliest) -> Explanations:
    """The explanations as users get them."""
    evidence, found = ask(question._replace(targets=())), likeliest.found
    chances = [min(1.0, exp(own.log_probability - evidence.log_evidence)) for own in found]
    states = [labelled(model, question, own.states, likeliest.proven) for own in found]
    explanations = Explanations(zip(states, chances, strict=True))
    errors = [
        chance * (own.log_error + evidence.log_evidence_error) for chance, own in zip(chances, found, strict=True)
    ]
    explanations.standard_errors = errors if any(errors) else None
    return explanations


def likeliest(planner: Planner, question: Question, k: int, method: str, limits: Limits) -> Likeliest:
    """As `Network.explanations`."""
    check_choice("method", method, ("auto", "exact"))
    compiled, model, count = planner.compiled, planner.compiled.model, checked_count(question, k)

    def ask(own: Question) -> Any:
        return answers.marginals(planner, own, method, None, limits)

    if question.targets is not None and not _hidden(compiled, question):
        return Likeliest([Candidate(ask(question._replace(targets=())).log_evidence, {})])
    try:
        return Likeliest(
            [Candidate(*own) for own in queries.most_probable(compiled, question, count, limits.memory_limit)]
        )
    except TooLarge:
        named = {*(question.targets or model.order), *question.states}
        relevant = sorted(ancestral_set(model.parents, model.order, {*named, *question.likelihoods}))
        if named.issuperset(relevant):
            found = _by_branching(compiled, question, relevant, count, limits)
        else:
            found = by_queries(compiled, ask, question, count)
        if (method == "exact" or not limits.tolerance) and not found.proven:
            raise
    return found


def _hidden(compiled: Compiled, question: Question) -> list[int]:
    targets = range(len(compiled.sizes)) if question.targets is None else question.targets
    return [at for at in targets if at not in question.states and compiled.sizes[at] > 1]


def _by_branching(compiled: Compiled, question: Question, kept: list[int], count: int, limits: Limits) -> Likeliest:
    """For the network of the `kept` variables, in which nothing is summed out."""
    from natbn.inference.approximate.explanations import explain
    from natbn.inference.approximate.task import Task

    model, places = compiled.model, {at: place for place, at in enumerate(kept)}
    if len(kept) < len(model.names):
        compiled = Compiled(part_of(model, kept))

    def moved(own: Mapping[int, Any]) -> dict[int, Any]:
        return {places[at]: value for at, value in own.items()}

    asked = Question(moved(question.states), frozenset(), moved(question.likelihoods), 0, None, moved(question.choices))
    task = Task(compiled, asked, limits.memory_limit)
    with limits.working() as means:
        leaders = explain(task, _SEARCH_BUDGET, *means, count)
    found = [Candidate(own.log_probability, dict(zip(kept, own.states, strict=True))) for own in leaders.found]
    return Likeliest(found, leaders.exact)


def by_queries(compiled: Compiled, ask: Ask, question: Question, count: int) -> Likeliest:
    """Split the states into parts, and open the part that may hold the most, until none can hold a better one.

    A part's candidate takes each target's likeliest state. What is left of the part is split as in Lawler, "A Procedure
    for Computing the K Best Solutions to Discrete Optimization Problems and Its Application to the Shortest Path
    Problem".
    """
    hidden, order, found, exact = tuple(_hidden(compiled, question)), numbers(), list[Candidate](), True
    starts = np.cumsum([compiled.sizes[at] for at in hidden])
    parts: list[tuple[float, int, Callable[[], Question]]] = [(-inf, next(order), lambda: question)]
    for opened in numbers():
        least = found[-1].log_probability if len(found) == count else -inf
        if not parts or -parts[0][0] <= least:
            break
        if found and opened >= 2 * count + (_SPARE_PARTS if exact else _SPARE_ESTIMATES):
            return Likeliest(found, proven=False)
        part = heappop(parts)[2]()
        try:
            posterior = ask(part._replace(targets=hidden))
        except ImpossibleEvidence:
            if opened:
                continue
            raise
        marginals = dict(zip(hidden, np.split(posterior.probabilities, starts), strict=False))
        best, exact = {at: int(own.argmax()) for at, own in marginals.items()}, exact and posterior.exact
        ceiling = posterior.log_evidence + log(min((own.max() for own in marginals.values()), default=1))
        if ceiling <= least:
            continue
        with suppress(ImpossibleEvidence):
            whole = ask(part.given(best)._replace(targets=()))
            found.append(Candidate(whole.log_evidence, best, whole.log_evidence_error))
            found, exact = sorted(found, key=lambda own: -own.log_probability)[:count], exact and whole.exact
        for share, rest in _remainders(part, marginals, best):
            heappush(parts, (-min(ceiling, posterior.log_evidence + log(share)), next(order), rest))
    return Likeliest(found, exact)


def _remainders(
    part: Question, marginals: dict[int, Any], best: dict[int, int]
) -> Iterator[tuple[float, Callable[[], Question]]]:
    """The rest of a part: each piece agrees with `best` up to one target. Its explanations have at most that share."""
    shares = {at: float(np.delete(own, best[at]).max()) for at, own in marginals.items()}
    ranked = sorted((at for at in shares if shares[at] > 0), key=lambda at: -shares[at])
    for done, at in enumerate(ranked):

        def rest(done: int = done, at: int = at) -> Question:
            allowed = part.likelihoods.get(at, 1.0) * (np.arange(len(marginals[at])) != best[at])
            narrowed = part._replace(likelihoods=part.likelihoods | {at: allowed})
            return narrowed.given({earlier: best[earlier] for earlier in ranked[:done]})

        yield shares[at], rest
