"""What a server's error means.

Servers share status codes but not meanings, so the wording must often decide. Wording
that is not known here is settled by experiment: see ``interview``.
"""

import json
import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from typing import Any, NamedTuple

from actors.agents.llm.completion import Completion
from actors.agents.llm.transport import Response

_LONGEST_WAIT = 300  # seconds; a server that asks for more has run out of quota


class Trouble(Enum):
    """Whose fault a failed request is, and so what to do about it."""

    DOWN = auto()  # every request would fail
    UNREACHABLE = auto()  # try again; if it lasts, the agent is down
    PASSING = auto()  # try again, a few times
    BUSY = auto()  # try again until the deadline
    LATE = auto()  # the deadline passed
    QUESTION = auto()  # this question will never be answered
    STREAM = auto()  # the server wants streaming off, or on
    FORMAT = auto()  # the server does not know this kind of response_format
    SCHEMA = auto()  # the server cannot apply this one response_format
    DENIED = auto()  # forbidden, either this question or all of them
    UNCLEAR = auto()  # a bad request, for any of these reasons


class Fault(NamedTuple):
    """A failed request. ``wait`` is the seconds that the server asked for, if it did."""

    trouble: Trouble
    detail: str
    wait: float | None = None


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_TOO_LONG_OR_FILTERED = _any_of(
    r"context.(length|window|size|limit)",
    r"(prompt|input|messages?|request|string|payload)\b.{0,20}too.(long|large)",
    r"(prompt|input).(length|tokens?)\b.{0,40}(exceed|limit)|maximum prompt length",
    r"length of the messages|model token limit|too many (input )?tokens",
    r"content.?(filter|policy|management|exists risk)|moderation|guardrail",
    r"(prompt|input|content|request|message)\b.{0,30}flagged",
    r"inappropriate content|prohibited.content|prompt injection|invalid.prompt",
)
_THROTTLED = _any_of(r"rate.?limit|throttl|please wait|overloaded")
_NO_CREDIT = _any_of(r"insufficient.(quota|balance|credit|funds)|credit balance")
_ACCOUNT_OR_SETTINGS = _any_of(
    r"api.?key|billing|usage limits?|permission|(country|region|location).{0,30}support",
    r"(unknown|unrecognized|unsupported).(request )?(parameter|argument|field|value)",
    r"(invalid|unknown).model|model\b.{0,80}not.(found|exist)|model_not_found",
)
_BAD_SCHEMA = _any_of(r"invalid.(json.)?schema|\benums?\b")
_FORMAT = _any_of(r"response.?format|schema|json.(mode|object|validate)|structured out")
_NOT_OFFERED = _any_of(r"support|unavailable|unknown|unrecognized|must be|should be")
_STREAM = _any_of(r"\bstream")
_DAILY = _any_of(r"per.?day|daily")
_OVER_A_MINUTES_TOKENS = _any_of("request too large")


def diagnose(response: Response, host: str) -> Fault:
    """Return the meaning of a response whose status is not 200."""
    status, wait = response.status, _asked_wait(response.headers)
    text = response.body.decode(errors="replace")
    try:
        words = _words(json.loads(text))
    except ValueError:
        words = text
    if 300 <= status < 400:
        words = f"set base_url by its redirect to {response.headers.get('location')}"
    elif wait is not None and wait > _LONGEST_WAIT:
        words = f"(try again in {wait / 60:.0f} minutes) {words}"
    return Fault(
        _trouble(status, words, wait), f"{host} answered {status}: {words}", wait
    )


def diagnose_completion(completion: Completion, host: str) -> Fault | None:
    """Return the fault of a server that answered 200 and then failed, if it did."""
    if error := completion.error:
        words = _words(error)
        lasts = _rejection(words) is Trouble.QUESTION
        trouble = Trouble.QUESTION if lasts else Trouble.PASSING
        return Fault(trouble, f"{host} reported: {words}")
    if completion.was_aborted:
        return Fault(Trouble.PASSING, f"{host} gave up its reply ({completion.finish})")
    return None


def _trouble(status: int, words: str, wait: float | None) -> Trouble:
    if (wait or 0) > _LONGEST_WAIT:
        return Trouble.DOWN
    if status == 429:
        return _limit(words, wait)
    if status == 402 and wait is not None:
        return Trouble.BUSY
    if status in (408, 409, 425) or status >= 498:
        return Trouble.PASSING
    if status in (400, 403, 422):
        return _rejection(words) or (
            Trouble.DENIED if status == 403 else Trouble.UNCLEAR
        )
    return Trouble.QUESTION if status == 413 else Trouble.DOWN


def _limit(words: str, wait: float | None) -> Trouble:
    if _NO_CREDIT.search(words) or wait is None and _DAILY.search(words):
        return Trouble.DOWN
    return Trouble.QUESTION if _OVER_A_MINUTES_TOKENS.search(words) else Trouble.BUSY


def _rejection(words: str) -> Trouble | None:
    # In order: a schema can be "too long", and ``stream`` an "unsupported value".
    meanings = [
        (_THROTTLED, Trouble.PASSING),
        (_BAD_SCHEMA, Trouble.SCHEMA),
        (_TOO_LONG_OR_FILTERED, Trouble.QUESTION),
        (_STREAM, Trouble.STREAM),
        (_FORMAT, Trouble.FORMAT if _NOT_OFFERED.search(words) else Trouble.SCHEMA),
        (_NO_CREDIT, Trouble.DOWN),
        (_ACCOUNT_OR_SETTINGS, Trouble.DOWN),
    ]
    found = (trouble for pattern, trouble in meanings if pattern.search(words))
    return next(found, None)


def _words(error: Any) -> str:
    """Return an error's own words, without the parts that repeat the request."""
    if isinstance(error, dict):
        fields = "error message detail msg metadata raw loc param code".split()
        error = [error.get(field) for field in fields]
    if isinstance(error, list):
        return "; ".join(filter(None, map(_words, error)))
    return error if isinstance(error, str) else ""


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    date = parsedate_tz(headers.get("retry-after", ""))
    return None if date is None else max(mktime_tz(date) - time.time(), 0)
