"""``consensus batch``: a table of questions through one panel."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from actors.coordinator import Coordinator
from consensus.cli.options import Panel, Weights
from consensus.cli.run import weighed_agents
from consensus.display.terminal import progress, say, warn
from consensus.files.disk import check_outputs, replacing
from consensus.files.panel_file import read_panel
from consensus.files.tables import TableWriter
from consensus.judging import batch
from consensus.judging.questions import Question, read_questions, unused_columns
from protocol.results import VoteResult, explain


def run_batch(
    path: Path,
    questions: Path,
    out: Path,
    votes: Path | None,
    journal: Path | None,
    weights: Path | None,
    concurrency: int,
) -> int:
    """Decide every question and return the exit status."""
    journal = journal or Path(f"{out}.journal")
    check_outputs([out, votes, journal], [path, questions, weights])
    panel = read_panel(path)
    read = partial(
        read_questions, questions, panel.options, panel.settings["aggregator"].ballot
    )
    total = sum(1 for _ in read())  # and no call is paid for until every row is good
    if not total:
        raise ValueError(f"{questions}: there are no questions under its header")
    resume = (
        f"Every answer so far is in {journal}; the same command goes on from there."
    )
    if unused := unused_columns(questions):
        warn(f"note: the voters will not see these columns: {', '.join(unused)}")
    agents = weighed_agents(panel, weights)
    runner = batch.Batch(agents, concurrency)
    try:
        with Coordinator(agents, journal=journal, **panel.settings) as coordinator:
            with _writing(
                out, votes, total, show_progress=not panel.has("human")
            ) as emit:
                asyncio.run(runner.run(coordinator, read(), emit))
    except batch.PanelDown as error:
        warn(f"stopped: {error}")
        warn(resume)
        return 1
    except KeyboardInterrupt:
        warn(f"Interrupted. {resume}")
        return 130
    _summarise(runner, total, out)
    return int(bool(runner.first_aborted))


def _summarise(runner: batch.Batch, total: int, out: Path) -> None:
    done = runner.summary
    say(
        f"{total:,} questions: {done['decided']:,} decided, {done['forced']:,} forced, "
        f"{done['aborted']:,} aborted. Results are in {out}."
    )
    say(
        f"{done['calls']:,} calls made, {done['seats'] - done['calls']:,} saved by the "
        f"journal or by stopping early. {done['tokens']:,} tokens in all."
    )
    for name, times in runner.failures.most_common():
        say(
            f"Agent {name} failed {times:,} times, first with: {runner.causes[name]}",
            "yellow",
        )
    if aborted := runner.first_aborted:
        say(f"First aborted: {aborted['vote_id']}. {explain(aborted)}")


@contextmanager
def _writing(
    out: Path, votes: Path | None, total: int, show_progress: bool
) -> Iterator[batch.Emit]:
    """Give the function that writes one result and moves the progress bar."""
    with ExitStack() as stack:

        def writer(path: Path, columns: tuple[str, ...]) -> TableWriter:
            return TableWriter(path, stack.enter_context(replacing(path)), columns)

        results = writer(out, batch.RESULT_COLUMNS)
        ballots = votes and writer(votes, batch.VOTE_COLUMNS)
        meter = stack.enter_context(progress(show_progress))
        task = meter.add_task("", total=total)

        def emit(question: Question, result: VoteResult) -> None:
            results.write(batch.result_row(question, result), **result)
            if ballots:
                for row in batch.vote_rows(result):
                    ballots.write(row)
            meter.advance(task)

        yield emit


def batch_command(
    panel: Panel,
    questions: Annotated[
        Path, Argument(help="CSV or JSON Lines: id,question[,options]")
    ],
    out: Annotated[Path, Option(help="The results, as .csv or .jsonl.")],
    votes: Annotated[Path | None, Option(help="Write the votes for calibrate.")] = None,
    journal: Annotated[Path | None, Option(help="By default OUT.journal.")] = None,
    weights: Weights = None,
    concurrency: Annotated[int, Option(min=1, max=1000, help="Questions at once.")] = 8,
) -> None:
    """Decide a table of questions. Run it again to go on where it stopped."""
    raise typer.Exit(
        run_batch(panel, questions, out, votes, journal, weights, concurrency)
    )
