"""Any callable as a voter."""

import reprlib
from collections.abc import Callable
from typing import Any

from actors.agents.base import Ballot, Responder
from actors.failures import NoVote
from actors.runtime.threads import call_anywhere
from protocol.arithmetic import Weight
from protocol.messages import Call
from protocol.replies.reader import read_ballot, read_reason

CALLABLE_TIMEOUT = 60.0  # where none is set: a callable is most often a model

_excerpt = reprlib.Repr()
_excerpt.maxstring = 160


def ballot_from(reply: str, call: Call, tokens: int = 0) -> Ballot:
    """Return the ballot that a free-text reply casts, or raise ``NoVote``."""
    choice = read_ballot(reply, call.options, call.ballot)
    if choice is None:
        raise NoVote("invalid", f"no vote in the reply {_excerpt.repr(reply)}", tokens)
    return Ballot(choice, read_reason(reply), tokens)


class FunctionAgent(Responder):
    """Calls ``function(question)``, sync or async. Text is read as a model's reply."""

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
