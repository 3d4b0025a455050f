"""One row's answers: found in the journal, or else asked for and stored there."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from actors.journal.entry import Entry, let_harmless_failures_stand
from actors.journal.setup import Setup
from actors.journal.store import Journal
from consensus.judging.questions import Question
from consensus.judging.swap import Swap
from protocol.messages import MAY_PASS, Call, Vote
from protocol.results import VoteResult

# Puts a call to one judge, and hands its VOTE to the function that stores it.
Ask = Callable[[Call, Callable[[Vote], None]], Awaitable[Vote]]


class Answers:
    """A row's ``Ledger``, where each judge is asked once a round.

    A ``preview`` is for counting what is stored, and leaves no mark until it finishes.
    """

    def __init__(
        self, journal: Journal, setup: Setup, question: Question, preview: bool
    ) -> None:
        self._entries = [
            journal.open_row(order.call, setup, order.items, preview)
            for order in (question.given, question.swapped)
            if order
        ]
        self._given, self.orders = self._entries[0], len(self._entries)
        # Other tallies may get other answers, and so another winner than a clean run's.
        self.needs_whole_rounds = bool(setup.see_last_round)
        # Whether the journal has a failure on this row that no answer has replaced.
        self.has_failures = any(entry.has_failures for entry in self._entries)
        if self.has_failures:
            let_harmless_failures_stand(self._entries, self, setup, question.given.call)

    def reused(self) -> Iterator[Vote]:
        """Yield the stored answers that have been recalled."""
        for entry in self._entries:
            for stored in entry.reused.values():
                yield stored.vote

    def recall(self, call: Call, agent_ids: Sequence[str]) -> Sequence[Vote]:
        """Return the VOTEs that these judges have already given on this call."""
        return self._given.recall(call, agent_ids)

    def record(self, call: Call, vote: Vote) -> None:
        """Do nothing, since ``obtain`` has stored whatever is worth keeping."""

    def resumed(self, call: Call, agent_id: str) -> Call:
        """Return the call as it is, since ``obtain`` resumes each order by itself."""
        del agent_id
        return call

    def finish(self, result: VoteResult) -> VoteResult:
        """Put the row's result in the audit trail."""
        return self._given.finish(result)

    def unanswered(self, call: Call, agent_id: str) -> int:
        """Count the calls that a judge has yet to answer for its vote in this round."""
        orders = self._orders(call)
        return sum(not _stored_answer(entry, put, agent_id) for entry, put in orders)

    async def obtain(self, call: Call, agent_id: str, ask: Ask) -> Vote:
        """Return a judge's vote on a call that ``recall`` had none for."""
        return await _ask_for(self._given, call, agent_id, ask)

    def _orders(self, call: Call) -> list[tuple[Entry, Call]]:
        return [(self._given, call)]


class SwappedAnswers(Answers):
    """Two answers make each vote. Each is stored alone, so neither is bought twice."""

    def __init__(
        self,
        journal: Journal,
        setup: Setup,
        question: Question,
        preview: bool,
        swap: Swap,
    ) -> None:
        assert question.swapped
        self._swap, self._opening = swap, question.swapped.call
        self._swapped_reasons: dict[int, dict[str, str]] = {}  # by round and judge
        super().__init__(journal, setup, question, preview)

    def recall(self, call: Call, agent_ids: Sequence[str]) -> Sequence[Vote]:
        given, swapped = (
            {vote.agent_id: vote for vote in entry.recall(put, agent_ids)}
            for entry, put in self._orders(call)
        )
        return [self._merge(call, given[n], swapped[n]) for n in given if n in swapped]

    async def obtain(self, call: Call, agent_id: str, ask: Ask) -> Vote:
        async def half(entry: Entry, put: Call) -> Vote:
            stored = _stored_answer(entry, put, agent_id)
            return stored or await _ask_for(entry, put, agent_id, ask)

        halves = [asyncio.create_task(half(*order)) for order in self._orders(call)]
        try:
            given, swapped = await asyncio.gather(*halves)
        finally:
            for each in halves:
                each.cancel()
        return self._merge(call, given, swapped)

    def _orders(self, call: Call) -> list[tuple[Entry, Call]]:
        reasons = self._swapped_reasons.get(call.round - 1, {})
        mirrored = self._swap.mirror_call(call, self._opening, reasons)
        return list(zip(self._entries, [call, mirrored]))

    def _merge(self, call: Call, given: Vote, swapped: Vote) -> Vote:
        reasons = self._swapped_reasons.setdefault(call.round, {})
        reasons[swapped.agent_id] = swapped.reason
        return self._swap.merge(given, swapped, call.options)


async def _ask_for(entry: Entry, call: Call, agent_id: str, ask: Ask) -> Vote:
    resumed = entry.resumed(call, agent_id) if entry.has_failures else call
    return await ask(resumed, partial(entry.record, call))


def _stored_answer(entry: Entry, call: Call, agent_id: str) -> Vote | None:
    stored = entry.recall(call, [agent_id])
    return stored[0] if stored and stored[0].cause not in MAY_PASS else None
