"""``consensus run``: one vote, shown as it happens."""

import asyncio
import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text
from typer import Option

from actors.agents.base import Agent
from actors.coordinator import Coordinator
from actors.signatures import digest
from actors.text import printable, show_vote, show_weight
from consensus.cli.options import AsJson, Panel, Report, Weights
from consensus.display.terminal import console, say, show_json, warn
from consensus.files.disk import check_outputs
from consensus.files.panel_file import PanelFile, read_panel
from consensus.files.weight_file import read_weights
from protocol import events
from protocol.aggregators.choice import MajorityAggregator, ThresholdAggregator
from protocol.results import VoteResult, explain

_BAR = 30


def weighed_agents(panel: PanelFile, weights: Path | None) -> list[Agent]:
    """Build a panel file's agents, with the weights of a weight file if there is one."""
    agents = panel.agents()
    if weights:
        if isinstance(panel.settings["aggregator"], MajorityAggregator):
            raise ValueError(
                f'{panel.path}: "majority" ignores weights; use "weighted"'
            )
        fitted = read_weights(weights)["weights"]
        seated = {agent.agent_id: agent for agent in agents}
        if absent := [name for name in fitted if name not in seated]:
            warn(f"note: in {weights} but not in the panel: {', '.join(absent)}")
        if unweighed := [name for name in seated if name not in fitted]:
            raise ValueError(
                f"{weights} has no weight for {', '.join(unweighed)}; "
                "calibrate again with their votes, or take them off the panel"
            )
        for name, agent in seated.items():
            agent.weight = fitted[name]
    return agents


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
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        panel = read_panel(path)
        question = panel.question if question is None else question
        if not question and (not panel.options or panel.has("llm")):
            raise ValueError(f"{path}: question: missing; add it, or pass --question")
        vote_id = digest(question, panel.options) if journal else None
        agents = weighed_agents(panel, weights)
        with Coordinator(agents, journal=journal, **panel.settings) as coordinator:
            by_threshold = isinstance(coordinator.rules.aggregator, ThresholdAggregator)
            threshold = float(coordinator.rules.threshold) if by_threshold else None
            display = _Display(threshold, panel.has("human"))
            if not as_json:
                coordinator.subscribe(display.show)
                for line in question.splitlines():
                    say(line, "bold")
            result = asyncio.run(coordinator.run_vote(panel.options, question, vote_id))
    if report:
        # pylint: disable-next=import-outside-toplevel
        from consensus.display.reports import write_vote_report

        write_vote_report(report, question, result, threshold)
    if as_json:
        show_json(result)
    else:
        display.conclude(result)
    return int(result["status"] == "aborted")


class _Display:
    """Prints events as they happen, but keeps a round blind for a person who is voting."""

    def __init__(self, threshold: float | None, has_people: bool) -> None:
        self._threshold, self._has_people = threshold, has_people
        self._held: list[events.Event] = []
        self._saw_rounds = False

    def show(self, event: events.Event) -> None:
        """Print an event, or hold it until its round closes."""
        self._saw_rounds = True
        self._held.append(event)
        if self._has_people and isinstance(
            event, (events.VoteCast, events.AgentMissing)
        ):
            return
        held, self._held = self._held, []
        with contextlib.suppress(SystemExit):  # how rich meets a closed pipe
            for each in held:
                _show_event(each, self._threshold)

    def conclude(self, result: VoteResult) -> None:
        """Print how the vote ended."""
        say()
        if not self._saw_rounds:
            say("This result is from the journal, and nobody was asked.", "yellow")
        say(explain(result), "bold red" if result["reason"] else "bold green")
        if result["tokens"]:
            say(f"{result['tokens']:,} tokens used.")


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
