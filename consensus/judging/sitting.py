"""One run of a batch, step by step: check the rows, reuse, ask, and write."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from actors.journal.store import Journal
from consensus.judging.budget import Budget
from consensus.judging.docket import Docket
from consensus.judging.forecast import Forecast
from consensus.judging.hearing import Hearing, taking_breaths
from consensus.judging.job import Job
from consensus.judging.jury import Jury
from consensus.judging.outputs import Outputs, Sink
from consensus.judging.questions import Questions, open_questions
from consensus.judging.review import check_results_path, read_labels
from consensus.judging.seats import Gate
from consensus.judging.spending import Spending
from consensus.judging.summary import Summary
from consensus.judging.turns import turn_at
from consensus.judging.verdicts import Verdict


class Watcher(Protocol):
    """Hears how a batch goes."""

    def note(self, text: str) -> None:
        """Take a remark that the user should see."""

    def begin(self, total: int, reused: Spending) -> None:
        """Hear how many questions there are and what is reused, before any call."""

    def advance(self, finished: int) -> None:
        """Hear how many questions have their final result."""


class Sitting:
    """A job whose files and rows have all been checked. It is run or forecast once."""

    def __init__(
        self,
        job: Job,
        jury: Jury,
        questions: Questions,
        docket: Docket,
        watcher: Watcher,
    ) -> None:
        self.job, self.jury, self.questions = job, jury, questions
        self.journal = job.journal_path(jury)
        self._docket, self._watcher, self._seating = docket, watcher, jury.seating()
        self._budget = None
        if job.max_cost is not None:
            self._budget = Budget(job.max_cost, jury.agents, watcher.note)
        self._labels: dict[str, Any] = {}
        if job.truth is not None:
            self._labels = read_labels(job.truth, questions, docket, watcher.note)
        if job.sample is not None:
            docket.keep_sample(job.sample, job.seed)
        self.total = len(docket)

    async def forecast(self) -> dict[str, Any]:
        """Return what ``run`` would reuse and is likely to buy. No one is called."""
        first = next(self._docket.waiting()).given.call
        forecast = Forecast(self._seating)
        stored = self.journal if self.journal and self.journal.exists() else None
        async with self._hearing(stored, in_turn=False) as hearing:
            await hearing.recount(forecast)
        return {
            "rows": self.total,
            "finished": hearing.finished,
            "prompt": forecast.prompt(first),
            "reused": asdict(Spending.total(hearing.reused.values())),
        } | forecast.figures(hearing.reused)

    async def run(self, *sinks: Sink) -> Summary:
        """Judge the rows, and hand the verdicts in order to the files and ``sinks``."""
        job, watcher = self.job, self._watcher
        gate = Gate(self._seating, self._budget, regardless=job.settle)
        async with self._hearing(self.journal, in_turn=True) as hearing:
            await hearing.recount()
            watcher.begin(self.total, Spending.total(hearing.reused.values()))
            watcher.advance(hearing.finished)
            await hearing.ask(
                self.jury, gate, job.concurrency, job.settle, watcher.advance
            )
            summary = Summary(gate, hearing.reused, bool(self.questions.swap))
            # An outage must not turn the verdicts of an earlier run into open rows.
            is_cut_short = bool(gate.stop) and hearing.finished < self.total
            with Outputs(job, self.questions, self.total).open(
                summary,
                self._seating.setup.signatures(),
                keep_earlier=is_cut_short and not gate.is_at_cap,
            ) as files:
                async for verdict in taking_breaths(self._verdicts()):
                    for sink in (summary.add, *files, *sinks):
                        sink(verdict)
        return summary

    @asynccontextmanager
    async def _hearing(
        self, path: Path | None, in_turn: bool
    ) -> AsyncIterator[Hearing]:
        async with AsyncExitStack() as stack:
            if not path:  # the second try at open rows needs the first's answers
                path = Path(
                    stack.enter_context(tempfile.TemporaryDirectory()), "journal"
                )
            elif in_turn:
                await stack.enter_async_context(turn_at(path, self._watcher.note))
            journal = stack.enter_context(closing(Journal(path)))
            yield Hearing(self._seating, self.questions.swap, journal, self._docket)

    def _verdicts(self) -> Iterator[Verdict]:
        rows = enumerate(self.questions.table)
        for question, result, final in self._docket.results():
            position, call = question.position, question.given.call
            row = next(row for at, row in rows if at == position)
            label = self._labels.get(call.vote_id)
            yield Verdict(position, row, call, result, final, label)


@asynccontextmanager
async def convene(job: Job, watcher: Watcher) -> AsyncIterator[Sitting]:
    """Check a job from end to end. Nothing is written or paid for until it is all good."""
    jury = job.jury(watcher.note)
    job.check_files(job.journal_path(jury))
    with open_questions(job.rows, jury) as questions, closing(Docket()) as docket:
        if job.out:
            check_results_path(Path(job.out), questions)
        async for question in taking_breaths(questions):
            if not docket.add(question):
                name = question.given.call.vote_id
                raise questions.table.error(f"the id {name!r} is used twice")
        if not docket:
            raise ValueError(
                f"{questions.table.name}: there are no questions under its header"
            )
        yield Sitting(job, jury, questions, docket, watcher)
