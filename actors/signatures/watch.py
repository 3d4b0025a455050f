"""Noticing an edit, in a small part of the time that a new signature would take."""

from collections.abc import Callable, Collection, Iterable
from itertools import chain
from operator import is_

PLAIN = frozenset({str, int, float, bool, bytes, type(None)})


class Watch:
    """Remembers the very objects that some signatures were made from."""

    def __init__(self) -> None:
        self._readers: list[Callable[[], Iterable[object]]] = []
        self._containers: list[Collection[object]] = []
        self._seen: list[object] = []

    def values(self, read: Callable[[], Iterable[object]]) -> None:
        """Watch whatever ``read`` returns."""
        self._readers.append(read)

    def contents(self, *containers: Collection[object]) -> None:
        """Watch what these hold. For many containers, this is far quicker than ``values``."""
        self._containers += containers

    def start(self) -> None:
        """Remember all that is watched, as it is now."""
        self._seen = self._look()

    def has_changed(self) -> bool:
        """Say whether anything has been replaced, added or removed since ``start``."""
        now, seen = self._look(), self._seen
        if len(now) != len(seen):
            return True
        return not (all(map(is_, now, seen)) or all(map(_is_same, now, seen)))

    def _look(self) -> list[object]:
        groups = [*self._containers, *(list(read()) for read in self._readers)]
        return [*map(len, groups), *chain.from_iterable(groups)]


def _is_same(one: object, other: object) -> bool:
    are_plain = type(one) in PLAIN and type(other) in PLAIN
    return one is other or are_plain and repr(one) == repr(other)
