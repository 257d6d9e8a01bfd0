"""The experiment of Xiang and Sun, by their learner and by the default one."""

from collections.abc import Iterator
from pathlib import Path

from bench.harness import Row
from natbn.evaluation.experiment import experiment


def run(data: Path, networks: int = 30) -> Iterator[Row]:
    for score, search in (("xiang-sun", "hill-climb"), ("bayes", "order")):
        report = experiment(networks, score=score, search=search)
        means, workload = report.means, f"{networks} networks, {score}, {search}"
        note = f"error {means['error']:.4f} (the paper: 0.025), KL {means['kl']:.3f}"
        if means["impossible_records"]:
            note += f" without {means['impossible_records']:.2%} of records, which have probability 0"
        yield Row("Experiment: learn", workload, means["learn_seconds"], note=note)
        for twin, peer, note in (
            ("source_twin_seconds", "natbn on the source's tables", "the paper: 36 times"),
            ("twin_seconds", "natbn on its own tables", ""),
        ):
            if speedup := report.speedup(twin):
                yield Row("Experiment: query", workload, means[twin] / speedup, peer, means[twin], note)
