"""``consensus sweep``: run a grid, or show one of its runs."""

# Dask and matplotlib are extras, and slow to load.
# pylint: disable=import-outside-toplevel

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
from simulation.sweep import SHARES


def run_sweep(
    file: Path,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    plot: Path | None,
    row: int | None,
) -> None:
    """Run the sweep and print its summary; with ``row``, print that run's transcript."""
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
    if plot:
        plots.plot_sweep(plot, plan, cells)
    varied = plan.varied()
    show_table([*varied, *SHARES, "rounds"], (_cells(cell, varied) for cell in cells))
    say(f"{total:,} runs, with 95% intervals. The rows are in {out}.")


def _cluster(scheduler: str, stack: ExitStack) -> Executor:
    if "://" in scheduler and not scheduler.startswith(("tcp://", "tls://")):
        raise ValueError("--scheduler must be an address such as tcp://127.0.0.1:8786")
    with needs_extra("cluster"):
        from distributed import Client

    connect: Any = Client
    client = stack.enter_context(connect(scheduler, timeout=10, set_as_default=False))
    executor: Executor = client.get_executor(pure=False)
    return executor


def _cells(cell: dict[str, Any], varied: list[str]) -> list[object]:
    rounds, (low, high) = cell["rounds"].values()
    return [
        *(cell["parameters"][name] for name in varied),
        *(with_interval(*cell[name].values()) for name in SHARES),
        f"{rounds:.2f} ({low:.2f} to {high:.2f})",
    ]


def _show_run(plan: Plan, number: int) -> None:
    total = plan.runs()
    if not 0 <= number < total:
        raise ValueError(f"--row must be a run's number, from 0 to {total - 1}")
    cell = number // plan.repeats
    run = plan.scenario(cell).run(plan.seed_of(number))
    settings = "".join(
        f", {name} = {value}" for name, value in plan.parameters(cell).items()
    )
    say(f"Run {number}{settings}. The right option is {run.truth}.", "bold")
    say(f"Weights: {show_tallies(run.weights)}")
    show_table(
        ["Seconds", "To", "Fate", "Message"],
        (
            [f"{time:.3f}", to, fate, _line(message)]
            for time, to, fate, message in run.transcript
        ),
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


def sweep_command(
    file: Annotated[Path, Argument(metavar="SWEEP.toml")],
    out: Annotated[Path | None, Option(help="One row for each run.")] = None,
    jobs: Annotated[int | None, Option(min=1, max=256, help="Local processes.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the summary here.")] = None,
    row: Annotated[int | None, Option(help="Show this one run's transcript.")] = None,
) -> None:
    """Simulate a grid of scenarios."""
    run_sweep(file, out, jobs, scheduler, plot, row)
