"""The `natbn` command. Each subcommand is a module with a `run` function, imported only when it is called."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from natbn.cli.console import in_flags, say
from natbn.errors import ImpossibleEvidence, NatbnError

COMMANDS = (
    *("learn", "fit", "update", "bootstrap", "show", "report", "query", "diagnose", "predict", "impute"),
    *("sample", "compress", "convert", "histogram", "experiment"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and give its exit status: 1 for bad input, 2 for bad usage, and 130 after Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {in_flags(str(message))}")
            status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return 1
    except ImpossibleEvidence as error:  # It lists variables as name=state, which are no options.
        say(f"error: {error}")
    except (NatbnError, OSError) as error:
        say(f"error: {in_flags(str(error))}")
    except MemoryError:
        say("error: out of memory; give a smaller job")
    return 1


def _dispatch(arguments: list[str]) -> int:
    import typer

    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

    @app.callback(invoke_without_command=True)
    def natbn(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        """Learn and query discrete Bayesian networks of tables and NATs."""
        if version:
            print("natbn", import_module("importlib.metadata").version("natbn"))
            raise typer.Exit

    named = [name for name in arguments[:1] if name in COMMANDS]
    for name in named or COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").run)
    try:
        return typer.main.get_command(app).main(arguments or ["--help"], "natbn", standalone_mode=False) or 0
    except typer.TyperException as error:
        say(f"error: {error.format_message().rstrip('.')} (see {' '.join(['natbn', *named])} --help)")
        return error.exit_code
