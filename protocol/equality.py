"""When two answers are the same answer."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any

from protocol.arithmetic import check_number
from protocol.messages import Choice

Normalize = Callable[[Any], Hashable]

NUMBER = re.compile(
    r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,4})?",
    re.IGNORECASE,
)


def plain(value: Any) -> Choice:
    """Return ``value`` as built-in text, a number or a bool, which JSON can hold."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, bool):
        return value
    try:
        number = check_number(value, "it")
    except TypeError:
        raise TypeError(f"{reprlib.repr(value)} is not text or a number") from None
    if not -sys.float_info.max <= number <= sys.float_info.max:
        raise ValueError("the number is too large")
    return number if isinstance(number, int) else float(number)


def same_answer(answer: Choice) -> Decimal | str:
    """Return a key that ignores case, surrounding space and a number's spelling."""
    text = str(answer).strip()
    if NUMBER.fullmatch(text):
        return Decimal(text.replace(",", ""))
    return unicodedata.normalize("NFC", text.casefold())


def sort_key(answer: Choice) -> tuple[bool, Decimal | str, str]:
    """Order open answers: numbers by value, then text."""
    key = same_answer(answer)
    return isinstance(key, str), key, repr(answer)


def to_number(answer: Choice) -> int | float:
    """Return the number that ``answer`` is or spells. Whole numbers become ints."""
    key = same_answer(answer)
    if isinstance(key, str):
        raise ValueError(f"{reprlib.repr(answer)} is not a number")
    number = float(plain(key))
    return int(key) if key == key.to_integral_value() else number
