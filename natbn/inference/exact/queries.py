"""Exact answers to single questions."""

from collections.abc import Iterable
from contextlib import suppress
from math import inf
from typing import Any

import numpy as np

from natbn.inference.compiled import Compiled
from natbn.inference.exact.findings import Underflow
from natbn.inference.exact.plans import SHARED_CELLS, Plan, Planner, affordable, findings_plan, seen_effects
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question, impossible
from natbn_core.arrays import Floats
from natbn_core.inference.junction import JunctionTree, predict_effects
from natbn_core.inference.likeliest import likeliest


def marginals(planner: Planner, question: Question, memory_limit: float, *, patient: bool = True) -> Posterior:
    """The posterior of each target. `patient` is as in `Planner.plan`."""
    try:
        return _run(planner.compiled, question, planner.plan(question, memory_limit, patient=patient))
    except Underflow:
        return _run(planner.compiled, question, planner.plan(question, memory_limit, patient=patient, passes=False))


def by_findings(compiled: Compiled, question: Question, memory_limit: float) -> Posterior | None:
    """The posterior of each target, if a pass over the findings can give it."""
    with suppress(Underflow):
        if plan := findings_plan(compiled, question, memory_limit):
            return _run(compiled, question, plan)
    return None


def _run(compiled: Compiled, question: Question, plan: Plan) -> Posterior:
    probabilities, log_evidence = np.empty(compiled.first_state[-1]), 0.0
    for tree in plan.trees:
        log_evidence = tree.propagate(
            question.states, question.likelihoods, None if question.targets == () else probabilities
        )
        if log_evidence == -inf:
            raise impossible(compiled.model, question)
    if plan.effects:
        predict_effects(compiled.packed, plan.effects, probabilities)
    if question.targets is not None:
        probabilities = probabilities[compiled.places(question.targets)]
    return Posterior(compiled, question, probabilities, log_evidence)


def joint(compiled: Compiled, question: Question, memory_limit: float) -> Floats:
    """The joint posterior of the targets."""
    targets, states = question.targets or (), question.states
    tree = tree_of(compiled, question, (), memory_limit, joint=targets)
    affordable(
        tree, "the exact joint posterior", memory_limit, "ask for fewer variables, raise memory_limit or tolerance"
    )
    shape = [compiled.sizes[target] for target in targets]
    hidden = np.ones([size for target, size in zip(targets, shape, strict=True) if target not in states])
    if tree.propagate(states, question.likelihoods, None, hidden.reshape(-1)) == -inf:
        raise impossible(compiled.model, question)
    posterior = np.zeros(shape)
    posterior[tuple(states.get(target, slice(None)) for target in targets)] = hidden
    return posterior


def most_probable(
    compiled: Compiled, question: Question, count: int, memory_limit: float
) -> list[tuple[float, dict[int, int]]]:
    """The likeliest states of the hidden targets, each after its log-probability with the evidence.

    Gate variables must be summed out before any cause is maximised. So where all are targets, NATs stay whole.
    """
    if question.targets is None:
        tree = tree_of(compiled, question, range(len(compiled.sizes)), memory_limit, gate_variables=False)
    else:
        tree = tree_of(compiled, question, question.targets, memory_limit, late=question.targets)
    way_out = 'observe more variables, raise memory_limit, or take the best that method="auto" finds'
    affordable(tree, "the most probable explanation", memory_limit, way_out)
    if found := likeliest(tree, question.states, question.likelihoods, count):
        return found
    raise impossible(compiled.model, question)


def tree_of(
    compiled: Compiled, question: Question, targets: Iterable[int], memory_limit: float, **options: Any
) -> JunctionTree:
    """One tree for these targets and all of the evidence. It is not built if it does not fit."""
    hidden, options = [*targets, *question.likelihoods], {"effort": 0.5, **options}
    options["order"] = compiled.elimination_order

    def plant(cells: float, **more: Any) -> JunctionTree:
        return JunctionTree(compiled.packed, hidden, question.observed, question.intervened, cells, **options, **more)

    if "effects" in options or not compiled.model.gates:
        return plant(memory_limit / 8)
    if (tree := plant(min(memory_limit / 8, SHARED_CELLS))).built and tree.memory <= memory_limit:
        return tree
    return plant(memory_limit / 8, effects=seen_effects(compiled, question))
