"""Exact NML for whole networks. Variables are numbered from 0, and an arc is a (parent, child) pair."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natbn.errors import DataError, NatbnError, TooLarge, check_choice, check_whole
from natbn.nml.checks import as_whole, require
from natbn.nml.regret import log_regret
from natbn_core.arrays import Floats
from natbn_core.nml import normalisers
from natbn_core.nml.regret import log_choose

MAX_STEPS = 2 * 10**9
_STORED = 200  # The steps charged for each number held in an array, so that the limit bounds memory too.


class _Sum(NamedTuple):
    """A log normaliser that is yet to be computed, and the logarithm of the steps that it takes."""

    log_steps: float
    compute: Callable[[], float]


def log_regret_naive_bayes(classes: int, features: ArrayLike, n: int) -> float:
    """The log normaliser for `n` records of a class with `classes` states and features with `features[i]` states."""
    sizes = [check_whole("classes", classes, 1), *_sizes("features", features)]
    return log_regret_network(sizes, [(0, child) for child in range(1, len(sizes))], n)


def log_regret_network(states: ArrayLike, arcs: Iterable[tuple[int, int]], n: int, *, method: str = "auto") -> float:
    """The log normaliser for `n` records of a network whose variable v has `states[v]` states.

    With `method="auto"`, each connected part is summed as a multinomial, as Naive Bayes, as a tree or, if a
    variable has two parents, by enumeration. "enumerate" always does the last. `TooLarge` names a cost past the limit.
    """
    check_choice("method", method, ("auto", "enumerate"))
    sizes, n = _sizes("states", states), check_whole("n", n)
    parents = _parents(sizes, arcs)
    if n == 0:
        return 0.0
    sums = []
    for part in _parts(parents):
        if method == "enumerate" or any(len(parents[v]) > 1 for v in part):
            sums.append(_enumeration(sizes, {v: parents[v] for v in part}, n))
        else:
            sums.append(_tree(sizes, part, n))
    digits = np.logaddexp.reduce([0.0, *(item.log_steps for item in sums)]) / math.log(10)
    if digits > math.log10(MAX_STEPS):
        raise TooLarge(
            f"the exact normaliser of this network for {n:,} records takes about 10^{digits:.1f} steps; the limit is "
            f"10^{math.log10(MAX_STEPS):.1f}. Use fewer records, states or arcs, or the score 'fnml' or 'qnml'"
        )
    return math.fsum(item.compute() for item in sums)


def code_length(records: ArrayLike, states: ArrayLike, arcs: Iterable[tuple[int, int]] = ()) -> float:
    """The NML code length of `records` (a row a record, each cell the index of a state) under a network."""
    sizes, arcs, cells = _sizes("states", states), list(arcs), as_whole("records", records, 0)
    if cells.ndim != 2 or cells.shape[1] != len(sizes):
        raise DataError(f"records has shape {cells.shape}; give a row for each record, of {len(sizes)} cells")
    require("records", cells, cells < np.array(sizes, float), "less than its variable's number of states")
    length = log_regret_network(sizes, arcs, len(cells))
    for child, parents in enumerate(_parents(sizes, arcs)):
        group, log_counts = np.zeros(len(cells), np.intp), [len(cells) * math.log(len(cells) or 1)]
        for v in [*parents, child]:
            _, group, counts = np.unique(group + 1j * cells[:, v], return_inverse=True, return_counts=True)
            log_counts.append(float(counts @ np.log(counts)))
        length += log_counts[-2] - log_counts[-1]
    return float(length)


def _sizes(name: str, states: ArrayLike) -> list[int]:
    sizes = as_whole(name, states, 1)
    if sizes.ndim != 1:
        raise NatbnError(f"{name} has shape {sizes.shape}; give a list with each variable's number of states")
    return [int(size) for size in sizes]


def _parents(sizes: list[int], arcs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Each variable's parents, less the arcs at variables of one state, which change no likelihood."""
    parents: list[set[int]] = [set() for _ in sizes]
    for arc in arcs:
        ends = as_whole("an arc", arc, 0)
        if ends.shape != (2,) or ends.max() >= len(sizes):
            raise NatbnError(f"an arc is {arc!r}; give (parent, child), each from 0 to {len(sizes) - 1}")
        parents[int(ends[1])].add(int(ends[0]))
    try:
        TopologicalSorter(dict(enumerate(parents))).prepare()
    except CycleError as error:
        raise NatbnError(f"the arcs form the cycle {' → '.join(map(str, error.args[1]))}; remove one") from None
    return [sorted(p for p in own if min(sizes[p], sizes[v]) > 1) for v, own in enumerate(parents)]


def _parts(parents: list[list[int]]) -> Iterator[dict[int, list[int]]]:
    """Each connected part, as the variables first reached from each one, breadth first from the best connected."""
    neighbours = [list(own) for own in parents]
    for child, own in enumerate(parents):
        for parent in own:
            neighbours[parent].append(child)
    seen: set[int] = set()
    for root in sorted(range(len(parents)), key=lambda v: -len(neighbours[v])):
        if root not in seen:
            seen.add(root)
            part, queue = {}, [root]
            for v in queue:
                part[v] = [other for other in neighbours[v] if other not in seen]
                seen.update(part[v])
                queue += part[v]
            yield part


def _log_cell_weights(n: int) -> Floats:
    """log(hʰ e⁻ʰ / h!) for h = 0..n. Over a vector's counts, less that of their sum, they add up to the log of
    the vector's multinomial coefficient times its maximised likelihood."""
    h = np.arange(1, n)
    return np.cumsum(np.concatenate([[0, -1], h * np.log1p(1 / h) - 1]))


def _leaf_regrets(leaves: Iterable[int], n: int) -> Floats:
    """For h = 0..n records with one state of their parent, the regret of these leaves."""
    total = np.zeros(n + 1)
    for size, copies in Counter(leaves).items():
        total += copies * log_regret(size, np.arange(n + 1))
    return total


def _tree(sizes: list[int], children: dict[int, list[int]], n: int) -> _Sum:
    """Every rooting of a tree is the same model, so the root is an inner node and the leaves are as many as can be."""
    if len(children) <= 2:
        return _Sum(0, lambda: log_regret(math.prod(sizes[v] for v in children), n))
    root = next(iter(children))
    inner = [(v, child) for v in children for child in children[v] if children[child]]
    if not inner:
        return _naive_bayes(sizes[root], [sizes[leaf] for leaf in children[root]], n)

    def compute() -> float:
        weights = _log_cell_weights(n)
        messages: dict[int, Floats] = {}

        def gathered(v: int) -> tuple[Floats, float]:
            """The product of what v's children send, for each count vector of v, and the log of its scale."""
            leaves = _leaf_regrets((sizes[child] for child in children[v] if not children[child]), n)
            logs = _over_vectors(leaves, sizes[v]) + messages.pop(v, 0) + (v == root) * _over_vectors(weights, sizes[v])
            return np.exp(logs - logs.max()), logs.max()

        for v, child in reversed(inner):
            below, scale = gathered(child)
            sums = normalisers.edge_sum(sizes[v], sizes[child], np.exp(weights), below)
            messages[v] = messages.get(v, 0) + np.log(sums) + scale - _over_vectors(weights, sizes[v])
        terms, scale = gathered(root)
        return math.log(terms.sum()) + scale - weights[n]

    steps = [
        log_choose(n, float(sizes[v]) * sizes[child] - 1) + math.log(sizes[v] + sizes[child]) for v, child in inner
    ]
    return _Sum(float(np.logaddexp.reduce(steps)), compute)


def _over_vectors(terms: Floats, length: int) -> Floats:
    """Σ_k terms[f_k] for each vector f of `length` counts that sum to len(terms) − 1, in the kernel's order."""
    totals, left = np.zeros(1), np.array([len(terms) - 1])
    for _ in range(length - 1):
        source = np.repeat(np.arange(len(left)), left + 1)
        rest = np.arange(len(source)) - (np.cumsum(left + 1) - left - 1)[source]
        totals, left = totals[source] + terms[left[source] - rest], rest
    return totals + terms[left]


def _naive_bayes(classes: int, features: list[int], n: int) -> _Sum:
    """A convolution power, by squaring. Of the last convolution only one entry is needed, so two classes cost O(n)."""
    moves = "".join("s" + "m" * int(bit) for bit in f"{classes:b}"[1:])  # s squares, m multiplies.

    def compute() -> float:
        weights = _log_cell_weights(n)
        power = single = weights + _leaf_regrets(features, n)
        for at, step in enumerate(moves, 1):
            power = normalisers.log_convolve(power, power if step == "s" else single, n * (at == len(moves)))
        return power[0] - weights[n]

    return _Sum(math.log((len(moves) - 1) * n * n // 2 + n * (_STORED + 10 * len(set(features)))), compute)


def _enumeration(sizes: list[int], parents: dict[int, list[int]], n: int) -> _Sum:
    cells = math.prod(sizes[v] for v in parents)

    def compute() -> float:
        states, stride = {}, 1
        for v in parents:
            states[v] = np.arange(cells) // stride % sizes[v] * stride
            stride *= sizes[v]
        given = {v: sum((states[p] for p in own), np.zeros(cells, np.intp)) for v, own in parents.items()}
        places = np.column_stack([place for v in parents for place in (given[v] + states[v], given[v])])
        return math.log(normalisers.joint_sum(places, n))

    if cells == 1:
        return _Sum(0, lambda: 0.0)
    tables = log_choose(min(n, 1e300), min(cells - 1, 1e300))
    return _Sum(np.logaddexp(tables, math.log(_STORED * (cells + n))) + math.log(2 * len(parents)), compute)
