"""The votes in ``journal1.db``. Version 0.1.0 wrote that file by running this one."""

import asyncio

from consensus import (
    Agent,
    AverageAggregator,
    Ballot,
    BordaAggregator,
    Coordinator,
    VoteWorkflowBuilder,
)

ABC = ["A", "B", "C"]
# For each vote_id: the settings, the options, and each agent's weight and answer by round.
VOTES = {
    "decided": ({}, ABC, [(2, Ballot("A", "why", 7)), (1, "B")]),
    "the same question": ({}, ABC, [(2, "C"), (1, "B")]),
    "argued": ({}, ABC, [(1, Ballot("A", "safe")), (1, "B", "B", "A")]),
    "open answers": ({}, None, [(2, "paris"), (1, "Paris"), (3, "Rome", "paris")]),
    "rated": ({"aggregator": AverageAggregator(1)}, None, [(1, 2), (0.5, 3.5)]),
    "ranked": ({"aggregator": BordaAggregator()}, ABC, [(2, ["B", "A"]), (1, ["A"])]),
    "harmless failure": ({}, ABC, [(3, "A"), (1, "!error")]),
    "decided by an outage": ({}, ABC, [(3, "!error"), (2, "B"), (2, "C")]),
    "half done": ({}, ABC, [(4, "A"), (3, "B"), (2, "C", "!hang")]),
}


class Recorded(Agent):
    """Follows its script. Once ``healthy``, it answers "A" where that has a failure."""

    healthy = False

    def vote(self, options):
        raise NotImplementedError

    async def respond(self, call):
        script = self.initial_opinion
        answer = script[min(call.round, len(script)) - 1]
        if answer in ("!error", "!hang") and Recorded.healthy:
            return "A"
        if answer == "!hang":
            await asyncio.Event().wait()
        return 1 / 0 if answer == "!error" else answer


def panel(vote_id, journal):
    """Return the coordinator for one of ``VOTES``, or for a panel inside a panel."""
    if vote_id == "nested":
        board = VoteWorkflowBuilder().add_voter(lambda question: "B").build()
        return Coordinator([board.as_agent("board")], journal=journal)
    settings, _, seats = VOTES[vote_id]
    agents = [Recorded(f"a{n}", seat[0], seat[1:]) for n, seat in enumerate(seats)]
    return Coordinator(agents, journal=journal, **settings)


async def hold(coordinator, vote_id):
    """Hold the vote with this id."""
    options = VOTES[vote_id][1] if vote_id in VOTES else ABC
    with coordinator:
        return await coordinator.run_vote(options, "Which?", vote_id)


async def main():
    """Write the journal."""
    for vote_id in [*VOTES, "nested"]:
        vote = asyncio.create_task(hold(panel(vote_id, "journal1.db"), vote_id))
        await asyncio.wait([vote], timeout=1)


if __name__ == "__main__":
    asyncio.run(main())
