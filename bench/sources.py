"""Generated workloads."""

import numpy as np

import natbn


def recovery_task(seed: int, variant: str = "plain") -> tuple[natbn.Network, natbn.Dataset, natbn.Dataset]:
    """A source as in the experiment of Xiang and Sun, its columns in random order, and rows to train and test on."""
    source = natbn.random_network(80, max_parents=12, extra_arcs=0.05, seed=seed)
    rng = np.random.default_rng(seed)
    names = rng.permutation(source.variables).tolist()
    families = {name: source.family(name) for name in names}
    for name, family in families.items():
        if variant == "leak" and isinstance(family, natbn.Nat):
            rate = rng.uniform(0.01, 0.1)
            leak = [[1 - rate, *rate * rng.dirichlet(np.ones(len(source.states(name)) - 1))]]
            families[name] = natbn.Nat(natbn.dual(family.tree, natbn.LEAK), family.single_causals | {natbn.LEAK: leak})
    source = natbn.Network({name: source.states(name) for name in names}, families)
    train, test = source.sample(5_000, seed=seed), source.sample(50_000, seed=seed + 1_000)
    if variant == "shuffled states":
        orders = {name: [source.states(name)[at] for at in rng.permutation(len(source.states(name)))] for name in names}
        train = natbn.Dataset(train, states=orders)
    if variant == "10% missing":
        gaps = rng.random(train.codes.shape) < 0.1
        train = natbn.Dataset.from_codes(train.variables, np.where(gaps, -1, train.codes))
    return source, train, test


def diagnosis_network(seed: int, diseases: int = 600, findings: int = 4000) -> natbn.Network:
    """Rare diseases d0, d1, ... and leaky noisy-OR findings f0, f1, ..., in the shape of QMR-DT.

    After Shwe and others, "Probabilistic Diagnosis Using a Reformulation of the INTERNIST-1/QMR Knowledge Base". A
    finding has five causes in the median, and a few have over a hundred. The numbers are random.
    """
    rng = np.random.default_rng(seed)
    priors = np.exp(rng.uniform(np.log(1e-5), np.log(0.02), diseases))
    families: dict[str, natbn.Table | natbn.Nat] = {
        f"d{at}": natbn.Table([], [1 - p, p]) for at, p in enumerate(priors)
    }
    for finding in range(findings):
        count = int(np.clip(5 * np.exp(1.2 * rng.normal()), 1, diseases // 3))
        leaves = [*(f"d{at}" for at in rng.permutation(diseases)[:count]), natbn.LEAK]
        chances = [*rng.beta(0.8, 1.3, count).clip(0.02, 0.99), 10 ** -rng.uniform(1, 6)]
        rows = {leaf: [[1 - chance, chance]] for leaf, chance in zip(leaves, chances, strict=True)}
        families[f"f{finding}"] = natbn.Nat(natbn.dual(*leaves), rows)
    return natbn.Network(dict.fromkeys(families, (0, 1)), families)


def patient(net: natbn.Network, seed: int, positive: int, negative: int = 50) -> dict[str, int]:
    """Some of the findings that a few diseases of `diagnosis_network` bring about, and some that are absent."""
    rng, diseases = np.random.default_rng(seed), [name for name in net.variables if not net.parents(name)]
    present = rng.permutation(diseases)[: 2 + positive // 15].tolist()
    record = net.sample(1, do={name: int(name in present) for name in diseases}, seed=seed).codes[0].tolist()
    shown = dict(zip(net.variables[len(diseases) :], record[len(diseases) :], strict=True))
    names = rng.permutation(list(shown)).tolist()
    on = [name for name in names if shown[name] and set(present) & set(net.parents(name))]
    return dict.fromkeys(on[:positive], 1) | dict.fromkeys([name for name in names if not shown[name]][:negative], 0)


def with_gaps(records: natbn.Dataset, share: float, seed: int) -> natbn.Dataset:
    """With a share of the cells missing, completely at random."""
    gaps = np.random.default_rng(seed).random(records.codes.shape) < share
    return natbn.Dataset.from_codes(records.variables, np.where(gaps, -1, records.codes))


def binned_gaussians(seed: int, rows: int, columns: int = 24, levels: int = 7, factors: int = 3) -> np.ndarray:
    """Normal columns that share a few factors, each cut into levels of equal weight."""
    rng = np.random.default_rng(seed)
    loadings = rng.normal(0, 0.8, (factors, columns))
    values = rng.normal(size=(rows, factors)) @ loadings + rng.normal(size=(rows, columns))
    return values.argsort(axis=0).argsort(axis=0) * levels // rows
