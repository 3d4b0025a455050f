"""``consensus serve``: host a panel file's agents."""

import asyncio
import contextlib
from pathlib import Path

from actors.remote.broker import check_url
from actors.remote.host import serve
from consensus.display.terminal import warn
from consensus.files.panel_file import read_panel


def run_serve(path: Path, bus: str) -> None:
    """Serve until interrupted."""
    panel = read_panel(path)
    for seat in panel.seats:
        if seat.kind == "remote":
            raise ValueError(f"{path}: agent {seat.id!r} is remote; serve the real one")
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve(panel.agents(), check_url(bus), warn))
