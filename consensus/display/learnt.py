"""What ``calibrate`` and ``evaluate`` found, for a terminal."""

from collections.abc import Mapping
from typing import Any

from consensus.display.frontier import point_name, show_budget
from consensus.display.terminal import say, show_table, with_interval
from consensus.learning.sentences import listed


def show_calibration(fitted: Mapping[str, Any], has_truth: bool) -> None:
    """Print the voters, the frontier, the plan and the cautions."""
    if fitted["numeric"]:
        measure, title, style = "rmse", "RMSE", ".4g"
    else:
        measure, style = "accuracy", ".1%"
        title = "Accuracy" if has_truth else "Estimated accuracy"
    rows, weights = [], fitted["weights"]
    for voter in sorted(fitted["voters"], key=weights.get, reverse=True):
        record = fitted["voters"][voter]
        figure = "-" if record[measure] is None else f"{record[measure]:{style}}"
        rows.append([voter, record["answers"], figure, weights[voter]])
    show_table(["Voter", "Answers", title, "Weight"], rows)
    say()
    _show_plan(fitted)
    if scores := fitted["cross_validated"]:
        each = ", ".join(f"{who} {x:{style}}" for who, x in scores[measure].items())
        say(f"Cross-validated {measure} on {scores['items']:,} items: {each}.")
    for remark in remarks(fitted):
        say(remark, "yellow")


def _show_plan(fitted: Mapping[str, Any]) -> None:
    if fitted["frontier"]:
        rows = [
            [point_name(point), show_budget(point["mean_cost"]), _accuracy(point)]
            for point in fitted["frontier"]
        ]
        unit = "Cost" if fitted["costs"] else "Calls"
        show_table(["Cross-validated", unit, "Accuracy (95%)"], rows)
        say()
    if fitted["description"]:
        say(f"The plan, at a mean cost of {show_budget(fitted['mean_cost'])} an item:")
        for sentence in fitted["description"]:
            say(f"  {sentence}")
        say()
    if fitted["droppable"]:
        say(f"Not needed, and can be dropped: {listed(fitted['droppable'], 'and')}.")


def remarks(fitted: Mapping[str, Any]) -> list[str]:
    """Return the promise in words, if one was asked for, and then the notes."""
    if not (promise := fitted["promise"]):
        return list(fitted["notes"])
    target = f"{promise['target'] * 100:g}%"
    if promise["coverage"]:
        words = (
            f"Results with a confidence of {promise['cutoff']:.3f} or more are right at "
            f"least {target} of the time, with 90% confidence. That accepts about "
            f"{promise['coverage']:.0%} of them; the rest are marked for review."
        )
        return [words, *fitted["notes"]]
    words = f"The labels cannot support {target}, so every result is marked for review."
    if promise["highest_target"]:
        words += f" They do support a target of {promise['highest_target']:g}."
    if promise["labels_lacking"]:
        words += (
            f" {target} would take about {promise['labels_lacking']:,} more labels, "
            "on items picked at random."
        )
    else:
        words += " More labels like these would not help: it takes better voters."
    return [words, *fitted["notes"]]


def show_evaluation(result: Mapping[str, Any]) -> None:
    """Print the panel's scores beside its rivals', and the cautions."""
    if "constant" in result:
        _show_ratings(result)
    else:
        _show_labels(result)
        _show_sureness(result)
        _show_pairs(result)
    for note in result["notes"]:
        say(note, "yellow")


def _show_ratings(result: Mapping[str, Any]) -> None:
    rows = []
    for name, score in (
        ("Panel", result["panel"]),
        ("Equal weights", result["equal_weights"]),
        (_best_voter(result), result["best_voter"]),
        ("A constant", result["constant"]),
    ):
        ranks = "-" if score["spearman"] is None else f"{score['spearman']:.3f}"
        rows.append(
            [name, f"{score['rmse']:.4g}", ranks, show_budget(score["mean_cost"])]
        )
    show_table([f"{result['items']:,} items", "RMSE", "Spearman", "Cost"], rows)


def _show_labels(result: Mapping[str, Any]) -> None:
    rows = []
    for name, score in (
        ("Panel", result["panel"]),
        ("Majority", result["majority"]),
        (_best_voter(result), result["best_voter"]),
    ):
        gain = ""
        if "panel_gain" in score:
            gain = with_interval(score["panel_gain"], score["panel_gain_interval"])
        calls, cost = f"{score['mean_calls']:.2f}", show_budget(score["mean_cost"])
        rows.append([name, _accuracy(score), calls, cost, gain])
    items = f"{result['items']:,} items"
    show_table([items, "Accuracy (95%)", "Calls", "Cost", "Panel's gain"], rows)


def _show_sureness(result: Mapping[str, Any]) -> None:
    measure = "confidence" if result["by_confidence"] else "lead"
    say()
    show_table(
        [f"Winner's {measure}", "Items", "Accuracy (95%)"],
        (
            [f"{b[measure][0]:.0%} to {b[measure][1]:.0%}", b["items"], _accuracy(b)]
            for b in result[f"by_{measure}"]
        ),
    )
    panel = result["panel"]
    if panel["calibration_error"] is not None:
        say(f"Calibration error: {panel['calibration_error']:.3f}.")
    if panel["accepted_accuracy"] is None:
        say("Every result is marked for review.")
    elif panel["coverage"] < 1:
        say(
            f"Accepted without review: {panel['coverage']:.1%} of the items, "
            f"of which {panel['accepted_accuracy']:.1%} are right."
        )


def _show_pairs(result: Mapping[str, Any]) -> None:
    if pairs := result["err_together"]:
        say()
        show_table(
            ["Err together", "Correlation", "Both wrong"],
            (
                [" and ".join(pair["voters"]), f"{pair['correlation']:.2f}"]
                + [f"{pair['both_wrong']} of {pair['items']}"]
                for pair in pairs
            ),
        )


def _best_voter(result: Mapping[str, Any]) -> str:
    return f"Best voter, in hindsight: {result['best_voter']['voter']}"


def _accuracy(score: Mapping[str, Any]) -> str:
    return with_interval(score["accuracy"], score["interval"])
