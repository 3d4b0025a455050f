"""A subscriber that writes a vote to the loguru log."""

from loguru import logger

from protocol.events import AgentMissing, Event, RoundClosed, RoundOpened, VoteCast
from protocol.results import explain


def printable(text: object) -> str:
    """Spell out line breaks and control codes, so text cannot pose as other output."""
    return "".join(
        char if char.isprintable() or char in "\xa0\u3000\u200d" else ascii(char)[1:-1]
        for char in str(text)
    )


def show_vote(vote: object) -> str:
    """Return a vote as people read it; a list is best first."""
    return ", ".join(map(str, vote)) if isinstance(vote, (list, tuple)) else str(vote)


def show_weight(weight: float) -> str:
    """Return a weight to six figures, or whole if it is an int."""
    return str(weight) if isinstance(weight, int) else f"{weight:.6g}"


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
        tallies = ", ".join(f"{o} {show_weight(w)}" for o, w in event.tallies.items())
        note = "" if event.quorum else " (no quorum)"
        lines = [f"Tallies: {tallies or 'no votes'}{note}"]
    else:
        return [f"[Decision] {explain(event.result)}"]
    return [f"[Round {event.round}] {line}" for line in lines]


def log_event(event: Event) -> None:
    """Log one event. Use it as ``coordinator.subscribe(log_event)``."""
    for line in _lines(event):
        logger.info("{}", printable(line))
