"""``batch`` and ``abatch``: rows in, and the same rows out with their verdicts."""

import asyncio
from typing import Any

from actors.runtime.scope import running_loop
from actors.runtime.spare import spare
from actors.text import printable
from consensus.files.disk import AnyPath
from consensus.files.tables import TableSource
from consensus.judging.job import Job
from consensus.judging.panel import PanelSource
from consensus.judging.pipeline import prepare
from consensus.judging.spending import Spending
from consensus.judging.verdicts import Layout, Verdict


class _Log:
    """Sends a batch's notes to the log."""

    def note(self, text: str) -> None:
        """Log a warning."""
        # pylint: disable-next=import-outside-toplevel
        from loguru import logger  # slow to load

        logger.warning("{}", printable(text))

    def begin(self, total: int, reused: Spending) -> None:
        """Say nothing."""

    def advance(self, finished: int) -> None:
        """Say nothing."""


async def abatch(
    panel: PanelSource,
    rows: TableSource,
    journal: AnyPath | None = None,
    **settings: Any,
) -> Any:
    """Put each row to a panel, and return the rows with their verdicts, in order.

    ``panel`` is a Coordinator or a panel file's path. ``rows`` are mappings, a table's
    path, or a pandas or polars DataFrame; a DataFrame comes back as one, and the others
    as a list of dicts. A ``journal`` keeps each answer, so that none is bought twice.
    ``settings`` are the fields of ``Job``. With ``dry_run``, a forecast is returned.
    """
    job, log = Job(panel=panel, rows=rows, journal=journal, **settings), _Log()
    async with prepare(job, log) as pipeline:
        if job.dry_run:
            return await pipeline.forecast()
        judges = [agent.agent_id for agent in pipeline.panel.agents]
        layout = Layout(pipeline.questions, judges)
        judged: dict[int, dict[str, Any]] = {}

        def keep(verdict: Verdict) -> None:
            judged[verdict.position] = layout.cells(verdict)

        summary = await pipeline.run(keep)
        for line in summary.warnings():
            log.note(line)
        return pipeline.questions.table.like(
            list(judged.values()), layout.columns, layout.typed_as_input, list(judged)
        )


def batch(
    panel: PanelSource,
    rows: TableSource,
    journal: AnyPath | None = None,
    **settings: Any,
) -> Any:
    """Do as ``abatch`` does, from synchronous code or a notebook."""
    if not (loop := running_loop()):
        return asyncio.run(abatch(panel, rows, journal, **settings))
    if loop is spare.loop:
        raise RuntimeError("an async agent must await abatch(), not call batch()")
    future = spare.submit(abatch(panel, rows, journal, **settings))
    try:
        return future.result()
    finally:
        future.cancel()  # after an interrupt, so that nothing more is bought
