"""Votes, weights and costs as text for people."""

from collections.abc import Mapping
from typing import Any


def printable(text: object) -> str:
    """Spell out line breaks and control codes, so text cannot pose as other output."""
    if (text := str(text)).isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in "\xa0\u3000\u200d" else ascii(char)[1:-1]
        for char in text
    )


def show_vote(vote: object) -> str:
    """Return a vote as people read it; a list is best first."""
    return ", ".join(map(str, vote)) if isinstance(vote, (list, tuple)) else str(vote)


def show_weight(weight: float) -> str:
    """Return a weight to six figures, or whole if it is an int."""
    return str(weight) if isinstance(weight, int) else f"{weight:.6g}"


def show_tallies(tallies: Mapping[Any, float]) -> str:
    """Return a round's tallies on one line."""
    return ", ".join(f"{o} {show_weight(w)}" for o, w in tallies.items()) or "no votes"


def show_cost(cost: float | None) -> str:
    """Return a cost to the cent, or to three figures if it is small. None is blank."""
    if cost is None:
        return ""
    if cost >= 1 or not cost:
        return f"{cost:,.2f}"
    return f"{float(f'{cost:.3g}'):.12f}".rstrip("0").ljust(4, "0")


def show_count(count: int, noun: str) -> str:
    """Return "1 answer" or "1,200 answers"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
