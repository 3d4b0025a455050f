"""Turning other people's exceptions into text that is safe to keep."""

import os
import re
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from protocol.messages import Cause

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_SECRET_SHAPE = re.compile(
    r"\bsk-[\w*-]{8,}|(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/@\s]+(?=@)"
)
_MAX_DETAIL = 500


class NoVote(Exception):
    """Raised by an agent to be recorded as missing with a cause of its own choice."""

    def __init__(self, cause: Cause, detail: str, tokens: int = 0) -> None:
        super().__init__(detail)
        self.cause, self.detail, self.tokens = cause, detail, tokens


class Outage(NoVote):
    """An error that no other question would mend: a wrong key, a server that is gone."""

    def __init__(self, detail: str) -> None:
        super().__init__("error", detail)


def redact(text: str) -> str:
    """Blank out the environment's secrets, and what looks like a key or a URL's login."""
    for name in filter(_SECRET_NAME.search, list(os.environ)):
        if len(secret := os.environ.get(name, "").strip()) >= 8:
            text = text.replace(secret, "***")
    return _SECRET_SHAPE.sub("***", text)


def describe(error: BaseException) -> str:
    """Return an exception as one short text, fit for a result, log or journal."""
    try:
        text = redact(str(error))[:_MAX_DETAIL]
    except Exception:  # pylint: disable=broad-exception-caught
        text = ""
    if isinstance(error, NoVote):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def pass_on_interrupt(error: BaseException) -> None:
    """Raise ``error`` again if it is the user's Ctrl-C, which nothing may swallow."""
    if isinstance(error, KeyboardInterrupt):
        if threading.current_thread() is threading.main_thread():
            raise error


def log_failure(handler: object, error: BaseException) -> None:
    """Log a subscriber's or aggregator's exception, without loguru's dump of local variables."""
    pass_on_interrupt(error)
    # pylint: disable-next=import-outside-toplevel
    from loguru import logger  # slow to load, and seldom needed

    name = getattr(handler, "__qualname__", type(handler).__name__)
    trace = redact("".join(traceback.format_exception(error)))
    logger.error("{} raised an error.\n{}", name, trace)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the import of an optional library, to say how to get it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed; install weighted-consensus with its "
            f"[{extra}] extra",
            name=error.name,
        ) from None
