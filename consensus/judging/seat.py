"""The agent that a batch's Coordinator asks in a judge's place."""

from collections.abc import Mapping
from functools import partial

from actors.agents.base import Agent
from consensus.judging.answers import Answers
from consensus.judging.gate import Gate
from protocol.messages import Call, Ending, Vote


class Seat(Agent):
    """Sits for a judge, and gets its vote through the row's ``Answers`` and the gate."""

    keeps_time = True  # the judge's deadline starts once it is through the gate

    def __init__(
        self, judge: Agent, signature: str, gate: Gate, rows: Mapping[str, Answers]
    ) -> None:
        super().__init__(judge.agent_id, judge.weight, cost=judge.cost)
        self.signature = signature
        self._judge, self._rows = judge, rows
        self._ask = partial(gate.ask, judge.agent_id)

    async def respond(self, call: Call) -> Vote:
        return await self._rows[call.vote_id].obtain(call, self.agent_id, self._ask)

    def on_ending(self, ending: Ending) -> None:
        self._judge.on_ending(ending)
