"""Many questions through one panel: a few at a time, with results in input order."""

import asyncio
import json
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from actors.agents.base import Agent, RuleAgent
from actors.coordinator import Coordinator
from actors.failures import Outage, describe
from actors.runtime.threads import call_anywhere
from consensus.judging.questions import Question
from protocol.messages import Call
from protocol.results import VoteResult, explain, had_outage

RESULT_COLUMNS = (
    *("id", "question", "status", "winner", "consensus", "support", "rounds"),
    *("tie_broken", "reason", "tokens"),
)
VOTE_COLUMNS = ("item", "voter", "vote")
Emit = Callable[[Question, VoteResult], None]
_BACKLOG = 1000  # finished questions that may wait behind a slow one
_MAX_DEAD_VOTES = 20  # in a row, before we take the whole panel to be down


class PanelDown(Exception):
    """The batch stopped early, because going on would only waste calls."""


class Batch:
    """Runs questions, and counts in ``summary`` what came of them.

    ``failures`` counts the rounds that each agent failed in, and ``causes`` has its first.
    """

    def __init__(self, agents: Sequence[Agent], concurrency: int) -> None:
        self.summary: Counter[str] = Counter()
        self.failures: Counter[str] = Counter()
        self.causes: dict[str, str] = {}
        self.first_aborted: VoteResult | None = None
        self._concurrency, self._dead_votes = concurrency, 0
        self._down: list[str] = []
        self._stop: Callable[[], object] = tuple
        for agent in agents:
            if not isinstance(agent, RuleAgent):
                setattr(agent, "respond", partial(self._watch, agent, agent.respond))

    async def run(
        self, coordinator: Coordinator, questions: Iterable[Question], emit: Emit
    ) -> None:
        """Hand ``emit`` each result in order. Raises ``PanelDown`` on an outage."""
        for agent_id in coordinator.weights:
            coordinator.bus.subscribe(
                coordinator.topics.agent(agent_id), self._count_call
            )
        work = asyncio.create_task(self._work(coordinator, questions, emit))
        self._stop = work.cancel
        try:
            await work
        except asyncio.CancelledError:
            if not self._down:
                raise
            raise PanelDown(self._down[0]) from None

    async def _watch(
        self, agent: Agent, respond: Callable[[Call], Awaitable[Any]], call: Call
    ) -> Any:
        """Hold an outage back from the vote, so that it stays open for the next run."""
        try:
            return await call_anywhere(respond, call)
        except Outage as error:
            if not self._down:
                self._down.append(f"agent {agent.agent_id!r}: {describe(error)}")
                self._stop()
            return await asyncio.Future()

    async def _work(
        self, coordinator: Coordinator, questions: Iterable[Question], emit: Emit
    ) -> None:
        slots = asyncio.Semaphore(self._concurrency)
        window: deque[tuple[Question, asyncio.Task[VoteResult]]] = deque()
        errors: list[Exception] = []

        async def ask(question: Question) -> VoteResult:
            try:
                result = await coordinator.run_vote(
                    question.options, question.text, question.id
                )
                self._take_stock(result)
                return result
            except Exception as error:
                errors.append(error)
                raise
            finally:
                slots.release()

        async def flush(keep: int) -> None:
            while window and (len(window) > keep or window[0][1].done()):
                emit(window[0][0], await window[0][1])
                window.popleft()

        try:
            for question in questions:
                await slots.acquire()
                if errors:
                    raise errors[0]
                window.append((question, asyncio.create_task(ask(question))))
                await flush(self._concurrency + _BACKLOG)
            await flush(0)
        finally:
            for _, task in window:
                task.cancel()
            await asyncio.gather(*(task for _, task in window), return_exceptions=True)

    def _take_stock(self, result: VoteResult) -> None:
        self.summary[result["status"]] += 1
        self.summary["tokens"] += result["tokens"]
        for record in result["history"]:
            self.summary["seats"] += len(record["votes"]) + len(record["missing"])
            for missing in record["missing"]:
                if missing["cause"] not in ("skipped", "abstained"):
                    self.failures[missing["agent_id"]] += 1
                    self.causes.setdefault(missing["agent_id"], missing["detail"])
        if result["reason"]:
            self.first_aborted = self.first_aborted or result
        dead = result["reason"] == "no_quorum" and had_outage(result)
        self._dead_votes = self._dead_votes + 1 if dead else 0
        if self._dead_votes >= _MAX_DEAD_VOTES:
            raise PanelDown(
                f"{_MAX_DEAD_VOTES} questions in a row failed. {explain(result)}"
            )

    def _count_call(self, message: Any) -> None:
        if isinstance(message, Call):
            self.summary["calls"] += 1


def result_row(question: Question, result: VoteResult) -> list[Any]:
    """Return a result's cells under ``RESULT_COLUMNS``."""
    return [question.id, question.text, *map(result.get, RESULT_COLUMNS[2:])]


def vote_rows(result: VoteResult) -> Iterator[tuple[str, str, Any]]:
    """Yield the blind first round under ``VOTE_COLUMNS``.

    A reply with no answer in it is a blank. An agent that was not heard has no row,
    since an outage says nothing about its judgement.
    """
    first, item = result["history"][0], result["vote_id"]
    for vote in first["votes"]:
        choice = vote["vote"]
        yield item, vote["agent_id"], (
            json.dumps(choice, ensure_ascii=False)
            if isinstance(choice, list)
            else choice
        )
    for missing in first["missing"]:
        if missing["cause"] in ("abstained", "invalid"):
            yield item, missing["agent_id"], ""
