"""``consensus sweep``: run a grid, or show one of its runs."""

# Dask and matplotlib are extras, and slow to load.
# pylint: disable=import-outside-toplevel

import logging
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from actors.failures import needs_extra
from actors.text import show_tallies, show_vote
from consensus.display.terminal import progress, say, show_table, with_interval
from consensus.files.disk import check_outputs
from consensus.files.sweep_file import read_plan, sweep
from protocol.messages import MESSAGE_TYPES, Call, Message, Result, Vote
from protocol.results import explain
from simulation.grid import Plan
from simulation.measures import Cell, failure, measures_of, read_outcome, shares_among
from simulation.run import Run


def sweep_command(
    file: Annotated[Path, Argument(metavar="SWEEP.toml")],
    out: Annotated[Path | None, Option(help="One row for each run.")] = None,
    jobs: Annotated[int | None, Option(min=1, max=256, help="Local processes.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the summary here.")] = None,
    row: Annotated[int | None, Option(help="Repeat this one run, and show it.")] = None,
) -> None:
    """Run your model, or a built-in scenario, over a grid of parameters."""
    plan = read_plan(file)
    if row is not None:
        _show_run(plan, row)
        return
    if not out:
        raise ValueError("name a file for the rows with --out")
    if jobs and scheduler:
        raise ValueError("give either --jobs or --scheduler, not both")
    check_outputs([out, plot], [file])
    if plot:
        from consensus.display import plots

        plots.check_plot(plot, plan)
    total = plan.runs()
    with ExitStack() as stack:
        executor = _cluster(scheduler, stack) if scheduler else None
        meter = stack.enter_context(progress())
        advance = partial(meter.advance, meter.add_task("", total=total))
        cells = sweep(plan, out, jobs=jobs, executor=executor, progress=advance)
    _show_summary(plan, cells)
    say(f"{total:,} runs, with 95% intervals. The rows are in {out}.")
    if plot:
        plots.plot_sweep(plot, plan, cells)


def _cluster(scheduler: str, stack: ExitStack) -> Executor:
    if "://" in scheduler and not scheduler.startswith(("tcp://", "tls://")):
        raise ValueError("--scheduler must be an address such as tcp://127.0.0.1:8786")
    with needs_extra("cluster"):
        from distributed import Client

    # Dask logs pages about a lost scheduler, of which our one line tells.
    logging.disable(logging.CRITICAL)
    stack.callback(logging.disable, logging.NOTSET)
    connect: Any = Client
    client = stack.enter_context(connect(scheduler, timeout=10, set_as_default=False))
    executor: Executor = client.get_executor(pure=False)
    return executor


def _show_summary(plan: Plan, cells: list[Cell]) -> None:
    varied, measures = plan.varied(), measures_of(cells)
    shares = shares_among(measures)

    def show(cell: Cell, name: str) -> str:
        if name not in cell or cell[name]["mean"] is None:
            return ""
        mean, (low, high) = cell[name]["mean"], cell[name]["interval"]
        if name in shares:
            return with_interval(mean, (low, high))
        digits = ".2f" if shares else ".4g"
        return f"{mean:{digits}} ({low:{digits}} to {high:{digits}})"

    show_table(
        [*varied, *measures],
        (
            [plan.labels(cell["parameters"])[name] for name in varied]
            + [show(cell, name) for name in measures]
            for cell in cells
        ),
    )


def _show_run(plan: Plan, number: int) -> None:
    total = plan.runs()
    if not 0 <= number < total:
        raise ValueError(f"--row must be a run's number, from 0 to {total - 1}")
    try:
        outcome = plan.runner(number // plan.repeats)(plan.seed_of(number))
        _, measures = read_outcome(outcome)
    except Exception as error:  # whatever the user's model does
        raise failure(plan, number, error) from error
    say(f"This is {plan.describe(number)}.", "bold")
    if isinstance(outcome, Run):
        _show_vote(outcome)
    else:
        show_table(["Measure", "Value"], measures.items())


def _show_vote(run: Run) -> None:
    if run.truth is not None:
        say(f"The right option is {run.truth}.")
    say(f"Weights: {show_tallies(run.weights)}")
    show_table(
        ["Seconds", "To", "Fate", "Message"],
        ([f"{d.time:.3f}", d.to, d.fate, _line(d.message)] for d in run.transcript),
    )
    say(explain(run.result), "bold")


def _line(message: Message) -> str:
    if isinstance(message, Call):
        text = f"round {message.round}"
        text += f" after {show_tallies(message.tallies)}" * (message.round > 1)
    elif isinstance(message, Vote):
        vote = message.cause or show_vote(message.vote)
        text = f"round {message.round}, {message.agent_id}: {vote}"
    else:
        text = f"{message.winner}" if isinstance(message, Result) else message.reason
    return f"{MESSAGE_TYPES[type(message)]} {text}"
