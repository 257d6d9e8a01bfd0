"""`compress`: a network's tables become NATs."""

from numbers import Real
from typing import overload

from natbn.ensembles import Ensemble
from natbn.errors import NatbnError, check_choice, check_whole
from natbn.families.compression import nearest_nat
from natbn.families.nats import check_nat_size
from natbn.model.expansion import table_of
from natbn.model.families import Table
from natbn.model.gates import from_gates
from natbn.model.mixture import Mixture
from natbn.model.model import Model, worth_of
from natbn.network import Compression, Network
from natbn.parallel import Workers

_ROUNDING = 1e-12


@overload
def compress(
    net: Network, *, tolerance: float | None = ..., local: str = ..., seed: int = ..., threads: int | None = ...
) -> Network: ...
@overload
def compress(
    net: Ensemble, *, tolerance: float | None = ..., local: str = ..., seed: int = ..., threads: int | None = ...
) -> Ensemble: ...
def compress(
    net: Network | Ensemble,
    *,
    tolerance: float | None = 0.01,
    local: str = "nat",
    seed: int = 0,
    threads: int | None = None,
) -> Network | Ensemble:
    """A network in which each table of two or more parents is its nearest NAT, if every cell stays within `tolerance`.

    `tolerance=None` converts them all, and `local="noisy-max"` allows only one dual gate. The result's
    `compression` gives the distances of each table that was tried. An ensemble has each member compressed.
    """
    if isinstance(net, Ensemble):
        members = (compress(own, tolerance=tolerance, local=local, seed=seed, threads=threads) for own in net.members)
        return Ensemble.from_mixture(Mixture((own.model for own in members), worth_of(net.mixture.info)))
    if not isinstance(net, Network):
        raise NatbnError(f"net is a {type(net).__name__}; give a Network, such as natbn.load returns")
    if tolerance is not None and (isinstance(tolerance, bool) or not isinstance(tolerance, Real) or not tolerance >= 0):
        raise NatbnError(f"tolerance is {tolerance!r}; it must be a number of at least 0, or None to convert all")
    check_choice("local", local, ("nat", "noisy-max"))
    seed, model = check_whole("seed", seed), net.model

    # Real networks repeat their tables, and each is compressed once.
    originals: dict[int, int] = {}
    alike: dict[object, list[int]] = {}
    for child, family in enumerate(model.families):
        if isinstance(family, Table) and len(family.parents) > 1:
            table = family.probabilities
            check_nat_size(model.names[child], table.shape[:-1], table.shape[-1])
            peers = alike.setdefault((table.shape, hash(table.tobytes())), [])
            originals[child] = next((peer for peer in peers if (table_of(model, peer) == table).all()), child)
            peers.append(child)
    distinct = list(dict.fromkeys(originals.values()))
    with Workers(threads) as workers:
        found = workers.map(lambda child: nearest_nat(table_of(model, child), local == "noisy-max", seed), distinct)

    nearest = dict(zip(distinct, found, strict=True))
    families, report = list(model.families), dict(model.info.get("compression", {}))
    for child, original in originals.items():
        gates, kl, ed, worst = nearest[original]
        converted = tolerance is None or worst <= max(float(tolerance), _ROUNDING)
        if converted:
            families[child] = from_gates(gates, model.parent_variables(child), model.variables[child])
        report[model.names[child]] = Compression(kl, ed, worst, converted)._asdict()
    return Network.from_model(
        Model(model.variables, families, worth_of(model.info) | {"compression": report}, trusted=True)
    )
