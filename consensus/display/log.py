"""A subscriber that writes a vote to the loguru log."""

from actors.text import printable, show_tallies, show_vote, show_weight
from protocol.events import AgentMissing, Event, RoundClosed, RoundOpened, VoteCast
from protocol.results import explain


def _lines(event: Event) -> list[str]:
    if isinstance(event, VoteCast):
        vote, weight = show_vote(event.vote), show_weight(event.weight)
        lines = [f"Agent {event.agent_id} voted {vote} (weight {weight})"]
    elif isinstance(event, AgentMissing):
        why = f"{event.cause}: {event.detail}" if event.detail else event.cause
        lines = [f"Agent {event.agent_id} is missing ({why})"]
    elif isinstance(event, RoundOpened):
        tied = " and ".join(map(str, event.tied))
        lines = [f"Argumentation: {tied} are tied"] if tied else []
        lines += [f"Agent {a} argues for {o}: {why}" for a, o, why in event.arguments]
    elif isinstance(event, RoundClosed):
        note = "" if event.quorum else " (no quorum)"
        lines = [f"Tallies: {show_tallies(event.tallies)}{note}"]
    else:
        return [f"[Decision] {explain(event.result)}"]
    return [f"[Round {event.round}] {line}" for line in lines]


def log_event(event: Event) -> None:
    """Log one event. Use it as ``coordinator.subscribe(log_event)``."""
    # pylint: disable-next=import-outside-toplevel
    from loguru import logger  # slow to load

    for line in _lines(event):
        logger.info("{}", printable(line))
