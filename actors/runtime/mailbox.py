"""A pykka runtime without a thread per actor. All use of pykka's private hooks is here.

The actors of one bus share one queue, and whichever thread finds it idle drains it.
So handlers run one at a time, in the order that messages were sent, and must never
block. The actors need no thread or event loop, and work inside synchronous code.
"""

# pylint: disable=protected-access

import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from itertools import filterfalse
from typing import Any

import pykka
from pykka._envelope import Envelope
from pykka.messages import _ActorStop

from actors.failures import log_failure

Handler = Callable[[Any], object]


class Dispatcher:
    """The queue behind the mailboxes of a group of actors."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Sequence[Handler], Any]] = deque()
        self._lock = threading.Lock()
        self._drainer: int | None = None

    def is_draining_here(self) -> bool:
        """Say whether this thread is inside a handler, and so must wait for no other."""
        return self._drainer == threading.get_ident()

    def post(self, handlers: Sequence[Handler], message: Any) -> None:
        """Queue ``message`` for each handler. One that raises is logged and passed over."""
        queue = self._queue
        queue.append((handlers, message))
        # A drainer looks at the queue again after it lets go, so nothing is stranded.
        # pylint: disable-next=consider-using-with
        while self._drainer is None and queue and self._lock.acquire(False):
            try:
                self._drainer = threading.get_ident()
                while queue:
                    handlers, message = queue.popleft()
                    for handler in handlers:
                        try:
                            handler(message)
                        except BaseException as error:  # pylint: disable=broad-except
                            log_failure(handler, error)
            finally:
                self._drainer = None
                self._lock.release()


class Mailbox:
    """An actor's end of the shared queue.

    pykka's registry holds every mailbox, so this holds its actor only weakly.
    """

    __slots__ = ("actor",)
    actor: "weakref.ref[LightActor]"

    def put(self, envelope: Envelope[Any], /) -> None:
        """Queue a message. A stop takes hold at once, so a handler can wait for one."""
        actor = self.actor()
        if actor and not isinstance(envelope.message, _ActorStop):
            actor.dispatcher.post((actor.open_envelope,), envelope)
            return
        stop_actors([actor] if actor else [])
        if envelope.reply_to is not None:
            envelope.reply_to.set(None)

    def get(self) -> Envelope[Any]:
        """Refuse: messages are handed to the actor, which never waits for one."""
        raise TypeError("a LightActor's mailbox is drained by its dispatcher")

    def empty(self) -> bool:
        """Return True, for messages wait in the dispatcher."""
        return True


class LightActor(pykka.Actor):
    """A pykka actor that runs on a dispatcher. It outlives an error in its handler."""

    actor_inbox: Mailbox

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.actor_inbox.actor = weakref.ref(self)
        self.dispatcher = dispatcher

    @staticmethod
    def _create_actor_inbox() -> Mailbox:
        return Mailbox()

    @staticmethod
    def _create_future() -> pykka.Future[Any]:
        return pykka.ThreadingFuture()

    def _start_actor_loop(self) -> None:
        self.on_start()

    def dependants(self) -> Sequence["LightActor"]:
        """Return the actors that stop when this one does."""
        return ()

    def open_envelope(self, envelope: Envelope[Any]) -> None:
        """Handle a ``tell``, an ``ask`` or a proxy's call."""
        if envelope.reply_to is None:
            self._handle_receive(envelope.message)
            return
        try:
            envelope.reply_to.set(self._handle_receive(envelope.message))
        except Exception:  # pylint: disable=broad-exception-caught
            envelope.reply_to.set_exception()


def handler_for(ref: pykka.ActorRef[Any], dispatcher: Dispatcher) -> Handler | None:
    """Return the actor's own handler if ``dispatcher`` is already its mailbox."""
    actor = ref.actor_inbox.actor() if isinstance(ref.actor_inbox, Mailbox) else None
    return actor.on_receive if actor and actor.dispatcher is dispatcher else None


def start_actors(actors: Sequence[LightActor]) -> None:
    """Start actors that are already built. stop_all() sees all of them or none."""
    for actor in actors:
        actor.on_start()
    refs = [actor.actor_ref for actor in actors]
    with pykka.ActorRegistry._actor_refs_lock:
        pykka.ActorRegistry._actor_refs.extend(refs)


def stop_actors(actors: Sequence[LightActor]) -> None:
    """Stop actors and their dependants. Messages already queued are still handled."""
    every = [*actors, *(other for actor in actors for other in actor.dependants())]
    registry = pykka.ActorRegistry
    with registry._actor_refs_lock:
        alive = [actor for actor in every if not actor.actor_stopped.is_set()]
        for actor in alive:
            actor.actor_stopped.set()
        # One pass for all: unregister() would scan the registry once for each actor.
        stopped = {actor.actor_ref for actor in alive}
        registry._actor_refs[:] = filterfalse(
            stopped.__contains__, registry._actor_refs
        )
    for actor in alive:
        actor.dispatcher.post((actor.__class__.on_stop,), actor)
