"""``consensus batch``: a table of questions through one panel."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from consensus.commands.run import open_panel
from consensus.commands.terminal import progress, say, warn
from protocol.results import VoteResult, explain
from simulation import batch
from simulation.files import check_outputs, replacing
from simulation.panel_file import read_panel
from simulation.questions import Question, read_questions
from simulation.tables import TableWriter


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
    journal = journal or out.with_name(f"{out.name}.journal")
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
    try:
        with open_panel(panel, weights, journal) as coordinator:
            runner = batch.Batch(coordinator, concurrency)
            people = any(seat.kind == "human" for seat in panel.seats)
            with _writing(out, votes, total, show_progress=not people) as emit:
                asyncio.run(runner.run(read(), emit))
    except batch.PanelDown as error:
        warn(f"stopped: {error}")
        warn(resume)
        return 1
    except KeyboardInterrupt:
        warn(f"Interrupted. {resume}")
        return 130
    done = runner.summary
    say(
        f"{total:,} questions: {done['decided']:,} decided, {done['forced']:,} forced, "
        f"{done['aborted']:,} aborted. Results are in {out}."
    )
    say(
        f"{done['calls']:,} calls made, {done['seats'] - done['calls']:,} saved by the "
        f"journal or by stopping early. {done['tokens']:,} tokens in all."
    )
    if aborted := runner.first_aborted:
        say(f"First aborted: {aborted['vote_id']}. {explain(aborted)}")
    return int(bool(aborted))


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
