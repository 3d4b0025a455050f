"""``consensus batch``: a table of rows through one panel."""

import asyncio
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from consensus.cli.options import Panel, Report, Weights
from consensus.display.batch_summary import Screen, show_forecast, show_summary
from consensus.display.terminal import warn
from consensus.judging.job import MAX_CONCURRENCY, Job
from consensus.judging.pipeline import prepare


async def _run(job: Job) -> int:
    """Run a job and return the exit status."""
    with closing(Screen()) as screen:
        async with prepare(job, screen) as pipeline:
            if job.dry_run:
                show_forecast(await pipeline.forecast())
                return 0
            screen.look_at(pipeline)
            summary = await pipeline.run()
    show_summary(summary, job, pipeline.journal)
    statuses = summary.statuses
    return int(bool(summary.stop or statuses["open"] or statuses["aborted"]))


def batch_command(  # pylint: disable=too-many-arguments
    panel: Panel,
    rows: Annotated[
        Path, Argument(help="A table: .csv, .tsv, .jsonl, .parquet or .xlsx.")
    ],
    *,
    out: Annotated[Path, Option(help="The rows with their verdicts.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show a prompt and the cost; call no one.")
    ] = False,
    max_cost: Annotated[
        float | None, Option(min=0, help="Spend no more than this in this run.")
    ] = None,
    sample: Annotated[
        int | None, Option(min=1, help="Judge only this many rows, drawn at random.")
    ] = None,
    seed: Annotated[int, Option(help="Draw another sample.")] = 0,
    settle: Annotated[
        bool, Option("--settle", help="Decide open rows with whoever answered.")
    ] = False,
    review: Annotated[
        Path | None, Option(help="Write the rows that need a person.")
    ] = None,
    truth: Annotated[
        list[Path] | None, Option(help="People's labels, such as a filled-in review.")
    ] = None,
    votes: Annotated[Path | None, Option(help="Write the votes for calibrate.")] = None,
    report: Report = None,
    weights: Weights = None,
    journal: Annotated[Path | None, Option(help="By default OUT.journal.")] = None,
    concurrency: Annotated[
        int, Option(min=1, max=MAX_CONCURRENCY, help="Rows at once.")
    ] = 8,
) -> None:
    """Judge each row of a table. Run it again to go on; no answer is bought twice."""
    job = Job(
        panel=panel,
        rows=rows,
        journal=journal,
        calibration=weights,
        concurrency=concurrency,
        sample=sample,
        seed=seed,
        max_cost=max_cost,
        settle=settle,
        truth=truth or None,
        out=out,
        votes=votes,
        review=review,
        report=report,
        dry_run=dry_run,
    )
    try:
        status = asyncio.run(_run(job))
    except KeyboardInterrupt:
        warn("Interrupted. Every answer so far is kept; the same command goes on.")
        status = 130
    raise typer.Exit(status)
