"""A batch at the terminal: its forecast, its progress and its summary."""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from textwrap import shorten
from typing import Any

from actors.text import show_cost, show_count
from consensus.display.terminal import progress, say, say_reused, show_table, warn
from consensus.judging.job import Job
from consensus.judging.pipeline import Pipeline
from consensus.judging.spending import Spending
from consensus.judging.summary import JudgeSummary, Summary
from protocol.results import explain

_SPENDING_HEADER = ["Judge", "Calls", "Tokens in", "Tokens out", "Cost"]


class Screen:
    """Prints a batch's notes and first line, and moves its progress bar."""

    def __init__(self) -> None:
        self._bar = progress()
        self._task = self._bar.add_task("")

    def look_at(self, pipeline: Pipeline) -> None:
        """Point out columns that no one will see, and keep out of a person's way."""
        if pipeline.panel.has_people:
            self._bar.disable = True
        if unseen := pipeline.questions.unseen_columns():
            self.note(
                f"the voters will not see these columns: {', '.join(unseen)}. "
                "A template would show them"
            )

    def note(self, text: str) -> None:
        """Print a remark."""
        warn(f"note: {text}")

    def begin(self, total: int, reused: Spending) -> None:
        """Print the first line."""
        say_reused(reused.answers)
        self._bar.update(self._task, total=total)
        self._bar.start()

    def advance(self, finished: int) -> None:
        """Move the bar."""
        self._bar.update(self._task, completed=finished)

    def close(self) -> None:
        """Put the bar away."""
        if self._bar.live.is_started:
            self._bar.stop()


def show_forecast(forecast: Mapping[str, Any]) -> None:
    """Print what a dry run found."""
    say_reused(forecast["reused"]["answers"])
    say()
    say("The first prompt:", "bold")
    for line in forecast["prompt"].split("\n"):
        say(f"  {line.expandtabs()}".rstrip())
    say()
    expected, most = Spending(**forecast["expected"]), Spending(**forecast["most"])
    judges = {name: Spending(**each) for name, each in forecast["judges"].items()}
    if expected.tokens:
        rows = [[name, *_figures(each)] for name, each in judges.items()]
        _show_filled_columns(_SPENDING_HEADER, rows)
        say()
    say(
        f"For {show_count(forecast['rows'], 'row')}, expect {_calls_and_cost(expected)}.",
        "bold",
    )
    if most.calls > expected.calls:
        say(f"If the judges disagree on every row, {_calls_and_cost(most)}.")
    unpriced = [name for name, j in judges.items() if j.tokens and j.cost is None]
    if unpriced:
        say(f"These have no price, so no cost: {', '.join(unpriced)}.", "yellow")
    say("This was a dry run: no one was called.")


def _calls_and_cost(spending: Spending) -> str:
    cost = spending.cost if spending.calls else None
    price = "" if cost is None else f", at a cost of about {show_cost(cost)}"
    return show_count(spending.calls, "call") + price


def _figures(spending: Spending) -> list[str]:
    counts = spending.calls, spending.input_tokens, spending.output_tokens
    return [*(f"{count:,}" for count in counts), show_cost(spending.cost)]


def show_summary(summary: Summary, job: Job, journal: Path | None) -> None:
    """Print what came of a batch, and what to do next."""
    statuses, new, reused = summary.statuses, summary.new, summary.reused
    shown = ["decided", "forced", "aborted"]
    shown += [status for status in ("open", "reviewed") if statuses[status]]
    counts = ", ".join(f"{statuses[status]:,} {status}" for status in shown)
    where = "" if job.out in summary.kept else f" Results are in {job.out}."
    say(f"{statuses.total():,} questions: {counts}.{where}")
    say(
        f"{new.calls:,} calls made, {reused.calls + summary.skipped:,} saved by the "
        "journal or by stopping early."
    )
    if reused.tokens or reused.cost:
        say(f"New spending: {new}. Earlier, on the reused answers: {reused}.")
    elif new.tokens or new.cost:
        say(f"New spending: {new}.")
    _show_judges(summary)
    if aborted := summary.first_aborted:
        say(f"First aborted: {aborted['vote_id']}. {shorten(explain(aborted), 160)}")
    if job.review and job.review not in summary.kept:
        say(f"{job.review} has {show_count(summary.to_review, 'row')} for a person.")
    elif summary.to_review and not job.review:
        rows = show_count(summary.to_review, "row")
        say(f"--review FILE would list the {rows} that a person should look at.")
    if job.sample and not job.journal:
        say(f"To reuse this sample under another --out, add --journal {journal}.")
    for line in summary.warnings():
        warn(line)
    if summary.stop or statuses["open"]:
        settle = "" if summary.stop else " --settle decides with whoever answered."
        warn(
            f"Every answer so far is in {journal}; "
            f"the same command goes on from there.{settle}"
        )


def _show_judges(summary: Summary) -> None:
    judges = summary.judges
    if summary.is_swapped or summary.new.cost or summary.reused.cost:
        _show_filled_columns(
            [*_SPENDING_HEADER, "Earlier cost", "Flip rate"],
            [
                [
                    name,
                    *_figures(judge.new),
                    show_cost(judge.reused.cost),
                    _flip_rate(judge),
                ]
                for name, judge in judges.items()
            ],
        )
    for name, judge in judges.items():
        if judge.failures:
            times = f"failed {show_count(judge.failures, 'time')}"
            say(f"Agent {name} {times}, first with: {judge.first_failure}", "yellow")


def _show_filled_columns(header: list[str], rows: list[list[str]]) -> None:
    is_filled = [any(column) for column in zip(*rows)]
    show_table(
        list(compress(header, is_filled)), (list(compress(r, is_filled)) for r in rows)
    )


def _flip_rate(judge: JudgeSummary) -> str:
    if judge.flip_rate is None:
        return ""
    return f"{judge.flip_rate:.1%} ({judge.flips:,} of {judge.answered:,})"
