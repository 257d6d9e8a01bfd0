"""`natbn convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import natbn
from natbn.cli import options
from natbn.cli.console import check_output
from natbn.ensembles import Ensemble
from natbn.errors import FormatError, NatbnError
from natbn.formats import format_of, mixture_format_of


def run(
    model: options.ModelFile,
    to: Annotated[Path | None, Argument(help="The file to write, whose extension names the format.")] = None,
    output: Annotated[Path | None, options.output("this file: another way to name it")] = None,
    gates: Annotated[bool, Option("--gates", help="Write NATs as gate variables, not as tables.")] = False,
    member: Annotated[int | None, Option(min=0, help="Of an ensemble, write only this member, from 0.")] = None,
) -> None:
    """Write a network in another format."""
    path = to or output
    if path is None or (to and output):
        raise BadParameter("name one file to write, as in: natbn convert model.json model.bif")
    check_output(path, model, format_of=format_of)
    net = natbn.load(model)
    members = net.members if isinstance(net, Ensemble) else [net]
    if member is not None and member >= len(members):
        raise NatbnError(f"--member is {member}; it must be below {len(members)}, the number of networks in {model}")
    if isinstance(net, Ensemble) and member is None:
        try:
            mixture_format_of(path)
        except FormatError as error:
            raise FormatError(f"{error}, such as the typical one, with --member {net.mixture.typical}") from None
        net.save(path)
    else:
        members[member or 0].save(path, gates=gates)
