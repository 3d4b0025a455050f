"""``consensus serve``: host a panel file's agents."""

import asyncio
import contextlib
import signal
from typing import Annotated

from typer import Option

from consensus.cli.options import Panel
from consensus.display.terminal import warn
from consensus.files.panel_file import read_panel


def serve_command(
    panel: Panel, bus: Annotated[str, Option(help="A NATS server: nats://host:4222")]
) -> None:
    """Host a panel file's agents for panels in other processes.

    Ctrl-C or SIGTERM stops it once its open calls are answered. A second one stops it now.
    """
    # These need an extra, which --help does not.
    # pylint: disable=import-outside-toplevel
    from actors.remote.broker import check_url
    from actors.remote.host import serve

    file, url = read_panel(panel), check_url(bus)
    for seat in file.seats:
        if seat.kind == "remote":
            raise ValueError(
                f"{panel}: agent {seat.id!r} is remote; serve the real one"
            )
    agents, stop = file.agents(), asyncio.Event()

    with asyncio.Runner() as runner, contextlib.suppress(asyncio.CancelledError):
        loop = runner.get_loop()
        serving = loop.create_task(serve(agents, url, warn, stop))

        def on_signal(*_: object) -> None:
            loop.call_soon_threadsafe(serving.cancel if stop.is_set() else stop.set)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, on_signal)
        loop.run_until_complete(serving)
