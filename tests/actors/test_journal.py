"""Checkpoints: no recorded call is lost or made twice."""

import asyncio
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consensus import (
    Agent,
    AverageAggregator,
    Ballot,
    BordaAggregator,
    Coordinator,
    FunctionAgent,
    NoVote,
    VoteWorkflowBuilder,
    read_journal,
)
from tests.actors.test_workflow import ShareOfHeads
from tests.kit import ABC, Scripted, causes, hold, outcome, python, run, scripted
from tests.protocol.test_machine import SEATS


@pytest.fixture(name="path")
def _path(tmp_path):
    return tmp_path / "run #1?.db"


def sql(path, *statements):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return [db.execute(statement).fetchall() for statement in statements]


def asked(agents):
    return {(call.round, agent.agent_id) for agent in agents for call in agent.calls}


@pytest.mark.parametrize(
    "answers, options, aggregator",
    [
        (["A", Ballot("A", "why \ud800", 7)], ABC, None),
        ([1, 2.5], None, AverageAggregator()),
        ([["B", "A"], ["B"]], ABC, BordaAggregator()),
    ],
)
def test_a_decided_vote_is_returned_as_stored(path, answers, options, aggregator):
    first, again = (scripted(*((1, answer) for answer in answers)) for _ in range(2))
    kept = {"journal": path, "aggregator": aggregator}
    assert hold(first, options, "v", **kept) == hold(again, options, "v", **kept)
    assert not asked(again)


@settings(max_examples=40)
@given(SEATS, st.sampled_from(["all", "fastest", "cheapest"]))
def test_a_vote_resumed_after_any_prefix_equals_the_unbroken_one(seats, collect):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.db")

        def vote():
            agents = scripted(*((weight, *answers) for weight, answers in seats))
            return hold(agents, vote_id="v", journal=path, collect=collect), asked(
                agents
            )

        unbroken, _ = vote()
        ballots = next(read_journal(path))["ballots"]
        for kept in reversed(range(len(ballots) + 1)):
            sql(
                path,
                f"DELETE FROM ballots WHERE id > {kept}",
                "UPDATE votes SET final = 0, result = NULL",
            )
            resumed, calls = vote()
            paid = [b for b in ballots[:kept] if b["cause"] != "error"]
            assert not calls & {(b["round"], b["agent_id"]) for b in paid}
            assert outcome(resumed) == outcome(unbroken)
            if collect != "fastest":  # where who is skipped depends on who is quick
                assert resumed == unbroken


def test_a_killed_process_goes_on_where_it_stopped(path):
    seats = (8, "A"), (6, "B"), (4, "C", "B"), (1, "!error", "B")
    script = f"""
import os, signal, sys
from consensus import *
from tests.kit import *
panel = Coordinator(scripted(*{seats}), journal=sys.argv[1])
panel.subscribe(lambda e: isinstance(e, VoteCast) and (e.round, e.agent_id) == (2, "a1")
                and os.kill(os.getpid(), signal.SIGKILL))
run(panel.run_vote(ABC, vote_id="v"))
"""
    assert python("-c", script, path).returncode == -9
    agents = scripted(*seats)
    assert outcome(hold(agents, vote_id="v", journal=path)) == ("decided", "B", 2)
    assert asked(agents) == {(2, "a2"), (2, "a3")}


@pytest.mark.parametrize("failure", ["!error", "!hang", "rubbish"])
def test_after_an_outage_only_those_who_failed_are_asked(path, failure):
    down = hold(scripted((1, "A"), (3, failure)), vote_id="v", journal=path)
    agents = scripted((1, "A"), (3, "B"))
    result = hold(agents, vote_id="v", journal=path, timeout=9)
    assert (down["reason"], outcome(result)) == ("no_quorum", ("decided", "B", 1))
    assert asked(agents) == {(1, "a1")}


def test_a_loop_that_shuts_down_leaves_the_vote_open(path):
    async def main():
        panel = Coordinator(scripted((2, "A"), (1, "!hang")), journal=path)
        asyncio.create_task(panel.run_vote(ABC, vote_id="v"))
        await asyncio.sleep(1)

    run(main())
    agents = scripted((2, "A"), (1, "A"))
    assert hold(agents, vote_id="v", journal=path)["support"] == 1
    assert asked(agents) == {(1, "a1")}


def test_an_inner_panel_resumes_too(path):
    def vote(*inner):
        board = VoteWorkflowBuilder().add_voter(inner[0]).add_voter(inner[1])
        seat = board.build(journal=path).as_agent()
        return hold([seat], vote_id="v", journal=path, max_rounds=1)

    assert vote(*scripted((1, "A"), (1, "!error")))["status"] == "aborted"
    agents = scripted((1, "A"), (1, "A"))
    assert (vote(*agents)["winner"], asked(agents)) == ("A", {(1, "a1")})


@pytest.mark.parametrize(
    "change, named",
    [
        ({"question": "other"}, "question"),
        ({"options": ["A", "B"]}, "options"),
        ({"weight": 2}, r"roster weights \(a\)"),
        ({"threshold": 0.6}, "threshold"),
        ({"aggregator": ShareOfHeads(0.7)}, "aggregator"),
        ({"normalize": str.lower}, "normalize"),
        ({"max_rounds": 2}, "max_rounds"),
        ({"inclusive": True}, "inclusive"),
        ({"quorum": 0.1}, "quorum"),
        ({"force": False}, "force"),
        ({"collect": "cheapest"}, "collect"),
        ({"data": {"row": 2}}, "data"),
        ({"signature": "another model"}, "agent 'a'"),
    ],
)
def test_the_same_id_for_another_vote_is_refused(path, change, named):
    def vote(
        question="q", options=tuple(ABC), weight=1, signature="", data=None, **rules
    ):
        agent = Scripted("a", weight, "A")
        agent.signature = signature
        rules.setdefault("aggregator", ShareOfHeads(0.6))
        with Coordinator([agent], journal=path, **rules) as panel:
            return panel.decide(options, question, "v", data)

    first = vote()
    with pytest.raises(ValueError, match=named):
        vote(**change)
    assert vote() == first


@pytest.mark.parametrize(
    "content", [b"x", b"item,voter,vote\n" * 99, "foreign", "newer"]
)
def test_a_file_that_is_not_ours_is_left_untouched(path, content):
    if content == "foreign":
        sql(path, "CREATE TABLE votes (x)")
    elif content == "newer":
        hold(scripted((1, "A")), journal=path)
        sql(path, "PRAGMA user_version = 3")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="format 3" if content == "newer" else "not a"):
        Coordinator(scripted((1, "A")), journal=path)
    assert path.read_bytes() == before


def test_a_journal_that_cannot_be_written_fails_the_vote_and_stops_the_calls(path):
    with pytest.raises(OSError, match="journal"):
        Coordinator(scripted((1, "A")), journal=path / "missing" / "run.db")
    hold(scripted((1, "A")), journal=path)
    full = "SELECT RAISE(FAIL, 'disk full')"
    sql(path, f"CREATE TRIGGER t BEFORE INSERT ON ballots BEGIN {full}; END")
    for agents in (scripted((1, "A")), scripted((1, "A"), (1, "!hang"))):
        with pytest.raises(OSError, match="disk full"):
            hold(agents, journal=path)
        assert len(agents[-1].calls) == 1


def test_two_processes_on_one_file_lose_nothing(path):
    script = """
import sys
from consensus import *
panel = Coordinator([StaticAgent(name, 1, "A") for name in "abc"], journal=sys.argv[1])
for number in range(200):
    panel.decide(["A"], vote_id=f"{sys.argv[2]}{number}")
    panel.decide(["A"], vote_id=f"both{number}")
"""
    with ThreadPoolExecutor() as pool:
        done = list(pool.map(lambda name: python("-c", script, path, name), "xy"))
    assert [process.stderr for process in done] == ["", ""]
    assert [vote["result"]["tallies"] for vote in read_journal(path)] == [
        {"A": 3}
    ] * 600


def test_the_audit_trail(path):
    result = hold(scripted((2, Ballot("A", "good")), (1, "!error")), journal=path)
    (vote,) = read_journal(path)
    assert (vote["result"], vote["options"]) == (result, ABC)
    assert (vote["roster"], vote["rules"]["threshold"]) == (
        {"a0": "2", "a1": "1"},
        "1/2",
    )
    assert [(b["vote"], b["reason"], b["cause"]) for b in vote["ballots"]] == [
        ("A", "good", None),
        (None, "", "error"),
    ]


def test_a_stream_left_open_at_shutdown_stores_no_result(path):
    panel = Coordinator(scripted((2, "A"), (1, "!hang")), journal=path)
    stream = panel.stream(ABC, vote_id="v")

    async def main():
        return [await anext(stream) for _ in range(2)]

    run(main())
    panel.close()
    assert hold(scripted((2, "A"), (1, "A")), vote_id="v", journal=path)["support"] == 1


def test_a_deadlock_that_a_failure_caused_can_be_run_again(path):
    rules = {"vote_id": "v", "journal": path, "force": False, "max_rounds": 1}
    assert (
        hold(scripted((1, "A"), (1, "B"), (1, "!error")), **rules)["reason"]
        == "no_consensus"
    )
    agents = scripted((1, "A"), (1, "B"), (1, "B"))
    assert (hold(agents, **rules)["winner"], asked(agents)) == ("B", {(1, "a2")})


def test_a_result_that_an_outage_decided_is_counted_again(path):
    def vote(heaviest):
        agents = [
            Scripted("a0", 3, heaviest),
            Scripted("a1", 2, "A"),
            Scripted("a2", 2, "B"),
        ]
        return hold(agents, vote_id="v", journal=path), asked(agents)

    during, _ = vote("!error")
    assert (outcome(during), during["provisional"]) == (("forced", "A", 3), True)
    assert vote("!error") == (during, {(1, "a0"), (2, "a0"), (3, "a0")})
    after, calls = vote("B")
    assert (outcome(after), after["provisional"]) == (("decided", "B", 1), False)
    assert (calls, vote("B")) == ({(1, "a0")}, (after, set()))


def test_an_answer_to_other_tallies_is_not_reused(path):
    def vote(heaviest):
        function = FunctionAgent("blind", 2, lambda question: blind.append(1) or "C")
        function.signature = "the same"
        agents = [Scripted("a0", 3, heaviest), Scripted("a1", 2, "B")]
        hold([*agents, function], vote_id="v", journal=path, max_rounds=2, timeout=None)
        return asked(agents), len(blind)

    blind = []
    vote("!error")
    assert vote("A") == ({(1, "a0"), (2, "a0"), (2, "a1")}, 2)


def test_a_refusal_is_an_answer_and_is_not_asked_for_again(path):
    def vote(last):
        agents = scripted((2, "A"), (1, NoVote("refused", "too long")), (1, last))
        return hold(agents, vote_id="v", journal=path, max_rounds=1), asked(agents)

    assert vote("!error")[0]["provisional"]
    result, calls = vote("A")
    assert (causes(result), calls) == ({"a1": "refused"}, {(1, "a2")})


def test_an_unreadable_reply_is_kept_whole_for_a_better_reader(path, monkeypatch):
    reply = "Well... " * 500

    def vote(last):
        agents = [
            FunctionAgent("f", 1, lambda _: reply),
            *scripted((1, "A"), (2, last)),
        ]
        return hold(
            agents, vote_id="v", journal=path, max_rounds=1, quorum=0.1, timeout=None
        )

    assert vote("!error")["history"][0]["missing"][0]["reply"] == reply
    assert reply in [ballot["reply"] for ballot in next(read_journal(path))["ballots"]]
    monkeypatch.setattr("protocol.replies.reader.read_ballot", lambda *_: "B")
    assert vote("B")["tallies"] == {"B": 3, "A": 1}
    assert len(next(read_journal(path))["ballots"]) == 4


def test_an_edited_callable_does_not_get_the_old_votes(path):
    def vote(function):
        return hold(
            [FunctionAgent("f", 1, function)], vote_id="v", journal=path, timeout=None
        )

    assert vote(lambda _: "A") == vote(lambda _: "A")
    with pytest.raises(ValueError, match="setup of agent 'f'"):
        vote(lambda _: "B")


@pytest.mark.parametrize("ending", ["panel.close()", "os._exit(0)"])
def test_a_journal_can_be_read_in_a_read_only_folder(ending):
    script = f"""
import os, sys
from consensus import *
panel = Coordinator([StaticAgent("a", 1, "A")], journal=sys.argv[1])
panel.decide()
{ending}
"""
    reader = """
import os, sys
from consensus import read_journal
if os.geteuid() == 0:  # whom no permission stops
    os.seteuid(65534)
print([vote["result"]["winner"] for vote in read_journal(sys.argv[1])])
"""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.db")
        python("-c", script, path)
        Path(f"{path}-shm").unlink(missing_ok=True)
        Path(folder).chmod(0o555)
        done = python("-c", reader, path)
        Path(folder).chmod(0o755)
    assert (done.stdout, done.stderr) == ("['A']\n", "")


def test_a_switch_that_only_makes_an_agent_fail_is_no_part_of_its_setup(path):
    class Switched(Agent):
        """Fails while its id is in a set that all share."""

        def __init__(self, agent_id, weight, opinion, down):
            super().__init__(agent_id, weight, opinion)
            self.down = down

        async def respond(self, call):
            if self.agent_id in self.down:
                raise ConnectionError("503")
            return self.initial_opinion

    def vote(*down):
        async def function(_):
            if "function" in down:
                raise ConnectionError("503")
            return "B"

        agents = [Switched("heavy", 3, "B", down), Switched("light", 2, "A", down)]
        agents.append(FunctionAgent("function", 2, function))
        return hold(agents, vote_id="v", journal=path)

    assert (vote("heavy")["winner"], vote()["winner"]) == ("A", "B")


def test_a_limit_that_makes_an_agent_refuse_is_part_of_its_setup(path):
    def vote(limit):
        async def function(question):
            if len(question) > limit:
                raise NoVote("refused", "too long")
            return "A"

        return hold([FunctionAgent("f", 1, function)], vote_id="v", journal=path)

    vote(5)
    with pytest.raises(ValueError, match="setup of agent 'f'"):
        vote(6)


def test_an_edited_aggregator_does_not_get_the_old_winner(path):
    def vote(aggregate):
        aggregator = type("Own", (), {"aggregate": aggregate})()
        return hold(
            scripted((1, "A")), vote_id="v", journal=path, aggregator=aggregator
        )

    assert vote(lambda _, votes: "A") == vote(lambda _, votes: "A")
    with pytest.raises(ValueError, match=r"rules \(code\)"):
        vote(lambda _, votes: "B")
