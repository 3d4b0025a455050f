"""What a batch will reuse, and what it is likely to buy."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from actors.agents.base import Agent
from actors.asking import priced
from actors.panel import Seating
from consensus.judging.answers import Answers
from consensus.judging.questions import Question
from consensus.judging.spending import Spending
from protocol.messages import Call, Usage


def guess_usage(agent: Agent, call: Call) -> Usage | None:
    """Return what a call should take, if the agent can say without making it."""
    estimate = getattr(agent, "estimate", None)
    return priced(estimate(call), agent) if callable(estimate) else None


class _Calls:
    """Some calls to one judge, and the tokens that were guessed for them."""

    def __init__(self) -> None:
        self.count = self.input_tokens = self.output_tokens = 0

    def add(self, guess: Usage | None, times: int = 1) -> None:
        """Count calls of one size."""
        self.count += times
        if guess:
            self.input_tokens += guess.input_tokens * times
            self.output_tokens += guess.output_tokens * times


class Forecast:
    """Adds up the calls that rows still need.

    The *expected* ones are those that come next, which is all if each row is then decided.
    The *most* has every judge asked in every round.
    """

    def __init__(self, seating: Seating) -> None:
        self._seating = seating
        self._expected: dict[str, _Calls] = defaultdict(_Calls)
        self._most: dict[str, _Calls] = defaultdict(_Calls)

    def add(
        self, question: Question, answers: Answers, call: Call, asked: Sequence[str]
    ) -> None:
        """Count a row whose next step is to put ``call`` to the judges ``asked``."""
        later_rounds = self._seating.rules.max_rounds - call.round
        orders = 2 if question.swapped else 1
        for name, agent in self._seating.agents.items():
            guess, needed = guess_usage(agent, call), answers.unanswered(call, name)
            self._most[name].add(guess, len(needed) + later_rounds * orders)
            if name in asked:
                self._expected[name].add(guess, len(needed))

    def figures(self, reused: Mapping[str, Spending]) -> dict[str, Any]:
        """Return the totals. A judge's ``reused`` answers show the size of its next."""
        expected, most = (
            {n: self._price(n, calls[n], reused.get(n)) for n in self._seating.agents}
            for calls in (self._expected, self._most)
        )
        return {
            "expected": asdict(Spending.total(expected.values())),
            "most": asdict(Spending.total(most.values())),
            "judges": {name: asdict(each) for name, each in expected.items()},
        }

    def prompt(self, call: Call) -> str:
        """Return what the first model is sent for a call, or else its question."""
        for agent in self._seating.agents.values():
            if callable(messages := getattr(agent, "messages", None)):
                return "\n\n".join(
                    f"[{m['role']}]\n{m['content']}" for m in messages(call)
                )
        return call.question

    def _price(self, name: str, calls: _Calls, past: Spending | None) -> Spending:
        sent, received, cost = calls.input_tokens, calls.output_tokens, None
        if past and (past.output_tokens or past.cost):
            share = calls.count / past.answers
            sent = sent or round(past.input_tokens * share)
            received = round(past.output_tokens * share)
            cost = past.cost and past.cost * share
        price = self._seating.agents[name].price
        if price and (sent or received):
            cost = price.of(Usage(sent, received))
        return Spending(
            answers=calls.count,
            calls=calls.count,
            tokens=sent + received,
            input_tokens=sent,
            output_tokens=received,
            cost=cost,
        )
