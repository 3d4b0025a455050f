"""Turning other people's exceptions into text that is safe to keep."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from actors.secrets import redact
from protocol.messages import Cause, Usage

_MAX_DETAIL = 500


class NoVote(Exception):
    """Raised by an agent to be recorded as missing, with a cause of its own choice.

    After "error" or "timeout" it may be asked again. "invalid" (no vote in its ``reply``)
    and "refused" (this question can never work) are answers, and a journal keeps them.
    """

    def __init__(
        self,
        cause: Cause,
        detail: str,
        tokens: int = 0,
        *,
        usage: Usage | None = None,
        reply: str = "",
    ) -> None:
        super().__init__(detail)
        self.cause, self.detail, self.reply = cause, detail, reply
        self.tokens, self.usage = tokens, usage

    def __reduce__(self) -> tuple[Any, ...]:
        # An exception is rebuilt from its ``args``, and those lack the cause.
        return Exception.__new__, (type(self), *self.args), vars(self)


class Outage(NoVote):
    """The agent is down, for every question: a wrong key, a server that is gone."""

    def __init__(self, detail: str, *, usage: Usage | None = None) -> None:
        super().__init__("error", detail, usage=usage)


def describe(error: BaseException) -> str:
    """Return an exception as one short text, fit for a result, log or journal."""
    try:
        text = redact(str(error))[:_MAX_DETAIL]
    except Exception:  # pylint: disable=broad-exception-caught
        text = ""
    if isinstance(error, NoVote):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def log_failure(handler: object, error: BaseException) -> None:
    """Log an exception that has no caller to reach, without loguru's dump of local variables."""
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
