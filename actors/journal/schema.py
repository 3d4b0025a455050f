"""Journal format 2: its tables, and the JSON in their cells."""

import json
from typing import Any

from msgspec.structs import asdict

from protocol.messages import Usage, Vote
from protocol.results import VoteResult

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"WCon")
SCHEMA = (
    """CREATE TABLE ballots (     -- the facts; a row is never changed
        id INTEGER PRIMARY KEY,
        item TEXT NOT NULL,       -- what was asked
        cast_at REAL NOT NULL,
        format INTEGER NOT NULL,  -- of the journal when it was cast
        signature TEXT NOT NULL,  -- the agent's setup
        shown TEXT NOT NULL,      -- a hash of what the agent saw of the round before
        ballot TEXT NOT NULL      -- JSON: the values of BALLOT_FIELDS
    )""",
    "CREATE INDEX ballots_by_item ON ballots (item)",
    """CREATE TABLE votes (               -- the latest count of some ballots
        id INTEGER PRIMARY KEY,
        vote_id TEXT NOT NULL,
        item TEXT NOT NULL,
        row_item TEXT NOT NULL,           -- the item for agents that see its data
        started_at REAL NOT NULL,
        request TEXT NOT NULL,            -- JSON: question, options
        panel TEXT NOT NULL,              -- JSON: roster, rules
        final INTEGER NOT NULL DEFAULT 0, -- 1 if the result stands for this vote_id
        result TEXT,                      -- JSON, with tallies as pairs
        UNIQUE (vote_id, item, row_item)
    )""",
    """CREATE TABLE heirs (  -- whose the ballots of format 1 are taken to be
        agent_id TEXT NOT NULL,
        old_signature TEXT NOT NULL,
        signature TEXT NOT NULL,
        PRIMARY KEY (agent_id, old_signature)
    )""",
    """CREATE TABLE served (  -- who each remote agent last was, for when its host is away
        agent_id TEXT PRIMARY KEY,
        signature TEXT NOT NULL
    )""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# Ballots of format 1 end at "tokens".
BALLOT_FIELDS = (
    *("round", "agent_id", "vote", "reason", "cause", "detail", "tokens"),
    *("usage", "reply"),
)


def dump_ballot(vote: Vote) -> str:
    """Return a counted VOTE as JSON."""
    return json.dumps([getattr(vote, name) for name in BALLOT_FIELDS], default=asdict)


def ballot_fields(text: str) -> dict[str, Any]:
    """Return a stored ballot's values by name."""
    return dict(zip(BALLOT_FIELDS, json.loads(text)))


def load_ballot(text: str, vote_id: str) -> Vote:
    """Undo ``dump_ballot``."""
    fields = ballot_fields(text)
    if usage := fields.get("usage"):
        fields["usage"] = Usage(**usage)
    return Vote(vote_id, **fields)


def dump_result(result: VoteResult) -> str:
    """Return a result as JSON. Tallies become pairs, since an option may be a number."""
    return json.dumps(_with_tallies(result, lambda tallies: list(tallies.items())))


def load_result(text: str) -> VoteResult:
    """Undo ``dump_result``."""
    result: VoteResult = _with_tallies(json.loads(text), dict)
    return result


def _with_tallies(result: Any, convert: Any) -> Any:
    history = [{**r, "tallies": convert(r["tallies"])} for r in result["history"]]
    return {**result, "tallies": convert(result["tallies"]), "history": history}
