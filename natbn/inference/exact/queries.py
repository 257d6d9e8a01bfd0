"""Exact answers to single questions."""

from __future__ import annotations

from math import inf, prod

import numpy as np

from natbn.errors import ImpossibleEvidence, NatbnError, TooLarge, check_positive
from natbn.inference.compiled import Compiled
from natbn.inference.exact.findings import Underflow
from natbn.inference.exact.plans import Plan, Planner, affordable, too_large
from natbn.inference.posterior import Posterior
from natbn.inference.questions import Question, describe
from natbn.model.labels import Label
from natbn_core.arrays import Floats
from natbn_core.inference.junction import JunctionTree, predict_effects


def _impossible(compiled: Compiled, question: Question) -> ImpossibleEvidence:
    return ImpossibleEvidence(
        f"the evidence {describe(compiled.model, question)} has probability 0; drop or change an observation"
    )


def marginals(planner: Planner, question: Question, memory_limit: float, *, patient: bool = True) -> Posterior:
    """The posterior of each target. `patient` is as in `Planner.plan`."""
    compiled = planner.compiled
    probabilities = np.empty(compiled.first_state[-1])

    def run(plan: Plan) -> float:
        for tree in plan.trees:
            log_evidence = tree.propagate(question.states, question.likelihoods, probabilities)
            if log_evidence == -inf:
                raise _impossible(compiled, question)
        if plan.effects:
            predict_effects(compiled.packed, plan.effects, probabilities)
        return log_evidence

    try:
        log_evidence = run(planner.plan(question, memory_limit, patient=patient))
    except Underflow:
        log_evidence = run(planner.plan(question, memory_limit, patient=patient, passes=False))
    return Posterior(compiled, question, probabilities, log_evidence + question.log_scale)


def joint(compiled: Compiled, question: Question, memory_limit: float) -> Floats:
    """The joint posterior of the targets."""
    targets, states, what = question.targets, question.states, "the joint posterior"
    way_out = "ask for fewer variables, raise memory_limit, or count the records of net.sample"
    if not targets:
        raise NatbnError("joint was given no variables; give a list of names")
    if len(targets) > 64:
        raise TooLarge(f"{what} of {len(targets):,} variables has more than an array's 64 axes; ask for fewer")
    shape = [compiled.sizes[target] for target in targets]
    if 8 * prod(shape) > check_positive("memory_limit", memory_limit):
        raise too_large(what, 8 * prod(shape), memory_limit, way_out)
    tree = JunctionTree(compiled.packed, (), states, (), memory_limit / 8, 0.5, targets)
    affordable(tree, what, memory_limit, way_out)
    hidden = np.ones([size for target, size in zip(targets, shape, strict=True) if target not in states])
    if tree.propagate(states, None, None, hidden.reshape(-1)) == -inf:
        raise _impossible(compiled, question)
    posterior = np.zeros(shape)
    posterior[tuple(states.get(target, slice(None)) for target in targets)] = hidden
    return posterior


def most_probable(compiled: Compiled, question: Question, memory_limit: float) -> dict[str, Label]:
    """The likeliest states of all variables. NATs stay whole, which sums their gate variables out first."""
    variables, limit = compiled.model.variables, check_positive("memory_limit", memory_limit) / 8
    tree = JunctionTree(compiled.packed, range(len(variables)), question.states, (), limit, 0.5, gate_variables=False)
    way_out = "observe more variables, raise memory_limit, or take each variable's likeliest state from query"
    chosen = affordable(tree, "the most probable explanation", memory_limit, way_out).maximise(question.states)
    if chosen is None:
        raise _impossible(compiled, question)
    chosen |= question.states
    return {variable.name: variable.states[chosen.get(at, 0)] for at, variable in enumerate(variables)}
