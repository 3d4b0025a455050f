"""The command line: its arguments and its exit status. The work is in ``commands``."""

# A command loads only the libraries that it needs.
# pylint: disable=import-outside-toplevel

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="One decision out of agents who disagree. "
    "Exit status: 0 done, 1 a vote aborted, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # it would print local variables, keys among them
)

Panel = Annotated[Path, Argument(metavar="PANEL.toml", help="A panel file.")]
Votes = Annotated[Path, Argument(metavar="VOTES.csv", help="item,voter,vote")]
Weights = Annotated[Path | None, Option(help="A weight file from calibrate.")]
Report = Annotated[Path | None, Option(help="Write an HTML page here.")]
AsJson = Annotated[bool, Option("--json", help="Print only the result, as JSON.")]


@app.command()
def run(
    panel: Panel,
    question: Annotated[str | None, Option(help="Ask this instead.")] = None,
    as_json: AsJson = False,
    report: Report = None,
    weights: Weights = None,
    journal: Annotated[Path | None, Option(help="Record here, and resume.")] = None,
) -> None:
    """Hold one vote and show its rounds."""
    from consensus.cli.run import run_panel

    raise typer.Exit(run_panel(panel, question, as_json, report, weights, journal))


@app.command()
def batch(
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
    from consensus.cli.batch import run_batch

    raise typer.Exit(
        run_batch(panel, questions, out, votes, journal, weights, concurrency)
    )


@app.command()
def calibrate(
    votes: Votes,
    out: Annotated[Path, Option(help="The weight file to write.")],
    truth: Annotated[Path | None, Option(help="item,truth for some items.")] = None,
    numeric: Annotated[bool, Option("--numeric", help="Fit for averaging.")] = False,
) -> None:
    """Fit the voters' weights to recorded votes."""
    from consensus.cli.weights import run_calibrate

    run_calibrate(votes, truth, out, numeric)


@app.command()
def evaluate(
    votes: Votes,
    truth: Annotated[Path, Option(help="item,truth")],
    weights: Weights = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Compare the panel with plain majority and with its best voter."""
    from consensus.cli.weights import run_evaluate

    run_evaluate(votes, truth, weights, as_json, report)


@app.command()
def power(
    panel: Annotated[Path | None, Argument(metavar="[PANEL.toml]")] = None,
    shares: Annotated[str | None, Option(help="Weights, such as 4,4,4,2,2,1.")] = None,
    quota: Annotated[
        str | None, Option(help="The weight that suffices to win.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how much each agent's vote can matter."""
    from consensus.cli.power import run_power

    run_power(panel, shares, quota, as_json)


@app.command()
def sweep(
    file: Annotated[Path, Argument(metavar="SWEEP.toml")],
    out: Annotated[Path | None, Option(help="One row for each run.")] = None,
    jobs: Annotated[int | None, Option(min=1, max=256, help="Local processes.")] = None,
    scheduler: Annotated[str | None, Option(help="A Dask scheduler's address.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the summary here.")] = None,
    row: Annotated[int | None, Option(help="Show this one run's transcript.")] = None,
) -> None:
    """Simulate a grid of scenarios."""
    from consensus.cli.sweep import run_sweep

    run_sweep(file, out, jobs, scheduler, plot, row)


@app.command()
def serve(
    panel: Panel, bus: Annotated[str, Option(help="A NATS server: nats://host:4222")]
) -> None:
    """Host a panel file's agents for panels in other processes."""
    from consensus.cli.serve import run_serve

    run_serve(panel, bus)


def main() -> None:
    """Run the command, and turn a user's mistake into one line."""
    try:
        app(prog_name="consensus")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        from consensus.display.terminal import warn

        warn(f"error: {error}")
        sys.exit(2)
