"""The publish/subscribe bus, and the topics that a panel uses on it."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any
from weakref import WeakValueDictionary

import pykka

from actors.failures import log_failure
from actors.runtime.mailbox import Dispatcher, Handler, LightActor, Mailbox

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


class _Listener(LightActor):
    """Gives a plain function an inbox."""

    def __init__(self, dispatcher: Dispatcher, function: Handler) -> None:
        super().__init__(dispatcher)
        self._function = function

    def on_receive(self, message: Any) -> None:
        try:
            self._function(message)
        # pylint: disable-next=broad-exception-caught
        except (Exception, asyncio.CancelledError) as error:
            log_failure(self._function, error)


class Bus:
    """Puts each message in the inboxes of its topic's subscribers, from any thread.

    A pickled or copied bus is a new one, without subscribers.
    """

    def __init__(self) -> None:
        self.dispatcher = Dispatcher()
        self._subscribers: dict[str, tuple[LightActor, ...]] = {}
        self._lock = threading.RLock()
        self._panels: WeakValueDictionary[str, pykka.ActorRef[Any]] = (
            WeakValueDictionary()
        )

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Bus, ()

    def subscribe(self, topic: str, subscriber: Subscriber) -> Callable[[], None]:
        """Subscribe an actor or a function, and return the function that undoes it.

        A function runs on whichever thread is delivering, and must not block. If it
        raises, that is logged and nobody else is affected.
        """
        actor: LightActor
        ref: Any = subscriber

        def unsubscribe() -> None:
            self.detach(topic, actor)

        def forward(message: Any) -> None:
            try:
                ref.tell(message)
            except pykka.ActorDeadError:
                unsubscribe()

        if isinstance(subscriber, pykka.ActorRef):
            actor = self._own_actor(ref) or _Listener(self.dispatcher, forward)
        elif callable(subscriber) and not inspect.iscoroutinefunction(subscriber):
            actor = _Listener(self.dispatcher, subscriber)
        else:
            raise TypeError(
                "subscriber must be an ActorRef or a plain function; "
                "async code can use stream()"
            )
        self.attach(topic, actor)
        return unsubscribe

    def attach(self, topic: str, actor: LightActor) -> None:
        """Subscribe an actor of this bus's dispatcher, and keep it alive."""
        with self._lock:
            self._subscribers[topic] = (*self._subscribers.get(topic, ()), actor)

    def detach(self, topic: str, actor: LightActor) -> None:
        """Take an actor off a topic, if it is there."""
        with self._lock:
            others = (a for a in self._subscribers.get(topic, ()) if a is not actor)
            if remaining := tuple(others):
                self._subscribers[topic] = remaining
            else:
                self._subscribers.pop(topic, None)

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
        return topic in self._subscribers

    def publish(self, topic: str, message: Any) -> None:
        """Send ``message`` to everyone now subscribed to ``topic``."""
        if actors := self._subscribers.get(topic):
            self.dispatcher.send(actors, message)

    def publish_all(self, topics: Iterable[str], message: Any) -> None:
        """Send one message on many topics."""
        found = filter(None, map(self._subscribers.get, topics))
        self.dispatcher.send(chain.from_iterable(found), message)

    def _own_actor(self, ref: pykka.ActorRef[Any]) -> LightActor | None:
        inbox = ref.actor_inbox
        actor = inbox.actor() if isinstance(inbox, Mailbox) else None
        return actor if actor and actor.dispatcher is self.dispatcher else None
