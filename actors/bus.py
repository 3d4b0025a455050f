"""The publish/subscribe bus, and the topics that a panel uses on it."""

import inspect
import threading
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

import pykka

from actors.runtime.mailbox import Dispatcher, Handler, handler_for

Subscriber = Handler | pykka.ActorRef[Any]


class Topics:
    """The topics of one panel. Panels with different names never hear each other.

    coordinator: takes VOTE, and START_VOTE or ABORT from whoever runs a vote.
    agent(id): START_VOTE, RETRY, RESULT and ABORT for that agent.
    results: a copy of each RESULT and ABORT.
    events: the typed events of each vote that starts while someone listens.
    """

    def __init__(self, panel: str) -> None:
        if not isinstance(panel, str) or not panel or "/" in panel:
            raise ValueError(f"a panel's name must be text without '/', not {panel!r}")
        self.panel = panel
        self.coordinator = f"{panel}/coordinator"
        self.results = f"{panel}/results"
        self.events = f"{panel}/events"

    def agent(self, agent_id: str) -> str:
        """Return the topic that one agent listens to."""
        return f"{self.panel}/agent/{agent_id}"


class Bus:
    """Delivers each message to its topic's subscribers, in order, from any thread."""

    def __init__(self) -> None:
        self.dispatcher = Dispatcher()
        self._handlers: dict[str, tuple[Handler, ...]] = {}
        self._lock = threading.RLock()
        self._panels: WeakValueDictionary[str, pykka.ActorRef[Any]] = (
            WeakValueDictionary()
        )

    def subscribe(self, topic: str, subscriber: Subscriber) -> Callable[[], None]:
        """Subscribe an actor or a function, and return the function that undoes it.

        A function runs on whichever thread is delivering, and must not block. If it
        raises, that is logged and nobody else is affected.
        """
        handler: Handler
        ref: Any = subscriber

        def unsubscribe() -> None:
            self.detach(topic, handler)

        def tell(message: Any) -> None:
            try:
                ref.tell(message)
            except pykka.ActorDeadError:
                unsubscribe()

        if isinstance(subscriber, pykka.ActorRef):
            handler = handler_for(ref, self.dispatcher) or tell
        elif callable(subscriber) and not inspect.iscoroutinefunction(subscriber):
            handler = subscriber
        else:
            raise TypeError(
                "subscriber must be an ActorRef or a plain function; "
                "async code can use stream()"
            )
        self.attach(topic, handler)
        return unsubscribe

    def attach(self, topic: str, handler: Handler) -> None:
        """Add a handler to a topic, unchecked."""
        with self._lock:
            self._handlers[topic] = (*self._handlers.get(topic, ()), handler)

    def detach(self, topic: str, handler: Handler) -> None:
        """Take a handler off a topic, if it is there."""
        with self._lock:
            handlers = list(self._handlers.get(topic, ()))
            if handler in handlers:
                handlers.remove(handler)
                if handlers:
                    self._handlers[topic] = tuple(handlers)
                else:
                    del self._handlers[topic]

    def claim(self, panel: str, coordinator: pykka.ActorRef[Any]) -> bool:
        """Give a panel's name to a coordinator, unless a living one has it."""
        with self._lock:
            holder = self._panels.get(panel)
            if holder and holder.is_alive():
                return False
            self._panels[panel] = coordinator
            return True

    def has_subscribers(self, topic: str) -> bool:
        """Say whether anyone would hear a message on ``topic``."""
        return topic in self._handlers

    def publish(self, topic: str, message: Any) -> None:
        """Send ``message`` to everyone now subscribed to ``topic``."""
        if handlers := self._handlers.get(topic):
            self.dispatcher.post(handlers, message)

    def publish_all(self, topics: Iterable[str], message: Any) -> None:
        """Send one message on many topics."""
        found = filter(None, map(self._handlers.get, topics))
        self.dispatcher.post(list(chain.from_iterable(found)), message)
