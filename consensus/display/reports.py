"""Self-contained HTML pages: no script, nothing fetched, and all text escaped."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from actors.text import show_vote, show_weight
from consensus.display.frontier import lay_out, point_name, show_budget
from consensus.display.learnt import remarks
from consensus.files.disk import replacing
from protocol.results import VoteResult, explain

_pages = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_pages.filters.update(
    vote=show_vote,
    weight=show_weight,
    percent=lambda share: f"{share * 100:.1f}%",
    cost=show_budget,
    lay_out=lay_out,
    point_name=point_name,
)


def write_vote_report(
    path: Path, question: str, result: VoteResult, threshold: float | None
) -> None:
    """Write each round, who moved, the arguments and why the winner won."""
    colours: dict[Any, int] = {}
    rounds: list[dict[str, Any]] = []
    before: dict[str, Any] = {}
    for record in result["history"]:
        for option in record["tallies"]:
            colours.setdefault(option, len(colours) % 6)
        tied = rounds[-1]["tied"] if rounds else []
        arguments = [
            vote
            for vote in before.values()
            if "reason" in vote and _backs(vote["vote"], tied)
        ]
        moved = {
            vote["agent_id"]: was["vote"]
            for vote in record["votes"]
            if (was := before.get(vote["agent_id"], vote))["vote"] != vote["vote"]
        }
        rounds.append(
            {**record, "argued": tied, "arguments": arguments, "moved": moved}
        )
        before = {vote["agent_id"]: vote for vote in record["votes"]}
    page = {"question": question, "result": result, "why": explain(result)}
    write_page(
        path, "vote.html", rounds=rounds, colours=colours, threshold=threshold, **page
    )


def write_evaluation_report(path: Path, evaluation: Mapping[str, Any]) -> None:
    """Draw what ``evaluate`` returned."""
    values = {**evaluation, "caption": "Cross-validated when the plan was fitted"}
    if evaluation["frontier"]:
        measured = {**evaluation["panel"], "kind": "measured"}
        values["frontier"] = [*evaluation["frontier"], measured]
    is_ratings = "constant" in evaluation
    write_page(
        path, "rating_evaluation.html" if is_ratings else "evaluation.html", **values
    )


def write_calibration_report(
    path: Path, fitted: Mapping[str, Any], source: str
) -> None:
    """Draw what ``calibrate`` made of the votes in ``source``; in an .svg, just the chart."""
    is_chart = path.suffix.lower() == ".svg"
    if is_chart and not fitted["frontier"]:
        raise ValueError(
            f"{path}: there is no chart to draw; it takes labels, and five with a truth"
        )
    items = (fitted["cross_validated"] or {}).get("items", 0)
    write_page(
        path,
        "frontier.svg" if is_chart else "calibration.html",
        description=fitted["description"],
        frontier=fitted["frontier"],
        remarks=remarks(fitted),
        caption=f"Cross-validated on {items:,} items of {source}",
    )


def _backs(vote: Any, options: list[Any]) -> bool:
    return any(o in options for o in (vote if isinstance(vote, list) else [vote]))


def write_page(path: Path, template: str, **values: Any) -> None:
    """Fill in one of the templates, and write it in one step."""
    with replacing(path) as file:
        file.writelines(_pages.get_template(template).generate(values))
