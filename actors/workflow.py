"""Fan a question out to voters, wait for them all, and aggregate."""

import copy
import math
from collections.abc import Callable
from itertools import chain, count
from typing import Any, Self

from actors.agents.base import Agent, Ballot
from actors.agents.function import FunctionAgent
from actors.asking import sees
from actors.coordinator import Coordinator, Options
from actors.digest import digest
from actors.failures import NoVote
from actors.stream import EventStream
from protocol.aggregators.base import Aggregates
from protocol.aggregators.choice import WeightedAggregator
from protocol.arithmetic import Weight
from protocol.messages import Call, Cause, Usage
from protocol.results import NoConsensusError, VoteResult, explain


class VoteWorkflow:
    """A panel that takes a question. ``coordinator`` has the rest of its controls.

    ``run`` and ``stream`` also take ``data`` and ``weights``, as ``run_vote`` does.
    """

    def __init__(self, coordinator: Coordinator) -> None:
        self.coordinator = coordinator

    async def run(
        self,
        question: str,
        options: Options = None,
        vote_id: str | None = None,
        **more: Any,
    ) -> VoteResult:
        """Return the result, or raise ``NoConsensusError`` with it if there is no winner."""
        result = await self.coordinator.run_vote(options, question, vote_id, **more)
        if result["status"] == "aborted":
            raise NoConsensusError(explain(result), result=result)
        return result

    def stream(
        self,
        question: str,
        options: Options = None,
        vote_id: str | None = None,
        **more: Any,
    ) -> EventStream:
        """Yield the vote's events. The last has the result, with a winner or without."""
        return self.coordinator.stream(options, question, vote_id, **more)

    def as_agent(
        self, agent_id: str = "workflow", weight: Weight = 1, **settings: Any
    ) -> "WorkflowAgent":
        """Return an agent that votes in another panel as this one decides."""
        return WorkflowAgent(self, agent_id, weight, **settings)


class WorkflowAgent(Agent):
    """A whole workflow in one seat. Its members' deadlines are the only ones."""

    timeout = math.inf
    sees_last_round = False

    def __init__(
        self, workflow: VoteWorkflow, agent_id: str, weight: Weight, **settings: Any
    ) -> None:
        super().__init__(agent_id, weight, **settings)
        self.inner_panel, self.run = workflow.coordinator, workflow.run

    @property
    def sees_data(self) -> bool:  # type: ignore[override]
        """Whether any member does."""
        return any(sees(agent, "sees_data") for agent in self.inner_panel.agents)

    async def respond(self, call: Call) -> Ballot:
        panel: Coordinator = self.inner_panel
        # A resumed outer vote must find the inner one under the same id.
        vote_id, data = None, call.data if self.sees_data else None
        if panel.journal and call.vote_id:
            asked = digest(call.question, call.options, *([data] if data else []))
            vote_id = f"{call.vote_id}/{self.agent_id}/{call.round}/{asked}"
        result = await panel.run_vote(
            call.options or None, call.question, vote_id, data
        )
        tokens, usage = result["tokens"], _usage(result)
        if result["provisional"] or result["status"] == "aborted":
            # A deadlock is the panel's answer; an outage may pass, and must not decide.
            is_answer = result["reason"] != "cancelled" and not result["provisional"]
            cause: Cause = "invalid" if is_answer else "error"
            raise NoVote(cause, explain(result), tokens, usage=usage)
        winner = result["winner"]
        reasons = (
            vote["reason"]
            for vote in result["history"][-1]["votes"]
            if "reason" in vote and vote["vote"] == winner
        )
        return Ballot(winner, next(reasons, ""), tokens, usage)


def _usage(result: VoteResult) -> Usage | None:
    """Add up what the answers in a result took."""
    answers = (a for r in result["history"] for a in (*r["votes"], *r["missing"]))
    if not (paid := [answer for answer in answers if "input_tokens" in answer]):
        return None
    return Usage(
        input_tokens=sum(answer["input_tokens"] for answer in paid),
        output_tokens=sum(answer["output_tokens"] for answer in paid),
        cost=result["cost"],
        calls=len(paid),
    )


class VoteWorkflowBuilder:
    """Collects voters and an aggregator for a ``VoteWorkflow``."""

    def __init__(self) -> None:
        self._voters: dict[str, Agent] = {}
        self._aggregator: Aggregates | None = None

    def add_voter(
        self,
        voter: Agent | Callable[[str], Any],
        weight: Weight | None = None,
        agent_id: str | None = None,
        *,
        timeout: float | None = None,
        cost: Weight | None = None,
    ) -> Self:
        """Add an agent, or a callable from question to reply that weighs 1 by default."""
        if not isinstance(voter, Agent):
            voter = FunctionAgent(self._name_for(voter), 1, voter)
        if any(given is not None for given in (weight, agent_id, timeout, cost)):
            voter = copy.copy(voter)  # the caller's agent may sit elsewhere as it is
            Agent.__init__(  # pylint: disable=unnecessary-dunder-call
                voter,
                voter.agent_id if agent_id is None else agent_id,
                voter.weight if weight is None else weight,
                voter.initial_opinion,
                timeout=timeout,
                cost=cost,
            )
        if voter.agent_id in self._voters:
            raise ValueError(f"there is already a voter named {voter.agent_id!r}")
        self._voters[voter.agent_id] = voter
        return self

    def aggregator(self, aggregator: Aggregates) -> Self:
        """Choose what decides; ``WeightedAggregator()`` by default."""
        self._aggregator = aggregator
        return self

    def build(self, **settings: Any) -> VoteWorkflow:
        """Return the workflow. It takes ``Coordinator``'s settings.

        By default there is one round, nothing is forced, and a callable has 60 s.
        """
        if not self._voters:
            raise ValueError("a workflow needs at least one voter")
        voters = list(self._voters.values())
        # Whoever gives a threshold means it to decide.
        usual = None if "threshold" in settings else WeightedAggregator()
        chosen = usual if self._aggregator is None else self._aggregator
        settings = {"max_rounds": 1, "force": False, "aggregator": chosen, **settings}
        return VoteWorkflow(Coordinator(voters, **settings))

    def _name_for(self, function: object) -> str:
        name: str = getattr(function, "__name__", "")
        numbered = (f"voter-{number}" for number in count(len(self._voters) + 1))
        names = chain([name] if name.isidentifier() else [], numbered)
        return next(name for name in names if name not in self._voters)
