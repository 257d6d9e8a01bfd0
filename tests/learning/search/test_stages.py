"""Each stage, on a table whose best network the search misses without it."""

import numpy as np
import pytest

import natbn
from natbn.learning.search import courses, stages
from oracles import small_network


def total_without(monkeypatch, stage, records, **options):
    def course(scorer, budget):
        phases = courses.order_search(scorer, budget)
        return [phase._replace(stages=[own for own in phase.stages if own is not stage]) for phase in phases]

    with monkeypatch.context() as patch:
        patch.setitem(courses.SEARCHES, "order", course)
        return natbn.learn(records, **options).learning["total"]


def gain_of(monkeypatch, stage, tables, **options):
    """Over several tables, since any one may be solved by luck."""
    return sum(
        natbn.learn(records, **options).learning["total"] - total_without(monkeypatch, stage, records, **options)
        for records in tables
    )


def shuffled(net, rows, seed, states=False):
    records, rng = net.sample(rows, seed=seed), np.random.default_rng(seed)
    columns = rng.permutation(len(records.variables))
    records = natbn.Dataset.from_codes([records.variables[at] for at in columns], records.codes[:, columns])
    orders = {name: [net.states(name)[at] for at in rng.permutation(len(net.states(name)))] for name in net.variables}
    return natbn.Dataset(records, states=orders) if states else records


def nat_tables(count, states=False):
    sources = (natbn.random_network(40, max_parents=10, extra_arcs=0.05, seed=seed) for seed in range(count))
    return [shuffled(source, 3000, 0, states) for source in sources]


def with_one_column_reversed(records):
    """In every eight, so that most families are right to trust the listed states."""
    return natbn.Dataset(records, states={column.name: column.states[::-1] for column in records.variables[::8]})


def test_hill_climbing_makes_a_network_of_the_least_effort(monkeypatch):
    assert gain_of(monkeypatch, stages.climb_tables, nat_tables(1), effort=1e-6) > 100


def test_parities_are_joined(monkeypatch):
    tables = np.random.default_rng(0).integers(0, 2, (3, 1000, 100))
    tables[..., 30] = tables[..., 5] ^ tables[..., 97]
    assert gain_of(monkeypatch, stages.join_parities, tables) > 600


def test_reordering_turns_arcs_that_hill_climbing_cannot(monkeypatch):
    tables = [shuffled(small_network(seed, size=25, nat_share=0), 3000, seed) for seed in range(4)]
    for later in "perturb", "refine_families":  # Both reorder too.
        monkeypatch.setattr(courses, later, stages.polish_trees)
    assert gain_of(monkeypatch, stages.reorder, tables, score="bdeu") > 10


def test_nats_grow_from_tables(monkeypatch):
    causes = [f"c{at}" for at in range(20)]
    rows = {cause: [[0.4, 0.6]] for cause in causes} | {natbn.LEAK: [[0.98, 0.02]]}
    families = {cause: natbn.Table([], [0.92, 0.08]) for cause in causes}
    families["e"] = natbn.Nat(natbn.dual(*causes, natbn.LEAK), rows)
    records = natbn.Network(dict.fromkeys(families, (0, 1)), families).sample(10_000, seed=0)
    for later in "refine_families", "free_states":  # Both grow the NATs whose trees they search.
        monkeypatch.setattr(courses, later, stages.join_parities)
    assert gain_of(monkeypatch, stages.grow_nats, [records], tiers=[causes, ["e"]]) > 100


def test_states_are_questioned(monkeypatch):
    assert gain_of(monkeypatch, stages.question_states, nat_tables(6, states=True)) > 10


def test_families_are_refined(monkeypatch):
    assert gain_of(monkeypatch, stages.refine_families, nat_tables(4)) > 10


def test_states_are_freed(monkeypatch):
    assert (
        gain_of(monkeypatch, stages.free_states, [with_one_column_reversed(records) for records in nat_tables(4)]) > 10
    )


def test_perturbation_leaves_a_local_optimum(monkeypatch):
    tables = [shuffled(natbn.random_network(30, max_parents=4, extra_arcs=1, seed=seed), 2000, 0) for seed in range(4)]
    assert gain_of(monkeypatch, stages.perturb, tables, local="table") > 10


@pytest.mark.parametrize("effort", [0.01, 0.5])
def test_work_follows_effort_and_repeats_at_any_number_of_threads(monkeypatch, effort):
    records, works, run = nat_tables(1)[0], [], courses.run

    def counted(phases, state, scorer, budget):
        run(phases, state, scorer, budget)
        works.append(budget.work)

    monkeypatch.setattr(courses, "run", counted)
    for options in {"effort": effort, "threads": 1}, {"effort": effort, "threads": 4}, {"effort": 10 * effort}:
        natbn.learn(records, **options)
    assert works[0] == works[1] < works[2]
