"""Getting a result for every question, from stored answers before new ones."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from actors.journal.store import Journal
from actors.panel import Seating
from consensus.judging.answers import Answers, SwappedAnswers
from consensus.judging.forecast import Forecast
from consensus.judging.gate import Gate
from consensus.judging.panel import LoadedPanel
from consensus.judging.questions import Question
from consensus.judging.seat import Seat
from consensus.judging.spending import Spending
from consensus.judging.spool import Spool
from consensus.judging.swap import Swap
from protocol.machine import VoteMachine
from protocol.messages import Call
from protocol.results import VoteResult

MAX_DEAD_ROWS = 100  # in a row, before the whole panel is taken to be down
_STRETCH = 256  # rows that are counted before the event loop gets a turn
_Row = TypeVar("_Row")


class Runner:
    """First ``recount``, then ``ask``. ``reused`` adds up each judge's stored answers."""

    def __init__(
        self, seating: Seating, swap: Swap | None, journal: Journal, spool: Spool
    ) -> None:
        self._seating, self._swap = seating, swap
        self._journal, self._spool = journal, spool
        self.signatures = journal.signing(seating.setup).by_id
        self.reused: dict[str, Spending] = defaultdict(Spending)
        self.finished = 0  # questions that have a final result
        self._dead_rows = 0

    async def recount(self, forecast: Forecast | None = None) -> None:
        """Decide what the journal alone can. For a ``forecast``, leave it unchanged."""
        waiting = self._spool.waiting()
        for first in waiting:
            with self._journal.in_one_commit():
                for question in chain([first], islice(waiting, _STRETCH - 1)):
                    self._recount(question, forecast)
            await asyncio.sleep(0)

    async def ask(
        self,
        panel: LoadedPanel,
        gate: Gate,
        concurrency: int,
        settle: bool,
        progress: Callable[[int], None],
    ) -> None:
        """Hold the other votes, and those that are left open once more.

        With ``settle``, that second try is decided by whoever answers.
        """
        rows: dict[str, Answers] = {}
        seats = [Seat(a, self.signatures[a.agent_id], gate, rows) for a in panel.agents]

        async def work(waiting: Iterator[Question], patient: bool) -> None:
            while not gate.stop and (question := next(waiting, None)):
                name = question.given.call.vote_id
                answers = rows[name] = self._answers(question, preview=False)
                call = question.given.call
                result = await coordinator.hold(call, entry=answers, patient=patient)
                del rows[name]
                is_settled = not patient and not gate.stop
                self._put(question, result, is_settled or not result["provisional"])
                if not settle and not answers.has_failures:
                    self._watch_for_outage(result, gate)
                progress(self.finished)

        with panel.coordinator(seats) as coordinator:
            for patient in (True, not settle):
                waiting = self._spool.waiting()
                await _together([work(waiting, patient) for _ in range(concurrency)])
        if gate.error:
            raise gate.error
        if gate.stop:
            await self._count_without_asking(gate)

    def _answers(self, question: Question, preview: bool) -> Answers:
        row = self._journal, self._seating.setup, question, preview
        return SwappedAnswers(*row, self._swap) if self._swap else Answers(*row)

    def _machine(self, question: Question, answers: Answers) -> VoteMachine:
        rules, roster = self._seating.rules, self._seating.roster
        call = question.given.call
        return VoteMachine(rules, roster, call, ledger=answers, patient=True)

    def _recount(self, question: Question, forecast: Forecast | None) -> None:
        answers = self._answers(question, preview=True)
        machine = self._machine(question, answers)
        asked, message = machine.start()
        if machine.error:
            raise machine.error
        if isinstance(message, Call):
            answers.recall(message, self._seating.roster.ids)  # for its later waves
            if forecast:
                forecast.add(answers, message, asked)
        elif forecast:
            forecast.add_finished(answers)
        else:
            self._put(question, answers.finish(machine.result()), final=True)
        for vote in answers.reused():
            self.reused[vote.agent_id].add(vote)

    async def _count_without_asking(self, gate: Gate) -> None:
        async for question in without_blocking(self._spool.waiting()):
            if not self._spool.has_result(question):
                machine = self._machine(question, self._answers(question, preview=True))
                machine.play(gate.unasked)
                self._put(question, machine.result(), final=not machine.provisional)

    def _put(self, question: Question, result: VoteResult, final: bool) -> None:
        self._spool.put(question, result, final)
        self.finished += final

    def _watch_for_outage(self, result: VoteResult, gate: Gate) -> None:
        """Stop if no judge answers any more.

        Only rows that fail for the first time are shown here, so a stretch of rows that
        always fail cannot stop every run.
        """
        last = result["history"][-1]
        is_dead = result["provisional"] and not last["votes"]
        self._dead_rows = self._dead_rows + 1 if is_dead else 0
        if self._dead_rows >= MAX_DEAD_ROWS and not gate.stop:
            first = next(each for each in last["missing"] if each["detail"])
            gate.stop = (
                f"{MAX_DEAD_ROWS} questions in a row failed. "
                f"Agent {first['agent_id']!r}: {first['detail']}"
            )


async def without_blocking(rows: Iterable[_Row]) -> AsyncIterator[_Row]:
    """Yield rows, and now and then let the event loop run, if only to hear Ctrl-C."""
    for number, row in enumerate(rows, 1):
        yield row
        if not number % _STRETCH:
            await asyncio.sleep(0)


async def _together(work: list[Coroutine[Any, Any, None]]) -> None:
    """Run these at once. The first error cancels the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            for each in work:
                group.create_task(each)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
