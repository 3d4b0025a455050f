"""A person at the terminal as a voter."""

import asyncio
import math
import sys
from concurrent.futures import Future
from typing import Any

from actors.agents.base import Agent, Ballot
from actors.failures import Outage
from actors.runtime.per_loop import PerLoop
from actors.runtime.threads import workers
from actors.text import printable, show_tallies
from protocol.answers import BallotForm
from protocol.messages import Call

_HINTS = {
    "choice": "Your vote",
    "number": "Your number",
    "ranking": "Your ranking, best first, with commas",
    "approval": "All that you accept, with commas",
}


class _Terminal:
    """Shares standard input: one question at a time, and one thread reading."""

    def __init__(self) -> None:
        self.turns = PerLoop.making(asyncio.Lock)
        self._line: Future[str] | None = None

    async def read(self, prompt: str) -> str:
        """Return the next line. A read outlives a cancel, since it cannot be stopped."""
        print(prompt, end="", file=sys.stderr, flush=True)
        # A line typed for a question that was withdrawn answers nothing.
        if self._line is None or self._line.done():
            line = self._line = Future()
            line.set_running_or_notify_cancel()
            workers.submit(lambda: _read_into(line))
        return await asyncio.wrap_future(self._line)


def _read_into(line: Future[str]) -> None:
    try:
        # Python aborts at exit if a daemon thread is inside a buffered read of stdin.
        if raw := getattr(getattr(sys.stdin, "buffer", None), "raw", None):
            if not (typed := raw.readline()):
                raise EOFError
            line.set_result(typed.decode(sys.stdin.encoding, "replace"))
        else:
            line.set_result(input())
    except (EOFError, OSError, ValueError, RuntimeError):
        line.set_exception(Outage("there is nobody at the terminal"))


_terminal = _Terminal()


class HumanAgent(Agent):
    """Asks at the terminal until the answer is valid. It has no deadline by default.

    An empty line abstains. Text after `` -- `` is the reason.
    """

    timeout = math.inf

    async def respond(self, call: Call) -> Ballot | None:
        async with await _terminal.turns.get():
            for line in _briefing(call):
                print(printable(line), file=sys.stderr)
            hint = f"{_HINTS[call.ballot]} [-- reason; Enter abstains]"
            while True:
                typed = await _terminal.read(f"{printable(self.agent_id)}: {hint}: ")
                answer, _, reason = (part.strip() for part in typed.partition(" -- "))
                if not answer:
                    return None
                try:
                    return Ballot(_understand(answer, call), reason)
                except (TypeError, ValueError):
                    print("That is not a valid vote.", file=sys.stderr)


def _briefing(call: Call) -> list[str]:
    lines = ["", *call.question.splitlines()]
    if call.round > 1:
        lines.append(f"Round {call.round}. Last round: {show_tallies(call.tallies)}")
    lines += [
        f"  {name} argues for {vote}: {why}" for name, vote, why in call.arguments
    ]
    if call.options:
        lines.append("Options: " + " | ".join(map(str, call.options)))
    elif call.scale:
        low, high = call.scale
        lines.append(f"Scale: {low:g} to {high:g}")
    return lines


def _understand(answer: str, call: Call) -> Any:
    # pylint: disable-next=import-outside-toplevel
    from protocol.replies.reader import form_of  # slow to load

    choice: Any = answer
    if call.options or call.ballot == "number":
        choice = form_of(call.ballot, call.scale, *call.options).whole(answer)
    return BallotForm(call.options, call.ballot, None).read(choice)[0]
