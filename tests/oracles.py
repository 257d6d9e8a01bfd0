"""Slow and obvious twins of natbn's arithmetic, and small random networks to try them on."""

from collections import Counter, defaultdict
from itertools import product
from math import fsum, lgamma, log

import numpy as np

import natbn


def random_tree(rng, leaves):
    """Any NAT over the leaves, by joining two at a time."""
    nodes = list(leaves)
    while len(nodes) > 1:
        left, right = (nodes.pop(rng.integers(len(nodes))) for _ in range(2))
        nodes.append((natbn.dual, natbn.direct)[rng.integers(2)](left, right))
    return nodes[0]


def random_nat(rng, states, parents, child, leak=True, shuffle=True):
    """A NAT whose inactive states and order are drawn too, if `shuffle`."""
    size = len(states[child])
    rows = {parent: rng.dirichlet(np.ones(size), len(states[parent]) - 1) for parent in parents}
    if leak:
        rows[natbn.LEAK] = rng.dirichlet(np.ones(size), 1)
    inactive = {parent: states[parent][rng.integers(len(states[parent]))] for parent in parents} if shuffle else None
    order = [states[child][at] for at in rng.permutation(size)] if shuffle else None
    return natbn.Nat(random_tree(rng, rows), rows, inactive=inactive, order=order)


def small_network(seed, size=6, most_parents=4, most_states=3, nat_share=0.5):
    """A mix of tables and NATs, with and without leaks, listed in no particular order."""
    rng = np.random.default_rng(seed)
    names = [f"v{at}" for at in range(size)]
    states = {name: [f"s{at}" for at in range(rng.integers(2, most_states + 1))] for name in names}
    ranked = [names[at] for at in rng.permutation(size)]
    families = {}
    for rank, child in enumerate(ranked):
        parents = [ranked[at] for at in rng.permutation(rank)[: rng.integers(most_parents + 1)]]
        if len(parents) > 1 and rng.random() < nat_share:
            families[child] = random_nat(rng, states, parents, child, leak=rng.random() < 0.7)
        else:
            shape = [len(states[parent]) for parent in parents]
            families[child] = natbn.Table(parents, rng.dirichlet(np.ones(len(states[child])), shape))
    return natbn.Network(states, families)


def naive_table(net, child):
    """A family as an array, a NAT's from the gate equations, one configuration at a time."""
    family = net.family(child)
    if isinstance(family, natbn.Table):
        return family.probabilities
    states = net.states(child)
    order = [states.index(state) for state in family.order or states]

    def tails(tree, given):
        """P(level >= k) for k = 1, 2, ..., or None if no cause below is active."""
        if isinstance(tree, natbn.Gate):
            inputs = [tail for branch in tree.inputs if (tail := tails(branch, given)) is not None]
            if not inputs:
                return None
            return np.prod(inputs, axis=0) if tree.kind == "direct" else 1 - np.prod(1 - np.array(inputs), axis=0)
        row = 0
        if tree is not natbn.LEAK:
            inactive = family.inactive.get(tree, net.states(tree)[0])
            if given[tree] == inactive:
                return None
            row = [state for state in net.states(tree) if state != inactive].index(given[tree])
        return np.cumsum(family.single_causals[tree][row][order][::-1])[::-1][1:]

    rows = []
    for configuration in product(*map(net.states, family.parents)):
        tail = tails(family.tree, dict(zip(family.parents, configuration, strict=True)))
        by_level = -np.diff(np.zeros(len(states) - 1) if tail is None else tail, prepend=1, append=0)
        rows.append(np.maximum(by_level, 0)[np.argsort(order)])
    return np.reshape(rows, [len(net.states(member)) for member in (*family.parents, child)])


def naive_joint(net):
    """The joint distribution, one axis a variable."""
    operands = []
    for child in net.variables:
        operands += [naive_table(net, child), [net.variables.index(v) for v in (*net.parents(child), child)]]
    return np.einsum(*operands, list(range(len(net.variables))))


def naive_counts(dataset, parents, child):
    """A family's frequency table."""
    members = [*parents, child]
    counts = np.zeros([len(dataset.variables[member]) for member in members])
    np.add.at(counts, tuple(dataset.codes[:, members].T), 1 if dataset.weights is None else dataset.weights)
    return counts


def dirichlet_term(dataset, parents, child, exponent):
    """The log Dirichlet integral over the rows that were seen or, for exponent 0, their maximised log-likelihood."""
    rows = defaultdict(Counter)
    weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
    for (*given, state), weight in zip(dataset.codes[:, [*parents, child]].tolist(), weights.tolist(), strict=True):
        if weight:
            rows[tuple(given)][state] += weight
    mass, terms = exponent * len(dataset.variables[child]), []
    for row in rows.values():
        if exponent:
            terms += [lgamma(mass), -lgamma(mass + row.total())]
            terms += [lgamma(exponent + count) - lgamma(exponent) for count in row.values()]
        else:
            terms += [count * log(count / row.total()) for count in row.values()]
    return fsum(terms)


def one_nat(seed, sizes, n_levels, *, shuffle=False, leak=True):
    """Even, independent causes c0, c1, ... of the given sizes, and a random NAT for the effect e."""
    states = {f"c{at}": list(range(size)) for at, size in enumerate(sizes)}
    families = {name: natbn.Table([], np.full(len(own), 1 / len(own))) for name, own in states.items()}
    states["e"] = list(range(n_levels))
    nat = random_nat(np.random.default_rng(seed), states, list(families), "e", leak, shuffle)
    return natbn.Network(states, families | {"e": nat})


def some_evidence(net, rng, most=4):
    """Some cells of a sampled record, which are therefore possible together."""
    record = net.sample(1, seed=int(rng.integers(1000))).codes[0]
    chosen = rng.permutation(len(record))[: rng.integers(most + 1)]
    return {net.variables[at]: net.states(net.variables[at])[record[at]] for at in chosen}


def weighed(net, evidence, likelihoods=()):
    """The joint distribution, times the evidence."""
    joint = naive_joint(net)
    vectors = [(name, np.isin(net.states(name), state)) for name, state in evidence.items()]
    for name, vector in [*vectors, *dict(likelihoods).items()]:
        joint = joint * np.reshape(vector, [-1 if other == name else 1 for other in net.variables])
    return joint


def marginals(net, joint, targets=None):
    """Those of a weighed joint distribution, end to end."""
    axes = range(joint.ndim) if targets is None else map(net.variables.index, targets)
    return np.concatenate([np.einsum(joint, range(joint.ndim), [axis]) for axis in axes]) / joint.sum()


def diagnosis(seed, n_causes, n_findings, *, levels=2, sizes=(2,), gates=(natbn.dual,), share=0.6, rare=0.1, leak=True):
    """Independent causes c0, c1, ... and findings f0, f1, ..., each one gate over a share of the causes."""
    rng = np.random.default_rng(seed)
    states = {f"c{at}": list(range(rng.choice(sizes))) for at in range(n_causes)}
    causes, families = list(states), {}
    for cause in causes:
        present = rare * rng.dirichlet(np.ones(len(states[cause])))[1:]
        families[cause] = natbn.Table([], [1 - present.sum(), *present])
    for at in range(n_findings):
        own = [causes[at] for at in rng.permutation(n_causes)[: max(2, rng.binomial(n_causes, share))]]
        rows = {cause: rng.dirichlet(np.ones(levels), len(states[cause]) - 1) for cause in own}
        rows |= {natbn.LEAK: rng.dirichlet([30, *[0.5] * (levels - 1)], 1)} if leak else {}
        states[f"f{at}"], families[f"f{at}"] = list(range(levels)), natbn.Nat(gates[at % len(gates)](*rows), rows)
    return natbn.Network(states, families)


def cause_joint(net, evidence):
    """The joint distribution of a two-layer network's causes with the evidence on its findings."""
    causes = [name for name in net.variables if not net.parents(name)]
    operands = [part for at, cause in enumerate(causes) for part in (net.table(cause), [at])]
    for finding, state in evidence.items():
        operands += [net.table(finding)[..., state], [causes.index(cause) for cause in net.parents(finding)]]
    return np.einsum(*operands, list(range(len(causes))))
