"""``consensus run``: one vote, shown as it happens."""

import asyncio
import contextlib
import sys
from pathlib import Path

from rich.text import Text

from actors.agent import Agent
from actors.coordinator import Coordinator
from actors.signatures import digest
from actors.stream import EventStream
from actors.text import printable, show_vote, show_weight
from consensus.commands.terminal import console, say, show_json, warn
from protocol import events
from protocol.aggregators import MajorityAggregator, ThresholdAggregator
from protocol.results import VoteResult, explain
from simulation.files import check_outputs
from simulation.panel_file import PanelFile, read_panel
from simulation.weight_file import read_weights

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
        if not question and (
            not panel.options or any(s.kind == "llm" for s in panel.seats)
        ):
            raise ValueError(f"{path}: question: missing; add it, or pass --question")
        vote_id = digest(question, panel.options) if journal else None
        agents = weighed_agents(panel, weights)
        with Coordinator(agents, journal=journal, **panel.settings) as coordinator:
            by_threshold = isinstance(coordinator.rules.aggregator, ThresholdAggregator)
            threshold = float(coordinator.rules.threshold) if by_threshold else None
            if as_json:
                result = asyncio.run(
                    coordinator.run_vote(panel.options, question, vote_id)
                )
            else:
                for line in question.splitlines():
                    say(line, "bold")
                result = asyncio.run(
                    _watch(
                        coordinator.stream(panel.options, question, vote_id), threshold
                    )
                )
    if as_json:
        show_json(result)
    if report:
        # pylint: disable-next=import-outside-toplevel
        from simulation.reports import write_vote_report

        write_vote_report(report, question, result, threshold)
    return int(result["status"] == "aborted")


async def _watch(stream: EventStream, threshold: float | None) -> VoteResult:
    is_stored = True
    async for event in stream:
        is_stored = is_stored and isinstance(event, events.VoteEnded)
        if is_stored:
            say("This result is from the journal, and nobody was asked.", "yellow")
        show_event(event, threshold)
        if isinstance(event, events.VoteEnded):
            return event.result
    raise AssertionError("every stream closes with VoteEnded")


def show_event(event: events.Event, threshold: float | None) -> None:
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
        case events.VoteEnded(_, result):
            say()
            say(explain(result), "bold red" if result["reason"] else "bold green")
            if result["tokens"]:
                say(f"{result['tokens']:,} tokens used.")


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
