"""Saying where a user's mistake is, and what was probably meant."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager


def suggest(word: str, known: list[str]) -> str:
    """Return the likely fix for a word that is not among the ``known``."""
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put ``place`` before the message of a mistake found inside it."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{place}: {error}") from None
