"""Saving and showing what a command has learned or fitted."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from natbn.cli.console import emit
from natbn.drawing import mixtures, text
from natbn.ensembles import Ensemble
from natbn.errors import NatbnError
from natbn.network import Network


def present(net: Network | Ensemble, output: Path | None, as_json: bool, brief: bool = False) -> None:
    """Save a model if there is an output, and print its size. Otherwise explain it, unless `brief`."""
    if output is not None:
        save(net, output)
    if not as_json:
        size = mixtures.summary(net.mixture) if isinstance(net, Ensemble) else text.summary(net.model)
        emit(net.explain() if output is None and not brief else size)
    elif isinstance(net, Ensemble):
        emit({"variables": net.variables, "strengths": strengths(net.strength), "learning": net.learning})
    else:
        nats = [net.variables[child] for child in net.model.gates]
        emit({"variables": net.variables, "arcs": net.arcs, "nats": nats, "learning": net.learning})


def strengths(by_arc: Mapping[tuple[str, str], float]) -> list[dict[str, Any]]:
    """Each pair once, for JSON. The two orders of a pair follow each other."""
    return [{"pair": pair, "strength": share} for pair, share in list(by_arc.items())[::2]]


def save(net: Network | Ensemble, output: Path) -> None:
    """A network that the format cannot hold is kept beside the output in natbn's own, so that no search is lost."""
    try:
        net.save(output)
    except NatbnError as error:
        names = (Path(f"{output}{f'.{number}' * (number > 1)}.json").expanduser() for number in count(1))
        spare = next(name for name in names if not os.path.lexists(name))
        try:
            net.save(spare)
        except NatbnError:
            raise error from None
        raise NatbnError(f"{error}. The network is saved as {str(spare)!r} instead, for natbn convert") from None
