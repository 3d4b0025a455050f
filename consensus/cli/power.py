"""``consensus power``: whose vote can matter."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from actors.text import show_weight
from consensus.cli.options import AsJson
from consensus.display.terminal import say, show_json, show_table
from consensus.files.panel_file import read_panel
from protocol.aggregators.choice import ThresholdAggregator, UnanimousAggregator
from protocol.arithmetic import Weight
from protocol.rules import Rules
from simulation.power import power


def _number(text: str, option: str) -> Weight:
    for kind in (int, float, Fraction):
        try:
            return kind(text)
        except (ValueError, ZeroDivisionError):
            pass
    raise ValueError(f"{option}: {text!r} is not a number")


def _panel_power(path: Path, quota: Weight | None) -> dict[str, Any]:
    panel = read_panel(path)
    rules = Rules(**panel.settings)
    weights = rules.hooks.weigh({seat.id: seat.weight for seat in panel.seats})
    if quota is None and isinstance(rules.aggregator, UnanimousAggregator):
        return power(dict.fromkeys(weights, 1), len(weights))
    if quota is None and rules.hooks.ballot != "choice":
        raise ValueError(f"{path}: power needs a vote for one option, or else --quota")
    if isinstance(rules.aggregator, ThresholdAggregator):
        return power(
            weights, quota, threshold=rules.threshold, inclusive=rules.inclusive
        )
    return power(weights, quota)


def power_command(
    panel: Annotated[Path | None, Argument(metavar="[PANEL.toml]")] = None,
    shares: Annotated[str | None, Option(help="Weights, such as 4,4,4,2,2,1.")] = None,
    quota: Annotated[
        str | None, Option(help="The weight that suffices to win.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how much each agent's vote can matter."""
    needed = None if quota is None else _number(quota, "--quota")
    if panel and shares is None:
        result = _panel_power(panel, needed)
    elif shares is not None and not panel:
        result = power(
            [_number(share, "--shares") for share in shares.split(",")], needed
        )
    else:
        raise ValueError("give either a panel file or --shares")
    if as_json:
        show_json(result)
        return
    titles = {"dummies": "never matters", "veto": "veto", "dictators": "dictator"}
    roles = {name: title for key, title in titles.items() for name in result[key]}
    total = sum(result["weights"])
    columns = (
        result[key]
        for key in ("agents", "weights", "banzhaf", "shapley_shubik", "penrose")
    )
    show_table(
        ["Agent", "Weight", "Share", "Banzhaf", "Shapley-Shubik", "Penrose", ""],
        (
            [
                name,
                show_weight(w),
                *(f"{x:.2%}" for x in (w / total, *indices)),
                roles.get(name, ""),
            ]
            for name, w, *indices in zip(*columns)
        ),
    )
    if needed is not None:
        say(f"A coalition wins with a weight of {float(needed):g} out of {total:g}.")
    if not result["exact"]:
        points = max(result["error"], result["penrose_error"]) * 100
        say(f"Estimated, each within {points:.2g} points at 95% confidence.")
