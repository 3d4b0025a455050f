"""Many questions through one panel: a few at a time, with results in input order."""

import asyncio
import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from actors.coordinator import Coordinator
from actors.failures import redact
from protocol.events import AgentMissing, Event
from protocol.messages import Call
from protocol.results import VoteResult, explain
from simulation.questions import Question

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
    """Runs questions, and counts in ``summary`` what came of them."""

    def __init__(self, coordinator: Coordinator, concurrency: int) -> None:
        self.summary: Counter[str] = Counter()
        self._coordinator, self._concurrency = coordinator, concurrency
        self._agents = {agent.agent_id: agent for agent in coordinator.agents}
        self._dead_votes = 0
        self.first_aborted: VoteResult | None = None
        for agent_id in self._agents:
            coordinator.bus.subscribe(
                coordinator.topics.agent(agent_id), self._count_call
            )

    async def run(
        self,
        questions: Iterable[Question],
        emit: Emit,
    ) -> None:
        """Hand ``emit`` each result in order. Raises ``PanelDown`` on an outage."""
        loop = asyncio.get_running_loop()
        outages: list[str] = []

        def watch(event: Event) -> None:
            if isinstance(event, AgentMissing) and event.cause == "error":
                if (outage := self._agents[event.agent_id].outage) and not outages:
                    outages.append(f"agent {event.agent_id!r}: {redact(outage)}")
                    loop.call_soon_threadsafe(work.cancel)

        unsubscribe = self._coordinator.subscribe(watch)
        work = asyncio.create_task(self._work(questions, emit))
        try:
            await work
        except asyncio.CancelledError:
            if not outages:
                raise
        finally:
            unsubscribe()
        if outages:
            raise PanelDown(outages[0])

    async def _work(
        self,
        questions: Iterable[Question],
        emit: Emit,
    ) -> None:
        slots = asyncio.Semaphore(self._concurrency)
        window: deque[tuple[Question, asyncio.Task[VoteResult]]] = deque()
        errors: list[Exception] = []

        async def ask(question: Question) -> VoteResult:
            try:
                return await self._ask(question)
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

    async def _ask(self, question: Question) -> VoteResult:
        result = await self._coordinator.run_vote(
            question.options, question.text, question.id
        )
        self.summary[result["status"]] += 1
        self.summary["tokens"] += result["tokens"]
        self.summary["seats"] += result["rounds"] * len(self._agents)
        if result["reason"]:
            self.first_aborted = self.first_aborted or result
        causes = {missing["cause"] for missing in result["history"][-1]["missing"]}
        dead = result["reason"] == "no_quorum" and causes & {"error", "timeout"}
        self._dead_votes = self._dead_votes + 1 if dead else 0
        if self._dead_votes >= _MAX_DEAD_VOTES:
            raise PanelDown(
                f"{_MAX_DEAD_VOTES} questions in a row failed. {explain(result)}"
            )
        return result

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
