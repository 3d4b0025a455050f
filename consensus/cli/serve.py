"""``consensus serve``: host a panel file's agents."""

import asyncio
import contextlib
from pathlib import Path
from typing import Annotated

from typer import Option

from consensus.cli.options import Panel
from consensus.display.terminal import warn
from consensus.files.panel_file import read_panel


def run_serve(path: Path, bus: str) -> None:
    """Serve until interrupted."""
    # These need an extra, which --help does not.
    # pylint: disable=import-outside-toplevel
    from actors.remote.broker import check_url
    from actors.remote.host import serve

    panel = read_panel(path)
    for seat in panel.seats:
        if seat.kind == "remote":
            raise ValueError(f"{path}: agent {seat.id!r} is remote; serve the real one")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(panel.agents(), check_url(bus), warn))


def serve_command(
    panel: Panel, bus: Annotated[str, Option(help="A NATS server: nats://host:4222")]
) -> None:
    """Host a panel file's agents for panels in other processes."""
    run_serve(panel, bus)
