"""What may be offered as an option, and what may be answered."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

from protocol.equality import Normalize, plain, same_answer, sort_key, to_number
from protocol.messages import LIST_BALLOTS, BallotKind, Choice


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
