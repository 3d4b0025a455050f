"""Messages as JSON, version 1."""

import json

import pytest

from actors.remote import wire
from consensus import Abort, Result, Retry, StartVote, Vote
from protocol.messages import Argument, Usage

VOTE = {"version": 1, "type": "VOTE", "vote_id": "v", "round": 1, "agent_id": "a"}
CALL = {"version": 1, "type": "RETRY", "vote_id": "v"}


@pytest.mark.parametrize(
    "message",
    [
        StartVote("v", ("A", "1", 1, 2.5, True), "why? \ud83d"),
        StartVote("v", ballot="number", data={"n": [1, None]}, scale=(1, 5)),
        Retry(
            "v",
            (1, "1"),
            round=2,
            tallies={1: 0.5, "1": 2},
            tied=(1,),
            arguments=(Argument("a", 1, "so"),),
            previous={"a": 1},
        ),
        Vote("v", 1, "a", ["A", "B"], "so", tokens=3, usage=Usage(1, 2, 0.5, calls=2)),
        Vote("v", 1, "a", cause="refused", detail="too long"),
        Vote("v", 1, "a", cause="invalid", reply="Hmm."),
        Vote("v", 1, "a", cause="error", down=True),
        Result("v", 0, "forced", 3),
        Abort("v", "no_quorum", 3),
    ],
)
def test_each_message_survives_the_wire(message):
    wishes = wire.Wishes("inbox.alive", 60.0)
    assert wire.unpack(wire.encode(message, wishes)) == (message, wishes)


def test_a_refusal_has_a_cause_that_every_version_1_reader_knows():
    sent = json.loads(wire.encode(Vote("v", 1, "a", cause="refused")))
    assert (sent["version"], sent["cause"]) == (1, "invalid")


def test_new_fields_are_optional_and_unknown_ones_are_ignored():
    sent = json.dumps(VOTE | {"vote": "A", "tokens": 3.0, "weight": 99}).encode()
    assert wire.unpack(sent) == (Vote("v", 1, "a", "A", tokens=3), wire.Wishes())


@pytest.mark.parametrize(
    "fields",
    [
        [],
        VOTE | {"version": 2},
        VOTE | {"type": "HELLO"},
        VOTE | {"vote_id": 7},
        VOTE | {"cause": "bored"},
        VOTE | {"usage": {"cost": -1}},
        VOTE | {"usage": {"cost": float("nan")}},
        CALL | {"tallies": [[["A"], 1]]},
        CALL | {"arguments": ["so"]},
        CALL | {"data": []},
        CALL | {"heartbeat": 1},
    ],
)
def test_a_malformed_message_is_refused(fields):
    with pytest.raises(ValueError, match="malformed"):
        wire.decode(json.dumps(fields).encode())
