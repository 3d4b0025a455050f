"""Journals of format 1: their migration, and how their ballots are recognised.

Format 1 filed ballots under a vote's id. Its signatures covered less, and it did not note
what an agent had been shown.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from itertools import product
from typing import Any

from actors.agents.base import Agent
from actors.digest import digest
from actors.journal.items import Samples
from actors.journal.schema import SCHEMA, ballot_fields, dump_result, load_result
from actors.signatures import describe_rules
from protocol.aggregators import AGGREGATORS
from protocol.arithmetic import exact
from protocol.messages import MAY_PASS, StartVote

_BALLOT_KINDS = {kind.__name__: kind.ballot for kind in AGGREGATORS.values()}
_NEW_IN_RESULTS = {
    "provisional": False,
    "confidence": None,
    "review": False,
    "detail": "",
    "cost": None,
}
# The keys of a rule agent in a panel file, after "id" and "kind", with their defaults.
_RULE_KEYS: dict[str, dict[str, Any]] = {
    "static": {"opinion": None, "reason": ""},
    "ranked": {"preferences": None, "reason": ""},
    "follower": {"opinion": None, "reason": "", "probability": 0.5, "seed": 0},
    "persuadable": {"opinion": None, "reason": "", "persuaded_by": 1},
}


def migrate(db: sqlite3.Connection) -> None:
    """Rewrite the tables as format 2, inside the caller's transaction."""
    db.execute("ALTER TABLE votes RENAME TO old_votes")
    db.execute("ALTER TABLE ballots RENAME TO old_ballots")
    for statement in SCHEMA:
        db.execute(statement)
    db.row_factory = sqlite3.Row
    # A batch started its votes in the order of its rows, which numbers identical ones.
    with closing(Samples(with_data=False)) as samples:
        for old in db.execute("SELECT * FROM old_votes ORDER BY id"):
            _migrate_vote(db, dict(old), samples)
    db.row_factory = None
    db.execute("DROP TABLE old_ballots")
    db.execute("DROP TABLE old_votes")


def _migrate_vote(
    db: sqlite3.Connection, vote: dict[str, Any], samples: Samples
) -> None:
    request, panel = json.loads(vote["request"]), json.loads(vote["panel"])
    kind = _BALLOT_KINDS.get(panel["rules"]["aggregator"].partition("(")[0], "choice")
    call = StartVote("", tuple(request["options"] or ()), request["question"], kind)
    vote["item"] = item = samples.next(call).question
    if vote["final"]:
        result: Any = load_result(vote["result"])
        causes = (m["cause"] for r in result["history"] for m in r["missing"])
        # A failure may have decided it, and only a new count can tell.
        if any(cause in MAY_PASS for cause in causes):
            vote["final"] = False
        else:
            vote["result"] = dump_result(result | _NEW_IN_RESULTS)
    db.execute(
        "INSERT INTO votes VALUES "
        "(:id, :vote_id, :item, :item, :started_at, :request, :panel, :final, :result)",
        vote,
    )
    rows = db.execute("SELECT * FROM old_ballots WHERE vote = :id", vote).fetchall()
    ballots = [ballot_fields(row["ballot"]) for row in rows]
    voters: dict[int, set[str]] = defaultdict(set)
    for ballot in ballots:
        if ballot["cause"] is None:
            voters[ballot["round"]].add(ballot["agent_id"])
    marks = {
        number + 1: mark(names, panel["roster"]) for number, names in voters.items()
    }
    for row, ballot in zip(rows, ballots):
        shown = marks.get(ballot["round"], mark((), {}))
        db.execute(
            "INSERT INTO ballots VALUES (:id, :item, :cast_at, 1, :signature, :shown, :ballot)",
            dict(row, item=item, shown=shown),
        )


def mark(voters: Iterable[str], weights: Mapping[str, str]) -> str:
    """Stand in for what a round showed: whose ballots of format 1 made it, and their weight."""
    return digest(sorted((name, weights[name]) for name in voters))


def could_have_signed(agent: Agent, old_signature: str) -> bool:
    """Say whether ``agent``, as it is now, would have had this signature in format 1."""
    known = {"", agent.signature, _old_signature(agent)}  # most agents had none
    return old_signature in known or old_signature in _old_signatures_in_a_file(agent)


def _old_signature(agent: Any) -> str:
    """Return the signature that an agent made in Python had."""
    if panel := agent.inner_panel:
        seats = sorted(
            (each.agent_id, exact(each.weight), _old_signature(each))
            for each in panel.agents
        )
        return digest(list(map(str, seats)), describe_rules(panel.rules))
    if any(base.__name__ == "LLMAgent" for base in type(agent).__mro__):
        return f"{agent.model} {digest(agent.instructions)}"
    return str(agent.signature)


def _old_signatures_in_a_file(agent: Any) -> Iterator[str]:
    """Yield those that a rule agent may have had in a panel file."""
    kind = type(agent).__name__.removesuffix("Agent").lower()
    if keys := _RULE_KEYS.get(kind):
        values = {"opinion": agent.initial_opinion} | vars(agent)
        values["preferences"] = list(values.get("preferences", ()))
        # A default may have been written out, or left out.
        spellings = (
            [values[key], None] if values[key] == usual else [values[key]]
            for key, usual in keys.items()
        )
        for spelt in product(*spellings):
            yield digest({"id": agent.agent_id, "kind": kind, **dict(zip(keys, spelt))})
