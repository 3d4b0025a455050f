"""``consensus run``: one vote, shown as it happens."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import closing, redirect_stdout, suppress
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text
from typer import Option

from actors.coordinator import Coordinator
from actors.digest import digest
from actors.journal.items import Samples
from actors.journal.locks import wait_for_turn
from actors.journal.store import Journal
from actors.text import printable, show_cost, show_vote, show_weight
from consensus.cli.options import AsJson, Panel, Report, Weights
from consensus.display.terminal import console, say, say_reused, show_json, warn
from consensus.files.disk import check_outputs
from consensus.judging.panel import LoadedPanel, load_panel
from consensus.judging.spending import Spending
from protocol import events
from protocol.aggregators.choice import ThresholdAggregator
from protocol.calibration.loading import check_asking
from protocol.machine import VoteMachine, start_vote
from protocol.messages import StartVote
from protocol.results import VoteResult, explain

_BAR = 30


def run_panel(
    path: Path,
    question: str | None,
    as_json: bool,
    report: Path | None,
    weights: Path | None,
    journal: Path | None,
) -> int:
    """Hold the vote and return the exit status."""
    check_outputs([report, journal], [path, weights])
    # With --json, what users' agents print must not get into the result.
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        panel = load_panel(path, weights, lambda text: warn(f"note: {text}"))
        check_asking(panel.rules.calibration, swapped=False)
        question = _question(path, panel, question)
        by_threshold = isinstance(panel.rules.aggregator, ThresholdAggregator)
        threshold = float(panel.rules.threshold) if by_threshold else None
        display = _Display(question, threshold, panel.has_people)
        begin = (lambda _: None) if as_json else display.begin
        with panel.coordinator(panel.agents) as coordinator:
            if not as_json:
                coordinator.subscribe(display.show)
            if journal:
                name = digest(question, panel.options)
                call = start_vote(panel.rules, name, panel.options, question)
                result, reused = asyncio.run(_resume(coordinator, call, journal, begin))
            else:
                begin(None)
                voting = coordinator.run_vote(panel.options, question)
                result, reused = asyncio.run(voting), Spending()
    if report:
        # pylint: disable-next=import-outside-toplevel
        from consensus.display.reports import write_vote_report

        write_vote_report(report, question, result, threshold)
    if as_json:
        show_json(result)
    else:
        display.conclude(result, reused)
    return int(result["status"] == "aborted")


def _question(path: Path, panel: LoadedPanel, given: str | None) -> str:
    question = panel.question if given is None else given
    if not question and panel.template:
        raise ValueError(
            f"{path}: a template needs rows; use batch, or pass --question"
        )
    has_models = any(hasattr(agent, "messages") for agent in panel.agents)
    if not question and (not panel.options or has_models):
        raise ValueError(f"{path}: question: missing; add it, or pass --question")
    if panel.swap:
        warn("note: swap needs a row's columns, so only batch asks in both orders")
    return question


async def _resume(
    coordinator: Coordinator, call: StartVote, path: Path, begin: Callable[[int], None]
) -> tuple[VoteResult, Spending]:
    """Hold a vote as a batch of one row. Return what its reused answers once took, too."""
    seating = coordinator.seating()
    with (
        closing(Journal(path)) as journal,
        closing(Samples(with_data=False)) as samples,
    ):
        items = samples.next(call)
        note = "note: another run is asking this; waiting to reuse its answers"
        await wait_for_turn(
            lambda: journal.claims.take(items.question), lambda: warn(note)
        )
        entry = journal.open_row(call, seating.setup, items)
        VoteMachine(seating.rules, seating.roster, call, ledger=entry).start()
        begin(len(entry.reused))
        result = await coordinator.hold(call, entry=entry)
    reused = Spending()
    for stored in entry.reused.values():
        reused.add(stored.vote)
    return result, reused


class _Display:
    """Prints events as they happen, but keeps a round blind for a person who is voting."""

    def __init__(
        self, question: str, threshold: float | None, has_people: bool
    ) -> None:
        self._question, self._threshold = question, threshold
        self._has_people = has_people
        self._held: list[events.Event] = []

    def begin(self, reused: int | None) -> None:
        """Print the question, after the number of answers that a journal has for it."""
        if reused is not None:
            say_reused(reused)
        for line in self._question.splitlines():
            say(line, "bold")

    def show(self, event: events.Event) -> None:
        """Print an event, or hold it until its round closes."""
        self._held.append(event)
        if self._has_people and isinstance(
            event, (events.VoteCast, events.AgentMissing)
        ):
            return
        held, self._held = self._held, []
        with suppress(SystemExit):  # how rich meets a closed pipe
            for each in held:
                _show_event(each, self._threshold)

    def conclude(self, result: VoteResult, reused: Spending) -> None:
        """Print how the vote ended, and what it took."""
        say()
        style = "bold yellow" if result["provisional"] else "bold green"
        say(explain(result), "bold red" if result["reason"] else style)
        tokens, cost = result["tokens"] - reused.tokens, result["cost"]
        new = None if cost is None else max(round(cost - (reused.cost or 0), 12), 0)
        if result["tokens"] or cost:
            price = "" if new is None else f", at a cost of {show_cost(new)}"
            earlier = f" Earlier, on the reused answers: {reused}." * bool(reused.calls)
            say(f"{tokens:,} tokens used{price}.{earlier}")


def _show_event(event: events.Event, threshold: float | None) -> None:
    """Print one event of a vote."""
    match event:
        case events.RoundOpened(_, number, tied, arguments):
            argued = (
                f": argumentation, {' and '.join(map(str, tied))} are tied"
                if tied
                else ""
            )
            say()
            say(f"Round {number}{argued}", "bold")
            for name, option, reason in arguments:
                say(f"  {name} argues for {option}: {reason}", "italic")
        case events.VoteCast(_, _, name, vote, weight, reason):
            why = f": {reason}" if reason else ""
            say(f"  {name} ({show_weight(weight)}) voted {show_vote(vote)}{why}")
        case events.AgentMissing(_, _, name, cause, detail):
            say(f"  {name}: {cause}{detail and ', '}{detail}", "yellow")
        case events.RoundClosed():
            _show_bars(event, threshold)


def _show_bars(event: events.RoundClosed, threshold: float | None) -> None:
    out = console()
    full, empty, rule = "#.|" if out.options.ascii_only else "█░│"
    for option, weight in event.tallies.items():
        share = weight / event.total_weight
        line = (full * round(share * _BAR)).ljust(_BAR, empty)
        if threshold is not None:
            mark = round(threshold * _BAR)
            line = line[:mark] + rule + line[mark:]
        label = f" {share:6.1%}  {printable(option)}"
        out.print(Text.assemble("  ", (line, "cyan"), label), soft_wrap=True)
    if threshold is not None and event.tallies:
        say(
            f"  {' ' * round(threshold * _BAR)}^ threshold {threshold * 100:.4g}%",
            "dim",
        )
    if not event.quorum:
        say("  No quorum.", "yellow")


def run_command(
    panel: Panel,
    question: Annotated[str | None, Option(help="Ask this instead.")] = None,
    as_json: AsJson = False,
    report: Report = None,
    weights: Weights = None,
    journal: Annotated[Path | None, Option(help="Record here, and resume.")] = None,
) -> None:
    """Hold one vote and show its rounds."""
    raise typer.Exit(run_panel(panel, question, as_json, report, weights, journal))
