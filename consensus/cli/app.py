"""The ``consensus`` command: its subcommands, and its exit status."""

import sys
from importlib import import_module

import typer

from consensus.display.terminal import warn

# The module that has each ``NAME_command``. Only the one that is run is loaded.
_MODULES = {
    "run": "consensus.cli.run",
    "batch": "consensus.cli.batch",
    "calibrate": "consensus.cli.weights",
    "evaluate": "consensus.cli.weights",
    "power": "consensus.cli.power",
    "sweep": "consensus.cli.sweep",
    "serve": "consensus.cli.serve",
}


def _about() -> None:
    """One decision out of agents who disagree.

    Exit status: 0 done, 1 a vote has no winner, 2 bad input.
    """


def main() -> None:
    """Run the command, and turn a user's mistake into one line."""
    app = typer.Typer(
        callback=_about,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,  # it would print local variables, keys too
    )
    try:
        for name in _MODULES.keys() & sys.argv[1:2] or _MODULES:
            app.command(name)(getattr(import_module(_MODULES[name]), f"{name}_command"))
        app(prog_name="consensus")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        warn(f"error: {error}")
        sys.exit(2)
