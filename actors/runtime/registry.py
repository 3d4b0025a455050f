"""pykka's registry of running actors, with removal in constant time.

pykka keeps a list and scans it for each actor that stops, so stopping thousands would
take quadratic time. Importing this module puts an ordered set in the list's place.
"""

# pylint: disable=protected-access

from collections.abc import Iterable, Iterator
from typing import Any

from pykka import ActorRef, ActorRegistry


class _OrderedRefs:
    """All that pykka asks of its list."""

    def __init__(self, refs: Iterable[ActorRef[Any]]) -> None:
        self._refs = dict.fromkeys(refs)

    def append(self, ref: ActorRef[Any]) -> None:
        """Add at the end."""
        self._refs[ref] = None

    def remove(self, ref: ActorRef[Any]) -> None:
        """Take out, wherever it is."""
        self._refs.pop(ref, None)

    def __contains__(self, ref: object) -> bool:
        return ref in self._refs

    def __iter__(self) -> Iterator[ActorRef[Any]]:
        return iter(list(self._refs))

    def __len__(self) -> int:
        return len(self._refs)

    def __getitem__(self, part: slice) -> list[ActorRef[Any]]:
        return list(self._refs)[part]


with ActorRegistry._actor_refs_lock:
    ActorRegistry._actor_refs = _OrderedRefs(ActorRegistry._actor_refs)  # type: ignore[assignment]


def register(ref: ActorRef[Any]) -> None:
    """Add an actor, without the log line that pykka would format for each."""
    with ActorRegistry._actor_refs_lock:
        ActorRegistry._actor_refs.append(ref)


def unregister(ref: ActorRef[Any]) -> bool:
    """Mark an actor as stopped and take it out. False means that it had stopped."""
    with ActorRegistry._actor_refs_lock:
        if ref.actor_stopped.is_set():
            return False
        ref.actor_stopped.set()
        ActorRegistry._actor_refs.remove(ref)
        return True
