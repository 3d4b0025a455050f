"""What may be offered as an option, and what may be answered."""

import math
import reprlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

from protocol.arithmetic import check_number
from protocol.equality import Normalize, plain, same_answer, sort_key, to_number
from protocol.frozen import FrozenDict, FrozenList
from protocol.messages import LIST_BALLOTS, BallotKind, Choice, Scale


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
        twice = Counter(listed).most_common(1)[0][0]
        raise ValueError(f"options must differ, but {twice!r} is there twice")
    return listed


def check_data(data: Any) -> FrozenDict:
    """Return a read-only copy of the caller's JSON-ready mapping."""
    if not isinstance(data, Mapping):
        raise TypeError(f"data must be a mapping, not {reprlib.repr(data)}")
    try:
        frozen: FrozenDict = _freeze(data)
    except (TypeError, ValueError) as error:
        raise type(error)(f"data must be fit for JSON, but {error}") from None
    return frozen


def _freeze(value: Any) -> Any:
    if value is None or value.__class__ is str:
        return value
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a key is not text")
        return FrozenDict({key: _freeze(each) for key, each in value.items()})
    if isinstance(value, (list, tuple)):
        return FrozenList(map(_freeze, value))
    # NaN is how pandas spells a blank.
    return None if isinstance(value, float) and math.isnan(value) else plain(value)


class BallotForm:
    """What one vote accepts as an answer."""

    __slots__ = ("options", "kind", "places", "labels", "normalize", "is_list", "scale")

    def __init__(
        self,
        options: tuple[Choice, ...],
        kind: BallotKind,
        normalize: Normalize | None,
        scale: Scale | None = None,
    ) -> None:
        self.options, self.kind, self.is_list = options, kind, kind in LIST_BALLOTS
        self.scale = scale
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
            if self.scale and not self.scale[0] <= choice <= self.scale[1]:
                low, high = self.scale
                raise ValueError(f"{choice:g} is not on the scale {low:g} to {high:g}")
        if self.normalize is None:
            return choice, choice
        if isinstance(choice, str) and not choice.strip():
            raise ValueError("the answer is blank")
        key = self.normalize(choice)
        hash(key)
        return (choice.strip() if isinstance(choice, str) else choice), key

    def outcome(self, named: Any) -> Choice:
        """Return what an aggregator named as winner or leader, if a vote can end so."""
        try:
            if self.kind == "number":
                return plain(check_number(named, "it"))
            return self._option(named) if self.options else plain(named)
        except (TypeError, ValueError) as error:
            raise type(error)(
                "aggregate() must return an option or raise NoConsensusError, "
                f"but {error}"
            ) from None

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
