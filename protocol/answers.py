"""What may be offered as an option, what may be answered, and when answers agree."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from decimal import Decimal
from typing import Any

from protocol.arithmetic import check_number
from protocol.messages import LIST_BALLOTS, BallotKind, Choice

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


def check_options(
    options: Iterable[Any] | None, kind: BallotKind
) -> tuple[Choice, ...]:
    """Return the options as a tuple, which is empty for an open vote."""
    if options is None:
        if kind in LIST_BALLOTS:
            raise ValueError(f"options are needed for {kind} ballots")
        return ()
    if not isinstance(options, (list, tuple)) and (
        isinstance(options, (str, bytes, set, frozenset))
        or not isinstance(options, Iterable)
    ):
        raise TypeError(f"options must be a list, not {reprlib.repr(options)}")
    listed = tuple(options)
    if not listed:
        raise ValueError("options must not be empty; pass None for an open vote")
    try:
        if set(map(type, listed)) != {str}:
            listed = tuple(map(plain, listed))
        if kind == "number":
            list(map(to_number, listed))
    except (TypeError, ValueError) as error:
        raise type(error)(f"options: {error}") from None
    if len(set(listed)) < len(listed):
        twice = next(option for option in listed if listed.count(option) > 1)
        raise ValueError(f"options must differ, but {twice!r} is there twice")
    return listed


class BallotForm:
    """What one vote accepts as an answer."""

    __slots__ = ("options", "kind", "places", "labels", "normalize", "is_list")

    def __init__(
        self, options: tuple[Choice, ...], kind: BallotKind, normalize: Normalize | None
    ) -> None:
        self.options, self.kind, self.is_list = options, kind, kind in LIST_BALLOTS
        self.places = dict(zip(options, range(len(options))))
        # Text found among the labels counts as it stands, with no call to read().
        self.labels: Mapping[Choice, int] = self.places if kind == "choice" else {}
        is_open = kind == "choice" and not options
        self.normalize = (normalize or same_answer) if is_open else None

    def read(self, answer: Any) -> tuple[Any, Hashable]:
        """Return the answer in plain form and the key to tally it under, or raise."""
        if self.is_list:
            listed = self._list(answer)
            return listed, listed
        choice = self._option(answer) if self.options else plain(answer)
        if self.kind == "number":
            choice = to_number(choice)
        if self.normalize is None:
            return choice, choice
        if isinstance(choice, str) and not choice.strip():
            raise ValueError("the answer is blank")
        key = self.normalize(choice)
        hash(key)
        return (choice.strip() if isinstance(choice, str) else choice), key

    def in_order(self, choices: Iterable[Choice]) -> list[Choice]:
        """Sort choices as the options are listed, or else in sort order."""
        if self.options and self.kind != "number":
            return sorted(choices, key=self.places.__getitem__)
        return sorted(choices, key=sort_key)

    def _option(self, answer: Any) -> Choice:
        choice = plain(answer)
        if choice in self.places:
            option = self.options[self.places[choice]]
            if isinstance(option, bool) == isinstance(choice, bool):
                return option
        raise ValueError(f"{reprlib.repr(choice)} is not one of the options")

    def _list(self, answer: Any) -> tuple[Choice, ...]:
        if self.kind == "approval" and isinstance(answer, Set):
            answer = self.in_order(map(self._option, answer))
        entries = answer if isinstance(answer, (list, tuple)) else [answer]
        listed = tuple(map(self._option, entries))
        if len(set(listed)) < len(listed):
            raise ValueError(f"{reprlib.repr(answer)} names an option twice")
        return listed
