"""``consensus calibrate`` and ``consensus evaluate``."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from consensus.cli.options import AsJson, Report, Votes, Weights
from consensus.display.learnt import show_calibration, show_evaluation
from consensus.display.terminal import progress, say, show_json, warn
from consensus.files.disk import check_outputs
from consensus.files.weight_file import write_weights

# numpy, scipy and jinja2 are slow to load, and --help needs none of them.
# pylint: disable=import-outside-toplevel
# A command has a parameter for each of its options.
# pylint: disable=too-many-arguments

_TRUTH = Option(help="item,truth for any number of the items. May be repeated.")
Numeric = Annotated[bool, Option("--numeric", help="The votes are ratings.")]
Columns = Annotated[
    str | None, Option(help="Which column is which: item=task,voter=worker,vote=label")
]
Voters = Annotated[str | None, Option(help="Only these voters: a,b,c")]
Missing = Annotated[
    list[str] | None,
    Option(help="A mark for a blank, in place of NA, NULL and so on. May be repeated."),
]
Normalize = Annotated[
    Literal["exact"] | None, Option(help="Compare answers letter for letter.")
]


def calibrate_command(
    votes: Votes,
    *,
    out: Annotated[Path, Option(help="The weight file to write.")],
    truth: Annotated[list[Path] | None, _TRUTH] = None,
    costs: Annotated[Path | None, Option(help="voter,cost for one call.")] = None,
    budget: Annotated[float | None, Option(help="The mean cost of an item.")] = None,
    target: Annotated[
        float | None, Option(help="How often accepted results must be right: 0.95")
    ] = None,
    numeric: Numeric = False,
    report: Annotated[
        Path | None, Option(help="Draw the plan as a page, or its chart as an .svg.")
    ] = None,
    columns: Columns = None,
    voters: Voters = None,
    missing: Missing = None,
    normalize: Normalize = None,
) -> None:
    """Learn from recorded votes whom to ask, when to stop, and how to count."""
    from consensus.learning.calibration import calibrate

    check_outputs([out, report], [votes, costs, *(truth or [])])
    with progress() as display:
        task = display.add_task("", total=100)
        fitted = calibrate(
            votes,
            truth or None,
            numeric=numeric,
            costs=costs,
            budget=budget,
            target=target,
            columns=columns,
            voters=voters,
            missing=missing or None,
            normalize=normalize,
            progress=lambda share: display.update(task, completed=round(share * 100)),
        )
    write_weights(out, fitted)
    show_calibration(fitted, has_truth=bool(truth))
    say(f"Wrote {out}. Apply it with --weights {out}.")
    if report:
        from consensus.display.reports import write_calibration_report

        write_calibration_report(report, fitted, source=votes.name)


def evaluate_command(
    votes: Votes,
    *,
    truth: Annotated[list[Path], _TRUTH],
    weights: Weights = None,
    as_json: AsJson = False,
    numeric: Numeric = False,
    report: Report = None,
    columns: Columns = None,
    voters: Voters = None,
    missing: Missing = None,
    normalize: Normalize = None,
) -> None:
    """Compare the panel with equal weights and with its best voter."""
    from consensus.learning.evaluation import evaluate

    check_outputs([report], [votes, weights, *truth])
    result = evaluate(
        votes,
        truth,
        weights,
        numeric=numeric,
        columns=columns,
        voters=voters,
        missing=missing or None,
        normalize=normalize,
    )
    if report:
        from consensus.display.reports import write_evaluation_report

        write_evaluation_report(report, result)
    if as_json:
        show_json(result)
        for note in result["notes"]:
            warn(note)
    else:
        show_evaluation(result)
