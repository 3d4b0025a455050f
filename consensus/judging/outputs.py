"""The files that a batch writes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from consensus.display.batch_report import write_batch_report
from consensus.files.disk import AnyPath
from consensus.files.tables import create_table, output_format
from consensus.judging.job import Job
from consensus.judging.questions import Questions
from consensus.judging.report_figures import ReportFigures
from consensus.judging.review import ReviewFile, has_labels
from consensus.judging.summary import Summary
from consensus.judging.verdicts import VOTE_COLUMNS, Layout, Verdict, vote_rows
from protocol.results import VoteResult

# It takes the inner functions for generators that use these context managers.
# pylint: disable=contextmanager-generator-missing-cleanup

Sink = Callable[[Verdict], None]
_Opener = Callable[[Path], AbstractContextManager[Sink]]


class Outputs:
    """Each file is written whole or not at all, and takes the verdicts in order."""

    def __init__(self, job: Job, questions: Questions, total: int) -> None:
        self._job, self._questions, self._total = job, questions, total

    @contextmanager
    def open(
        self, summary: Summary, signatures: Mapping[str, str], keep_earlier: bool
    ) -> Iterator[list[Sink]]:
        """Give a function for each file. With ``keep_earlier``, none is replaced."""
        job, sinks = self._job, []
        files: list[tuple[AnyPath | None, _Opener]] = [
            (job.review, partial(self._review, summary)),
            (job.report, partial(self._report, summary)),
            (job.votes, partial(self._votes, signatures)),
            (job.out, partial(self._results, list(summary.judges))),
        ]
        with ExitStack() as stack:  # the results are closed first, as they matter most
            for name, opener in files:
                if name and keep_earlier and Path(name).is_file():
                    summary.kept[Path(name)] = "the batch stopped"
                elif name:
                    sinks.append(stack.enter_context(opener(Path(name))))
            yield sinks

    @contextmanager
    def _results(self, judges: list[str], path: Path) -> Iterator[Sink]:
        is_json = output_format(path) == "jsonl"  # which has room for the whole result
        reserved = VoteResult.__annotations__ if is_json else ()
        layout = Layout(self._questions, judges, reserved=reserved)
        with create_table(
            path,
            layout.columns,
            source=self._questions.table,
            copied=layout.typed_as_input,
            rows=self._total,
        ) as table:

            def write_whole(verdict: Verdict) -> None:
                cells = layout.cells(verdict) | {"id": verdict.call.vote_id}
                table.write(cells | dict(verdict.result) | cells)

            yield write_whole if is_json else lambda v: table.write(layout.cells(v))

    @contextmanager
    def _votes(self, signatures: Mapping[str, str], path: Path) -> Iterator[Sink]:
        with create_table(path, VOTE_COLUMNS) as table:

            def write(verdict: Verdict) -> None:
                for row in vote_rows(verdict, signatures, self._questions):
                    table.write(row)

            yield write

    @contextmanager
    def _review(self, summary: Summary, path: Path) -> Iterator[Sink]:
        with closing(ReviewFile(self._questions, list(summary.judges))) as file:
            yield file.add
            if has_labels(path):
                summary.kept[path] = "it has labels; name another review file"
            else:
                file.write(path)

    @contextmanager
    def _report(self, summary: Summary, path: Path) -> Iterator[Sink]:
        figures = ReportFigures(summary.judges, self._questions.ballot)
        yield figures.add
        write_batch_report(path, self._questions.table.name, summary, figures)
