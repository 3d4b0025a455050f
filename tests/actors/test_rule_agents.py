"""The built-in agents: what they remember, and the ballots that they cast."""

import asyncio
import copy

import numpy as np
import pytest

from actors.asking import sees
from consensus import (
    Abort,
    Agent,
    Coordinator,
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    Retry,
    StaticAgent,
)
from protocol.messages import Argument
from tests.kit import ABC, hold, run

# Round 2 moves each of these from C to A. Nothing that round 3 shows would.
MOVERS = {
    "follower": (lambda: FollowerAgent("m", 1, "C", 1), {}),
    "ranked": (lambda: RankedAgent("m", 1, ["C", "A", "B"]), {}),
    "persuadable": (
        lambda: PersuadableAgent("m", 1, "C"),
        {"tied": ("A", "B"), "arguments": (Argument("a", "A", "why not"),)},
    ),
}


def said(agent, number, vote_id="v", **shown):
    answer = agent.choose(Retry(vote_id, tuple(ABC), round=number, **shown))
    return getattr(answer, "choice", answer)


@pytest.mark.parametrize("make, shown", MOVERS.values(), ids=MOVERS)
def test_an_agent_remembers_an_answer_that_was_lost_in_that_vote_alone(make, shown):
    agent = make()
    before, twin = copy.deepcopy(vars(agent)), copy.copy(agent)
    twin.agent_id = "twin"
    assert said(agent, 2, tallies={"A": 3, "B": 2, "C": 1}, **shown) == "A"
    assert said(agent, 3) == said(agent, 5) == "A"
    assert said(agent, 3, "other") == said(twin, 3) == "C"
    for vote_id in ("v", "other"):
        agent.on_ending(Abort(vote_id, "cancelled", 3))
    twin.on_ending(Abort("v", "cancelled", 3))
    assert vars(agent) == before


def test_a_repeated_call_gets_the_same_answer():
    agent = PersuadableAgent("m", 1, "A")
    arguments = Argument("m", "A", "mine"), Argument("b", "B", "theirs")
    assert {said(agent, 2, tied=("A", "B"), arguments=arguments) for _ in "12"} == {"B"}


def test_a_vote_resumed_from_a_journal_goes_as_it_would_have(tmp_path):
    def history(max_rounds, **journal):
        agents = [
            FollowerAgent(f"f{n}", n + 1, o, 0.2, 3) for n, o in enumerate(ABC * 3)
        ]
        rules = {"threshold": 0.99, "max_rounds": max_rounds}
        with Coordinator(agents, **rules, **journal) as panel:
            return panel.decide(ABC, "?", f"in {max_rounds}")["history"]

    first = history(3, journal=tmp_path / "j")
    whole = history(6)
    assert first[0]["votes"] != first[2]["votes"] != whole[5]["votes"]
    assert history(6, journal=tmp_path / "j") == whole


def test_concurrent_votes_do_not_mix_and_leave_nothing_behind():
    class Asked(Agent):
        """Votes for what the question says, after the other votes have moved on."""

        async def respond(self, call):
            await asyncio.sleep(1)
            return call.question

    follower = FollowerAgent("f", 1, "C", 1)
    before = copy.deepcopy(vars(follower))

    async def both():
        with Coordinator([Asked("a", 2), follower], threshold=0.9) as panel:
            return await asyncio.gather(*(panel.run_vote(ABC, o) for o in "AB"))

    assert [result["tallies"] for result in run(both())] == [{"A": 3}, {"B": 3}]
    assert vars(follower) == before


@pytest.mark.parametrize("aggregator", ["borda", "approval"])
@pytest.mark.parametrize("kind", [FollowerAgent, PersuadableAgent])
def test_an_agent_that_moves_keeps_the_rest_of_its_list(aggregator, kind):
    ballot = {"borda": "ranking", "approval": "approval"}[aggregator]
    shown = {"tallies": {"A": 2, "C": 1}, "previous": {"m": ("C", "B")}}
    if kind is PersuadableAgent:
        shown |= {"tied": ("A", "C"), "arguments": (Argument("a", "A", "why not"),)}
    agent = kind("m", 1, ["C", "B"], 1)
    assert said(agent, 2, ballot=ballot, **shown) == ["A", "C", "B"]


def test_a_ranked_agent_never_approves_every_option():
    agents = [RankedAgent("all", 1, ABC), RankedAgent("some", 1, ["B", "C"])]
    assert hold(agents, aggregator="approval")["tallies"] == {"B": 2, "A": 1, "C": 1}


@pytest.mark.parametrize("tie", [["A", "B"], ("A", "B"), {"A", "B"}])
def test_tied_ranks_are_refused(tie):
    for preferences in ([tie, "C"], ["C", tie]):
        with pytest.raises(ValueError, match="tied ranks"):
            RankedAgent("r", 1, preferences)


def test_a_journal_knows_what_each_built_in_agent_sees():
    movers, static = [make() for make, _ in MOVERS.values()], StaticAgent("s", 1, "A")
    assert not any(sees(agent, "sees_data") for agent in (*movers, static))
    assert all(sees(agent, "sees_last_round") for agent in movers)
    assert not sees(static, "sees_last_round")


def test_preferences_may_be_an_array_but_not_a_set():
    voter = RankedAgent("a", 1, np.random.default_rng(0).permutation(ABC))
    assert Coordinator([voter]).decide(ABC)["winner"] == voter.preferences[0]
    with pytest.raises(ValueError, match="must list options"):
        RankedAgent("a", 1, {"A", "B"})
