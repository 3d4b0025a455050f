"""``consensus batch``: a table of questions through one panel."""

import asyncio
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from actors.human import HumanAgent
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
    aborts: list[str] = []
    try:
        with ExitStack() as stack:
            coordinator = stack.enter_context(open_panel(panel, weights, journal))
            results = TableWriter(
                out, stack.enter_context(replacing(out)), batch.RESULT_COLUMNS
            )
            ballots = votes and TableWriter(
                votes, stack.enter_context(replacing(votes)), batch.VOTE_COLUMNS
            )
            people = any(isinstance(agent, HumanAgent) for agent in coordinator.agents)
            meter = stack.enter_context(progress(enabled=not people))
            task = meter.add_task("", total=total)

            def emit(question: Question, result: VoteResult) -> None:
                results.write(batch.result_row(question, result), **result)
                if ballots:
                    for row in batch.vote_rows(result):
                        ballots.write(row)
                if result["reason"] and not aborts:
                    aborts.append(f"First aborted: {question.id}. {explain(result)}")
                meter.advance(task)

            runner = batch.Batch(coordinator, concurrency)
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
    for line in aborts:
        say(line)
    return int(bool(aborts))
