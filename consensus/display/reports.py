"""Self-contained HTML pages: no script, nothing fetched, and all text escaped."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from actors.text import show_vote, show_weight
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
    vote=show_vote, weight=show_weight, percent=lambda share: f"{share * 100:.1f}%"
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
    _write(
        path, "vote.html", rounds=rounds, colours=colours, threshold=threshold, **page
    )


def write_evaluation_report(path: Path, evaluation: Mapping[str, Any]) -> None:
    """Draw what ``evaluate`` returned."""
    _write(path, "evaluation.html", **evaluation)


def _backs(vote: Any, options: list[Any]) -> bool:
    return any(o in options for o in (vote if isinstance(vote, list) else [vote]))


def _write(path: Path, template: str, **values: Any) -> None:
    with replacing(path) as file:
        file.writelines(_pages.get_template(template).generate(values))
