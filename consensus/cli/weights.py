"""``consensus calibrate`` and ``consensus evaluate``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from consensus.cli.options import AsJson, Report, Votes, Weights
from consensus.display.terminal import say, show_json, show_table, warn, with_interval
from consensus.files.disk import check_outputs
from consensus.files.weight_file import write_weights

# Each command loads only the parts of scipy that it needs.
# pylint: disable=import-outside-toplevel


def run_calibrate(votes: Path, truth: Path | None, out: Path, numeric: bool) -> None:
    """Write the weight file and print what is in it."""
    from consensus.learning.calibration import calibrate

    check_outputs([out], [votes, truth])
    fitted = calibrate(votes, truth, numeric=numeric)
    write_weights(out, fitted)
    measure, style = ("rmse", ".4g") if numeric else ("accuracy", ".1%")
    title = "RMSE" if numeric else "Accuracy" if truth else "Estimated accuracy"
    rows = []
    for voter, weight in sorted(fitted["weights"].items(), key=lambda pair: -pair[1]):
        figure, answers = (
            fitted["voters"][voter][measure],
            fitted["voters"][voter]["answers"],
        )
        rows.append(
            [voter, answers, "-" if figure is None else f"{figure:{style}}", weight]
        )
    show_table(["Voter", "Answers", title, "Weight"], rows)
    say()
    droppable = ", ".join(fitted["droppable"]) or "nobody"
    say(f"Can be dropped, changing no recorded decision: {droppable}.")
    if scores := fitted["cross_validated"]:
        each = ", ".join(
            f"{who} {figure:{style}}" for who, figure in scores[measure].items()
        )
        say(f"Cross-validated {title.lower()} on {scores['items']:,} items: {each}.")
    for note in fitted["notes"]:
        say(note, "yellow")
    rule = "average" if numeric else "weighted"
    say(f'Wrote {out}. The weights are for aggregator = "{rule}".')


def run_evaluate(
    votes: Path, truth: Path, weights: Path | None, as_json: bool, report: Path | None
) -> None:
    """Print the comparison, and draw it if asked."""
    from consensus.learning.evaluation import evaluate

    check_outputs([report], [votes, truth, weights])
    result = evaluate(votes, truth, weights)
    if report:
        from consensus.display.reports import write_evaluation_report

        write_evaluation_report(report, result)
    if as_json:
        show_json(result)
        for note in result["notes"]:
            warn(note)
        return
    best = f"Best voter, in hindsight: {result['best_voter']['voter']}"
    rows = []
    for key, name in (
        ("panel", "Panel"),
        ("majority", "Majority"),
        ("best_voter", best),
    ):
        score = result[key]
        row = [name, with_interval(score["accuracy"], score["interval"])]
        row += [f"{score['mean_calls']:.2f}", ""]
        if "panel_gain" in score:
            row[-1] = with_interval(score["panel_gain"], score["panel_gain_interval"])
        rows.append(row)
    show_table(
        [f"{result['items']:,} items", "Accuracy (95%)", "Calls", "Panel's gain"], rows
    )
    say()
    show_table(
        ["Winner's lead", "Items", "Accuracy (95%)"],
        (
            [f"{b['lead'][0]:.0%} to {b['lead'][1]:.0%}", b["items"]]
            + [with_interval(b["accuracy"], b["interval"])]
            for b in result["by_lead"]
        ),
    )
    if pairs := result["err_together"]:
        say()
        show_table(
            ["Err together", "Correlation", "Both wrong"],
            (
                [" and ".join(p["voters"]), f"{p['correlation']:.2f}"]
                + [f"{p['both_wrong']} of {p['items']}"]
                for p in pairs
            ),
        )
    for note in result["notes"]:
        say(note, "yellow")


def calibrate_command(
    votes: Votes,
    out: Annotated[Path, Option(help="The weight file to write.")],
    truth: Annotated[Path | None, Option(help="item,truth for some items.")] = None,
    numeric: Annotated[bool, Option("--numeric", help="Fit for averaging.")] = False,
) -> None:
    """Fit the voters' weights to recorded votes."""
    run_calibrate(votes, truth, out, numeric)


def evaluate_command(
    votes: Votes,
    truth: Annotated[Path, Option(help="item,truth")],
    weights: Weights = None,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """Compare the panel with plain majority and with its best voter."""
    run_evaluate(votes, truth, weights, as_json, report)
