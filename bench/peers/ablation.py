"""The order search without each of its stages in turn."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

import natbn
from bench.harness import Row, density_set
from bench.peers.quality import timed_learn
from bench.sources import recovery_task
from natbn.learning.search import courses, stages

STAGES = [
    stages.climb_tables,
    stages.join_parities,
    stages.reorder,
    stages.grow_nats,
    stages.question_states,
    stages.refine_families,
    stages.free_states,
    stages.perturb,
]


def _without(stage: stages.Stage | None) -> Callable[..., list[courses.Phase]]:
    def course(*arguments: Any) -> list[courses.Phase]:
        phases = courses.order_search(*arguments)
        return [phase._replace(stages=[own for own in phase.stages if own is not stage]) for phase in phases]

    return course


def _split(path: Path) -> tuple[natbn.Dataset, natbn.Dataset]:
    """Each column's gaps become a state, so that the search alone is measured. Every third row is held out."""
    table = natbn.Dataset(path)
    codes, held = table.codes + 1, np.arange(len(table)) % 3 == 0
    whole = natbn.Dataset(codes, states={f"V{at + 1}": range(column.max() + 1) for at, column in enumerate(codes.T)})
    return whole.take(~held), whole.take(held)


def run(data: Path) -> Iterator[Row]:
    variants = "plain", "leak", "shuffled states"
    groups: dict[str, list[Any]] = {
        "recovery": [recovery_task(seed, variant)[1:] for seed in range(11, 16) for variant in variants],
        "density": [density_set(data, name, "valid") for name in ("nltcs", "plants", "dna")],
        "small": [_split(data / "tables" / name) for name in ("titanic.csv", "house-votes-84.data")],
    }
    groups["small"].append(_split(data / "tables" / "agaricus-lepiota.data"))
    whole: dict[str, Any] = {}
    for stage in None, *STAGES:
        for group, tasks in groups.items():
            with patch.dict(courses.SEARCHES, order=_without(stage)):
                runs = [
                    (*min((timed_learn(train) for _ in range(2)), key=itemgetter(0)), test) for train, test in tasks
                ]
            figures = np.mean([(t, net.learning["total"], net.log_likelihood(test).mean()) for t, net, test in runs], 0)
            if stage is None:
                whole[group] = figures
            else:
                _, score, fit = figures - whole[group]
                note = f"score {score:+,.0f}; held out {fit:+.4f} a row"
                yield Row(f"Without `{stage.__name__}`", group, figures[0], "all stages", whole[group][0], note)
