"""One request: paced, sent, and sent again for as long as that may help."""

import asyncio
import math
import random
from collections.abc import Mapping
from typing import Any

from actors.agents.llm.completion import Completion, read_completion
from actors.agents.llm.diagnosis import Fault, Trouble, diagnose, diagnose_completion
from actors.agents.llm.prompts import text_of
from actors.agents.llm.server import Server
from actors.agents.llm.transport import BrokeOff, Unreachable
from actors.pacing import Pace, estimate_tokens
from protocol.messages import Usage

FIRST_PAUSE = 0.5  # seconds; it doubles, four times at most
_TRIES = {Trouble.UNREACHABLE: 3, Trouble.PASSING: 4, Trouble.BUSY: math.inf}
_jitter = random.Random()


class Sender:
    """Sends the requests behind one vote, and adds up the ``usage`` of all of them."""

    def __init__(self, server: Server, pace: Pace | None, timeout: float) -> None:
        self.server, self._pace, self._timeout = server, pace, timeout
        self.usage: Usage | None = None

    async def send(self, body: dict[str, Any]) -> Completion | Fault:
        """Return a completion, or the fault that ended the tries.

        The timeout covers the tries and the pauses between them, but no wait for the pace.
        """
        clock, left = asyncio.get_running_loop().time, self._timeout
        faults: list[Fault] = []
        while True:
            expected = _tokens_at_most(body) if self._pace else 0
            if self._pace:
                await self._pace.wait(expected)
            started = clock()
            try:
                async with asyncio.timeout(None if left == math.inf else left):
                    outcome = await self._try(body, expected)
                    if isinstance(outcome, Completion):
                        return outcome
                    faults.append(outcome)
                    if (pause := pause_after(faults)) is None:
                        return outcome
                    await asyncio.sleep(pause)
            except TimeoutError:
                return self._timed_out(faults)
            left -= clock() - started

    async def _try(self, body: dict[str, Any], expected: int) -> Completion | Fault:
        host = self.server.host
        try:
            response = await self.server.transport.post(body)
            if response.status != 200:
                return diagnose(response, host)
            completion = read_completion(response)
        except Unreachable as error:
            return Fault(Trouble.UNREACHABLE, f"cannot reach {host}: {error}")
        except BrokeOff as error:
            return Fault(Trouble.PASSING, f"the reply from {host} broke off: {error}")
        fault, usage = diagnose_completion(completion, host), completion.usage
        if usage.tokens or not fault:
            self.usage = self.usage + usage if self.usage else usage
        if self._pace:
            self._pace.spend(usage.tokens - expected)
        return fault or completion

    def _timed_out(self, faults: list[Fault]) -> Fault:
        if faults and all(fault.trouble is Trouble.UNREACHABLE for fault in faults):
            return faults[-1]
        why = f"; {faults[-1].detail}" if faults else ""
        return Fault(Trouble.LATE, f"no answer in {self._timeout:g} s{why}")


def token_limit(fields: Mapping[str, Any]) -> int:
    """Return the most tokens that these request fields let a reply take, or 0."""
    limit = fields.get("max_completion_tokens") or fields.get("max_tokens")
    return limit if isinstance(limit, int) and limit > 0 else 0


def _tokens_at_most(body: dict[str, Any]) -> int:
    """Providers count a reply's whole limit against ``tpm`` as the request arrives."""
    return estimate_tokens(text_of(body["messages"])) + token_limit(body)


def pause_after(faults: list[Fault]) -> float | None:
    """Return the seconds to wait after the last of a request's faults; None: give up."""
    last = faults[-1]
    tries = sum(fault.trouble is last.trouble for fault in faults)
    if tries >= _TRIES.get(last.trouble, 1):
        return None
    pause: float = FIRST_PAUSE * 2 ** min(len(faults) - 1, 4) * _jitter.uniform(0.5, 1)
    # The server knows best, but one that keeps saying "0" must not make us spin.
    return pause if last.wait is None else max(last.wait, pause / 4)
