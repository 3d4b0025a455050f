"""One run of a batch, step by step: check the rows, reuse, ask, and write."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

from actors.journal.store import Journal
from consensus.judging.budget import Budget
from consensus.judging.forecast import Forecast
from consensus.judging.gate import Gate
from consensus.judging.job import Job
from consensus.judging.labels import read_labels
from consensus.judging.lock import locking
from consensus.judging.outputs import Outputs, Sink
from consensus.judging.panel import LoadedPanel
from consensus.judging.questions import Questions, open_questions
from consensus.judging.review import check_results_path
from consensus.judging.runner import Runner, without_blocking
from consensus.judging.spending import Spending
from consensus.judging.spool import Spool
from consensus.judging.summary import Summary
from consensus.judging.verdicts import Verdict


class Watcher(Protocol):
    """Hears how a batch goes."""

    def note(self, text: str) -> None:
        """Take a remark that the user should see."""

    def begin(self, total: int, reused: Spending) -> None:
        """Hear how many questions there are and what is reused, before any call."""

    def advance(self, finished: int) -> None:
        """Hear how many questions have their final result."""


class Pipeline:
    """A job whose files and rows have all been checked. It is run or forecast once."""

    def __init__(
        self,
        job: Job,
        panel: LoadedPanel,
        questions: Questions,
        spool: Spool,
        watcher: Watcher,
    ) -> None:
        self.job, self.panel, self.questions = job, panel, questions
        self.journal = job.journal_path(panel)
        self._spool, self._watcher, self._seating = spool, watcher, panel.seating()
        self._budget = None
        if job.max_cost is not None:
            self._budget = Budget(job.max_cost, panel.agents, watcher.note)
        self._labels: dict[str, Any] = {}
        if job.truth is not None:
            self._labels = read_labels(job.truth, questions, spool, watcher.note)
        if job.sample is not None:
            spool.keep_sample(job.sample, job.seed)
        self.total = len(spool)

    async def forecast(self) -> dict[str, Any]:
        """Return what ``run`` would reuse and is likely to buy. No one is called."""
        first = next(self._spool.waiting()).given.call
        forecast = Forecast(self._seating)
        stored = self.journal if self.journal and self.journal.exists() else None
        async with self._runner(stored, exclusive=False) as runner:
            await runner.recount(forecast)
        return {
            "rows": self.total,
            "prompt": forecast.prompt(first),
            "reused": asdict(Spending.total(runner.reused.values())),
        } | forecast.figures(runner.reused)

    async def run(self, *sinks: Sink) -> Summary:
        """Judge the rows, and hand the verdicts in order to the files and ``sinks``."""
        job, watcher = self.job, self._watcher
        gate = Gate(self._seating, self._budget, regardless=job.settle)
        async with self._runner(self.journal, exclusive=True) as runner:
            await runner.recount()
            watcher.begin(self.total, Spending.total(runner.reused.values()))
            watcher.advance(runner.finished)
            await runner.ask(
                self.panel, gate, job.concurrency, job.settle, watcher.advance
            )
            summary = Summary(gate, runner.reused, bool(self.questions.swap))
            # An outage must not turn the verdicts of an earlier run into open rows.
            is_cut_short = bool(gate.stop) and runner.finished < self.total
            with Outputs(job, self.questions, self.total).open(
                summary,
                runner.signatures,
                keep_earlier=is_cut_short and not gate.is_at_cap,
            ) as files:
                async for verdict in without_blocking(self._verdicts()):
                    for sink in (summary.add, *files, *sinks):
                        sink(verdict)
        return summary

    @asynccontextmanager
    async def _runner(
        self, path: Path | None, exclusive: bool
    ) -> AsyncIterator[Runner]:
        async with AsyncExitStack() as stack:
            if not path:  # the second try at open rows needs the first's answers
                folder = stack.enter_context(tempfile.TemporaryDirectory())
                path = Path(folder, "journal")
            elif exclusive:
                await stack.enter_async_context(locking(path, self._watcher.note))
            journal = stack.enter_context(closing(Journal(path)))
            yield Runner(self._seating, self.questions.swap, journal, self._spool)

    def _verdicts(self) -> Iterator[Verdict]:
        rows = enumerate(self.questions.table)
        for question, result, final in self._spool.results():
            for position, row in rows:  # a sample leaves rows out
                if position == question.position:
                    call = question.given.call
                    label = self._labels.get(call.vote_id)
                    yield Verdict(position, row, call, result, final, label)
                    break


@asynccontextmanager
async def prepare(job: Job, watcher: Watcher) -> AsyncIterator[Pipeline]:
    """Check a job from end to end. Nothing is written or paid for until it is all good."""
    panel = job.load_panel(watcher.note)
    job.check_files(job.journal_path(panel))
    with open_questions(job.rows, panel) as questions, closing(Spool()) as spool:
        if job.out:
            check_results_path(Path(job.out), questions)
        async for question in without_blocking(questions):
            if not spool.add(question):
                name = question.given.call.vote_id
                raise questions.table.error(f"the id {name!r} is used twice")
        if not spool:
            raise ValueError(
                f"{questions.table.name}: there are no questions under its header"
            )
        yield Pipeline(job, panel, questions, spool, watcher)
