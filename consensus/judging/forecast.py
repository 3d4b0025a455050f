"""What a batch is likely to buy."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from actors.agents.base import Agent
from actors.asking import priced
from actors.panel import Seating
from consensus.judging.answers import Answers
from consensus.judging.spending import Spending
from protocol.messages import Call, Usage

_ENOUGH_ROWS = 10  # finished ones, to say how often each judge is asked


def guess_usage(agent: Agent, call: Call) -> Usage | None:
    """Return what a call should take, if the agent can say without making it."""
    estimate = getattr(agent, "estimate", None)
    return priced(estimate(call), agent) if callable(estimate) else None


@dataclass(frozen=True)
class _Calls:
    """Some calls to one judge, and the tokens that were guessed for them."""

    count: float = 0
    input_tokens: float = 0
    output_tokens: float = 0

    def plus(self, more: "_Calls", times: float) -> "_Calls":
        """Return these calls and so many times the others."""
        return _Calls(
            count=self.count + more.count * times,
            input_tokens=self.input_tokens + more.input_tokens * times,
            output_tokens=self.output_tokens + more.output_tokens * times,
        )


@dataclass
class _Needs:
    """One judge's calls. A *new* row has no answer yet, and a *begun* one has some."""

    next_on_begun: _Calls = _Calls()
    next_on_new: _Calls = _Calls()
    one_on_each_new: _Calls = _Calls()
    most: _Calls = _Calls()


class Forecast:
    """Adds up the calls that rows still need.

    A row is expected to take its next calls and no more, until finished rows, such as a
    sample's, show how often each judge is really asked.
    """

    def __init__(self, seating: Seating) -> None:
        self._seating = seating
        self._needs: dict[str, _Needs] = defaultdict(_Needs)
        self._finished = 0
        self._answers_on_finished: Counter[str] = Counter()

    def add_finished(self, answers: Answers) -> None:
        """Count a row that the journal alone decides."""
        self._finished += 1
        self._answers_on_finished.update(vote.agent_id for vote in answers.reused())

    def add(self, answers: Answers, call: Call, asked: Sequence[str]) -> None:
        """Count a row whose next step is to put ``call`` to the judges ``asked``."""
        later = (self._seating.rules.max_rounds - call.round) * answers.orders
        is_new = not any(answers.reused())
        for name, agent in self._seating.agents.items():
            needs, guess = self._needs[name], guess_usage(agent, call) or Usage()
            one = _Calls(1, guess.input_tokens, guess.output_tokens)
            unanswered = answers.unanswered(call, name)
            now = unanswered if name in asked else 0
            needs.most = needs.most.plus(one, unanswered + later)
            if is_new:
                needs.next_on_new = needs.next_on_new.plus(one, now)
                needs.one_on_each_new = needs.one_on_each_new.plus(one, 1)
            else:
                needs.next_on_begun = needs.next_on_begun.plus(one, now)

    def figures(self, reused: Mapping[str, Spending]) -> dict[str, Any]:
        """Return the totals. A judge's ``reused`` answers show the size of its next."""
        expected, most = {}, []
        for name in self._seating.agents:
            past = reused.get(name)
            expected[name] = self._price(name, self._expected(name), past)
            most.append(self._price(name, self._needs[name].most, past))
        return {
            "finished": self._finished,
            "expected": asdict(Spending.total(expected.values())),
            "most": asdict(Spending.total(most)),
            "judges": {name: asdict(each) for name, each in expected.items()},
        }

    def prompt(self, call: Call) -> str:
        """Return what the first model is sent for a call, or else its question."""
        for agent in self._seating.agents.values():
            if callable(messages := getattr(agent, "messages", None)):
                parts = (
                    f"[{each['role']}]\n{each['content']}" for each in messages(call)
                )
                return "\n\n".join(parts)
        return call.question

    def _expected(self, name: str) -> _Calls:
        needs = self._needs[name]
        if self._finished < _ENOUGH_ROWS:
            return needs.next_on_begun.plus(needs.next_on_new, 1)
        rate = self._answers_on_finished[name] / self._finished
        return needs.next_on_begun.plus(needs.one_on_each_new, rate)

    def _price(self, name: str, calls: _Calls, past: Spending | None) -> Spending:
        sent, received, cost = calls.input_tokens, calls.output_tokens, None
        if past and (past.output_tokens or past.cost):
            share = calls.count / past.answers
            sent = sent or past.input_tokens * share
            received = past.output_tokens * share
            cost = past.cost and past.cost * share
        usage = Usage(round(sent), round(received))
        price = self._seating.agents[name].price
        return Spending(
            answers=round(calls.count),
            calls=round(calls.count),
            tokens=usage.tokens,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost=price.of(usage) if price and usage.tokens else cost,
        )
