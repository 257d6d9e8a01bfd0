"""What the default learner reaches on held-out data, and how long it takes."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import Any

import natbn
from bench.harness import Row, density_set, public_network
from bench.rivals import bnlearn, fresh, pyagrum, tables_on
from bench.sources import recovery_task

# Test log-likelihoods from Rooshenas and Lowd, "Learning Sum-Product Networks with Direct and Indirect
# Variable Interactions": WinMine, and ID-SPN.
PUBLISHED = {
    "nltcs": (-6.02, -6.02),
    "plants": (-12.65, -12.54),
    "baudio": (-40.50, -39.79),
    "jester": (-53.85, -52.86),
    "accidents": (-26.32, -26.98),
    "dna": (-80.65, -81.21),
}
PEER_SCORES = {"k2": "k2", "bde": "bdeu", "bic": "bic"}


def timed_learn(records: natbn.Dataset, **options: Any) -> tuple[float, natbn.Network]:
    start = time.perf_counter()
    net = natbn.learn(fresh(records), **{"threads": 1, **options})
    return time.perf_counter() - start, net


def recovery(seeds: range = range(1, 11)) -> Iterator[Row]:
    for variant in ("plain", "leak", "shuffled states", "10% missing"):
        times, errors, peer_times, peer_errors = [], [], [], []
        for seed in seeds:
            source, train, test = recovery_task(seed, variant)
            truth = source.log_likelihood(test).mean()
            seconds, net = timed_learn(train)
            times.append(seconds)
            errors.append(truth - net.log_likelihood(test).mean())
            if variant != "10% missing" and (peer := pyagrum(train)):
                peer_times.append(peer.seconds)
                peer_errors.append(truth - tables_on(peer.arcs, train, "k2").log_likelihood(test).mean())
        note = f"mean KL {mean(errors):.3f}" + (f" against {mean(peer_errors):.3f}" if peer_errors else "")
        peer = ("pyAgrum, K2", mean(peer_times)) if peer_times else ("", None)
        yield Row("Recover NAT networks", f"80 variables, 5,000 rows, {variant}", mean(times), *peer, note)


def density(data: Path) -> Iterator[Row]:
    for name, (winmine, spn) in PUBLISHED.items():
        records, test = density_set(data, name, "test")
        seconds, net = timed_learn(records)
        note, peer = f"{net.log_likelihood(test).mean():.3f}; WinMine {winmine:.2f}, ID-SPN {spn:.2f}", None
        if peer := bnlearn(records, "hc", "k2"):
            note += f", bnlearn {tables_on(peer.arcs, records, 'k2').log_likelihood(test).mean():.3f}"
        yield Row.beside("Test log-likelihood", name, seconds, "bnlearn, K2", peer, note)


def other_networks(data: Path) -> Iterator[Row]:
    for name in ("alarm", "child", "hepar2", "win95pts"):
        source = public_network(data, name)
        test = source.sample(100_000, seed=2)
        for rows in (1_000, 20_000):
            train = source.sample(rows, seed=1)
            seconds, net = timed_learn(train)
            rivals = [
                (tables_on(peer.arcs, train, ours).log_likelihood(test).mean(), f"bnlearn {search}, {theirs}", peer)
                for search in ("hc", "tabu")
                for theirs, ours in PEER_SCORES.items()
                if (peer := bnlearn(train, search, theirs))
            ]
            best, setting, peer = max(rivals, default=(None, "", None))
            note = f"{net.log_likelihood(test).mean():.3f}" + (f" against {best:.3f}, the best of 6" if best else "")
            yield Row.beside("Test log-likelihood", f"{name}, {rows:,} rows", seconds, setting, peer, note)


def run(data: Path) -> Iterator[Row]:
    yield from recovery()
    yield from density(data)
    yield from other_networks(data)
