"""A cell's value as text, and as JSON."""

import base64
import json
import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any


class SpeltFloat(float):
    """A number that remembers how a file spelt it, since ``1.10`` may be a name."""

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


def built_in(value: Any) -> Any:
    """Return numpy's and pandas' values as Python's own, and their blanks as None."""
    kind = type(value)
    if kind.__name__ in ("NAType", "NaTType"):
        return None
    if kind.__module__ != "numpy" or not hasattr(value, "dtype"):
        return value
    if value.dtype.kind in "mM":  # in nanoseconds, numpy would give a bare count
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.tolist()


def is_nan(value: Any) -> bool:
    """Say whether a cell is NaN or one of pandas' marks for a blank."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is not None and built_in(value) is None


def has_nanoseconds(value: Any) -> bool:
    """Say whether a cell is one of pandas' times or durations, and finer than Python's."""
    return bool(getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0))


def json_ready(value: Any) -> Any:
    """Return a cell, or a whole row, in the types that JSON has.

    NaN becomes None, a date its ISO text, and bytes their Base64.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    match value := built_in(value):
        case None | bool():
            ready: Any = value
        case int():
            ready = int(value)
        case float() | Decimal():
            ready = _json_number(value)
        case Mapping():
            ready = {to_text(key): json_ready(each) for key, each in value.items()}
        case list() | tuple():
            ready = list(map(json_ready, value))
        case set() | frozenset():
            ready = sorted(map(json_ready, value), key=repr)
        case _:
            ready = to_text(value)
    return ready


def _json_number(number: float | Decimal) -> float | str | None:
    if math.isnan(number):
        return None
    fits = isinstance(number, float) or Decimal(repr(float(number))) == number
    return float(number) if fits and math.isfinite(number) else str(number)


def to_json(value: Any) -> str:
    """Return a cell, or a whole row, as one line of JSON."""
    return json.dumps(json_ready(value), ensure_ascii=False)


def to_text(value: Any) -> str:
    """Return a cell as a text format holds it. A blank is empty; a list is JSON."""
    if isinstance(value, str):
        return str.__str__(value)
    match value := built_in(value):
        case None:
            text = ""
        case float() | Decimal() if math.isnan(value):
            text = ""
        case date() | time():
            text = value.isoformat()
        case bytes():
            text = base64.b64encode(value).decode()
        case Mapping() | list() | tuple() | set() | frozenset():
            text = to_json(value)
        case _:
            text = str(value)
    return text


def trimmed(value: Any) -> str:
    """Return a cell as an id, a label or a question: the same text from any format.

    Space round it and the kind of line end make no difference. Nor does the ``.0`` that
    pandas gives whole numbers in a column with a blank.
    """
    text = to_text(value)
    if isinstance(value, float) and not isinstance(value, SpeltFloat):
        return text.removesuffix(".0")
    return text.strip().replace("\r\n", "\n").replace("\r", "\n")


def listed_in(text: str) -> list[Any] | None:
    """Return the JSON list that a cell's text is, if it is one. Numbers stay as spelt."""
    try:
        found = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, list) else None
