"""Any callable as a voter."""

import reprlib
from collections.abc import Callable
from typing import Any

from actors.agents.base import Agent, Ballot
from actors.failures import NoVote
from actors.runtime.threads import call_anywhere
from protocol.arithmetic import Weight
from protocol.messages import Call, Usage

CALLABLE_TIMEOUT = 60.0  # where none is set: a callable is most often a model

_excerpt = reprlib.Repr()
_excerpt.maxstring = 160


def ballot_from(reply: str, call: Call, usage: Usage | None = None) -> Ballot:
    """Return the ballot that a free-text reply casts, or raise ``NoVote``."""
    # pylint: disable-next=import-outside-toplevel
    from protocol.replies.reader import read_ballot, read_reason  # slow to load

    choice = read_ballot(reply, call.options, call.ballot, call.scale, call.question)
    if choice is None:
        detail = f"no vote in the reply {_excerpt.repr(reply)}"
        raise NoVote("invalid", detail, usage=usage, reply=reply)
    return Ballot(choice, read_reason(reply), usage=usage)


class FunctionAgent(Agent):
    """Calls ``function(question)``, sync or async. Text is read as a model's reply."""

    usual_timeout = CALLABLE_TIMEOUT
    sees_data = sees_last_round = False

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        function: Callable[[str], Any],
        **settings: Any,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a voter must be an Agent or a callable, not {function!r}")
        super().__init__(agent_id, weight, **settings)
        self.function = function

    async def respond(self, call: Call) -> Any:
        reply = await call_anywhere(self.function, call.question)
        if isinstance(reply, str) and reply not in call.options:
            return ballot_from(reply, call)
        return reply
