"""VoteWorkflow, its events, and stopping early."""

import asyncio
from collections import Counter

import pytest

from consensus import (
    Ballot,
    Coordinator,
    MajorityAggregator,
    NoConsensusError,
    RuleAgent,
    StaticAgent,
    VoteWorkflowBuilder,
    WeightedAggregator,
)
from tests.kit import ABC, Scripted, causes, hold, now, run, scripted

LABELS = ["A-通过", "B-修改后通过", "C-否决"]


def says(reply, delay=0):
    async def voter(_question):
        await asyncio.sleep(delay)
        return reply

    return voter


def builder(*voters):
    made = VoteWorkflowBuilder()
    for voter in voters:
        made.add_voter(says(voter) if isinstance(voter, str) else voter)
    return made


class ShareOfHeads:
    """A user's aggregator: the commonest vote, if it has this share of the votes."""

    def __init__(self, threshold):
        self.threshold = threshold

    def aggregate(self, votes):
        """Return the winner, or say how far short it fell."""
        winner, count = Counter(vote.vote for vote in votes).most_common(1)[0]
        if count / len(votes) < self.threshold:
            raise NoConsensusError(f"only {count} of {len(votes)} agree")
        return winner


def test_majority_workflow_run_as_an_agent():
    agent = (
        builder("yes", "no", "yes").aggregator(MajorityAggregator()).build().as_agent()
    )
    assert run(agent.run("Ship it?"))["winner"] == "yes"


def test_weighted_workflow():
    weighted = builder("yes", "no", "maybe").aggregator(
        WeightedAggregator([0.5, 0.3, 0.2])
    )
    assert run(weighted.build().run("Ship it?"))["support"] == 0.5


def test_a_threshold_given_to_a_workflow_decides():
    with pytest.raises(NoConsensusError):
        run(builder("yes", "yes", "no").build(threshold=0.9).run("?"))


def test_custom_aggregator():
    panel = builder("yes", "no", "yes")
    assert run(panel.aggregator(ShareOfHeads(0.6)).build().run("?"))["winner"] == "yes"
    with pytest.raises(NoConsensusError) as raised:
        run(panel.aggregator(ShareOfHeads(0.7)).build().run("?"))
    assert raised.value.result["reason"] == "no_consensus"
    assert raised.value.result["rounds"] == 1


@pytest.mark.parametrize(
    "replies, options",
    [
        (["B-修改后通过", "A-通过", "B-修改后通过\n"], None),
        (["修改后通过", "A-通过", "投票结果：B"], LABELS),
    ],
)
def test_three_reviewers(replies, options):
    workflow = builder(*replies).aggregator(MajorityAggregator()).build()

    async def main():
        question = "评审方案：在项目中使用 Rust 替代 C++ 作为主要开发语言"
        return [event async for event in workflow.stream(question, options)]

    events = run(main())
    assert [type(event).__name__ for event in events] == [
        *("RoundOpened", "VoteCast", "VoteCast", "VoteCast", "RoundClosed", "VoteEnded")
    ]
    assert events[-1].result["tallies"] == {"B-修改后通过": 2, "A-通过": 1}


def test_a_vote_takes_as_long_as_its_slowest_voter():
    async def main():
        await builder(says("a", 10), says("a", 30), says("a", 20)).build().run("?")
        return now()

    assert run(main()) == 30


def test_every_kind_of_callable_votes():
    class Model:
        """An agent of some other framework."""

        async def __call__(self, question):
            return f"The answer is {question}."

    def plain(question):
        return Ballot(question, "why not")

    workflow = builder(
        Model(), plain, lambda q: Model()(q.lower()), lambda _: "dunno"
    ).build()
    result = asyncio.run(workflow.run("B", ABC))
    assert (result["tallies"], causes(result)) == ({"B": 3}, {"voter-4": "invalid"})
    assert result["history"][0]["votes"][1]["agent_id"] == "plain"


def test_reweighing_an_agent_leaves_the_original_alone():
    agent = StaticAgent("a", 1, "A")
    workflow = VoteWorkflowBuilder().add_voter(agent, weight=4, agent_id="b").build()
    assert (workflow.coordinator.weights, agent.weight) == ({"b": 4}, 1)


@pytest.mark.parametrize(
    "mistake",
    [
        builder,
        lambda: builder(7),
        lambda: builder().add_voter(says("a"), weight=-1),
        lambda: builder(*scripted((1, "A")) * 2),
        lambda: builder("a").aggregator(WeightedAggregator([1, 2])),
        lambda: builder("a").aggregator(MajorityAggregator),
    ],
)
def test_mistakes_in_building(mistake):
    with pytest.raises((TypeError, ValueError), match="voter|weight|aggregator"):
        mistake().build()


def test_a_panel_inside_a_panel():
    board = builder(says("B", 20), "B", "A").build().as_agent("board", weight=2)
    split = builder("A", "B").build().as_agent("split")
    result = hold([board, split, StaticAgent("chair", 0.5, "A")])
    assert (result["winner"], causes(result)) == ("B", {"split": "invalid"})


def test_an_outage_inside_a_panel_does_not_decide_outside_it():
    inner = builder(*scripted((3, "!error"), (2, "A"), (2, "A"), (2, "B"))).build()
    result = hold([inner.as_agent("board", weight=2), *scripted((2, "B"), (1, "C"))])
    assert (causes(result), result["provisional"]) == ({"board": "error"}, True)


def test_cancelling_the_outer_vote_cancels_the_inner():
    inner = Scripted("inner", 1, "!hang")

    async def main():
        outer = builder(builder(inner).build().as_agent()).build()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(outer.run("?"), 1)
        await asyncio.sleep(0.1)
        assert (inner.cancelled, inner.endings[0].reason) == (1, "cancelled")

    run(main())


def test_a_panel_cannot_contain_itself():
    inner = builder("A").build()
    outer = builder(inner.as_agent("inner")).build()
    with pytest.raises(ValueError, match="contain itself"):
        inner.coordinator.add_agent(outer.as_agent("outer"))


def test_events_come_as_they_happen_and_leaving_early_cancels():
    agents = [Scripted("a", 1, "A", delay=1), Scripted("b", 1, "A", delay=3)]

    async def main():
        panel = Coordinator(agents)
        async for event in panel.stream(ABC, vote_id="v"):
            if hasattr(event, "vote"):
                break
        assert (now(), agents[1].endings[0].reason) == (1, "cancelled")
        return await panel.run_vote(ABC, vote_id="v")

    assert run(main())["support"] == 1
    assert agents[1].cancelled == 1


def test_a_subscriber_cannot_touch_the_vote(log):
    def meddle(event):
        getattr(event, "result", {}).clear()
        raise RuntimeError("meddling")

    panel, seen = Coordinator([StaticAgent("a", 1, "A")]), []
    panel.subscribe(meddle)
    unsubscribe = panel.subscribe(seen.append)
    assert panel.decide(ABC)["winner"] == "A"
    assert len(seen) == len(log) == 4 and "meddling" in log[0]
    unsubscribe()
    panel.decide(ABC)
    assert len(seen) == 4


def test_fastest_closes_with_the_vote_that_settles_it():
    delays = [0.01, 0.02, 0.03, 0.5, 2]
    agents = [Scripted(f"a{n}", 1, "A", delay=delay) for n, delay in enumerate(delays)]

    async def main():
        return await Coordinator(agents, collect="fastest").run_vote(ABC), now()

    result, seconds = run(main())
    assert seconds == pytest.approx(0.03)
    assert causes(result) == {"a3": "skipped", "a4": "skipped"}
    assert [agent.cancelled for agent in agents] == [0, 0, 0, 1, 1]


def test_cheapest_asks_by_weight_for_cost_and_no_more_than_it_must():
    agents = [Scripted("dear", 3, "A", cost=30), *scripted(*[(2, "B")] * 4)]
    assert causes(hold(agents, collect="cheapest")) == {
        "dear": "skipped",
        "a3": "skipped",
    }
    assert [len(agent.calls) for agent in agents] == [0, 1, 1, 1, 0]


def test_each_wave_has_its_own_deadline():
    agents = [Scripted("a", 3, "!hang"), *(Scripted(n, 2, "B", delay=4) for n in "bc")]
    assert hold(agents, collect="cheapest")["history"][0]["tallies"] == {"B": 4}


@pytest.mark.parametrize("collect", ["all", "fastest", "cheapest"])
def test_the_modes_agree_on_how_an_open_answer_is_spelt(collect):
    agents = scripted((4, "paris"), (3, "Paris"), (2, "Paris"))
    assert hold(agents, None, collect=collect)["winner"] == "Paris"


def test_leaving_a_stream_that_is_kept_cancels_too():
    agents = scripted((1, "!hang"))

    async def main():
        stream = Coordinator(agents).stream(ABC)
        async for _ in stream:
            break
        return agents[0].endings[0].reason

    assert run(main()) == "cancelled"


def test_a_journalled_inner_panel_tells_votes_apart_by_their_data(tmp_path):
    class Reader(RuleAgent):
        """Votes as the data says."""

        def choose(self, call):
            return call.data["says"]

    inner = VoteWorkflowBuilder().add_voter(Reader("reader", 1))
    board = inner.build(journal=tmp_path / "inner.db").as_agent()
    outer = Coordinator([board], max_rounds=1)
    for option in "AB":
        assert outer.decide(vote_id="same", data={"says": option})["winner"] == option
