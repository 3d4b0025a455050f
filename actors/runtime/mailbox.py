"""A pykka runtime without a thread for each actor.

The mailboxes of one bus feed one queue, and whichever thread finds it idle drains it. So
handlers run one at a time, in the order that messages were sent, and must never block.
The actors need no thread or event loop, and work inside synchronous code.

A message is handled in a copy of its sender's context variables, as asyncio's callbacks are.
"""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import copy_context
from functools import partial
from typing import Any

import pykka
from pykka._envelope import Envelope
from pykka.messages import _ActorStop

from actors.failures import log_failure
from actors.runtime.registry import register, unregister
from actors.runtime.scope import current_scope

Handler = Callable[[Any], object]


class Letter(Envelope[Any]):
    """A plain message with no reply. Its sender drains the queue once it has put it."""

    __slots__ = ("context",)

    def __init__(self, message: Any) -> None:  # pylint: disable=super-init-not-called
        self.message, self.reply_to, self.context = message, None, copy_context()


class _Errand(Letter):
    """Has an actor run a function of no arguments: pykka's own business."""

    __slots__ = ()


class Dispatcher:
    """The queue behind the mailboxes of a group of actors."""

    def __init__(self) -> None:
        self.reset()
        _dispatchers.add(self)

    def reset(self) -> None:
        """Start empty and idle."""
        self.queue: deque[tuple["LightActor", Letter]] = deque()
        self._lock = threading.RLock()  # which only its holder can release
        self._drainer: int | None = None

    def is_draining_here(self) -> bool:
        """Say whether this thread is inside a handler, and so must wait for no other."""
        return self._drainer == threading.get_ident()

    def send(self, actors: Iterable["LightActor"], message: Any) -> None:
        """Put ``message`` in each actor's inbox, and only then let them handle it."""
        letter = Letter(message)
        for actor in actors:
            actor.actor_inbox.put(letter)
        if self._drainer is None:
            self.drain()

    def drain(self) -> None:
        """Deliver what is queued, unless some thread is doing so already."""
        # A drainer looks at the queue again after it lets go, so nothing is stranded.
        while self._drainer is None and self.queue:
            # A signal's handler may raise anywhere, so the lock is taken inside the try.
            try:
                if not self._lock.acquire(False):  # pylint: disable=consider-using-with
                    return
                try:
                    self._drainer = threading.get_ident()
                    self._deliver_all()
                finally:
                    self._drainer = None
            finally:
                try:
                    self._lock.release()
                except RuntimeError:  # another thread has it
                    pass

    def _deliver_all(self) -> None:
        """Run each handler. An error in one is logged, and an interrupt ends its vote."""
        queue, interrupt = self.queue, None
        while queue:
            actor, letter = queue[0]
            try:
                if letter.__class__ is _Errand:
                    letter.context.run(letter.message)
                else:
                    letter.context.copy().run(actor.on_receive, letter.message)
            except Exception as error:  # pylint: disable=broad-exception-caught
                log_failure(actor, error)
            except BaseException as error:  # pylint: disable=broad-exception-caught
                interrupt = error
                if scope := letter.context.get(current_scope):
                    scope.cancel(error)
            finally:
                queue.popleft()
        # Signals come to the main thread, whoever's message it was delivering.
        if interrupt and threading.current_thread() is threading.main_thread():
            raise interrupt


_dispatchers: weakref.WeakSet[Dispatcher] = weakref.WeakSet()


def _forget_other_threads() -> None:
    """In a forked child, the thread that was draining a queue no longer exists."""
    for dispatcher in _dispatchers:
        if not dispatcher.is_draining_here():
            dispatcher.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)


class Mailbox:
    """An actor's inbox, which is its end of the shared queue.

    pykka's registry holds every inbox, so this holds its actor only weakly.
    """

    actor: "weakref.ref[LightActor]"

    def put(self, envelope: Envelope[Any], /) -> None:
        """Queue a message. A stop takes hold at once, so a handler can wait for one."""
        actor = self.actor()
        if actor and isinstance(envelope, Letter):
            actor.dispatcher.queue.append((actor, envelope))
        elif actor and not isinstance(envelope.message, _ActorStop):
            actor.post(partial(actor.open_envelope, envelope))
        else:
            if actor:
                actor.stop()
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

    def launch(self) -> None:
        """Do as ``start`` does, for an owner that has built the actor and holds it."""
        self.on_start()
        register(self.actor_ref)

    def stop(self) -> None:
        """Stop at once. Messages already queued are handled before ``on_stop``."""
        if unregister(self.actor_ref):
            self.post(self.on_stop)

    def tell(self, message: Any) -> None:
        """Put a message in this actor's inbox, from any thread, even if it has stopped."""
        self.dispatcher.send((self,), message)

    def post(self, errand: Callable[[], object]) -> None:
        """Queue a piece of pykka's own business."""
        self.dispatcher.queue.append((self, _Errand(errand)))
        self.dispatcher.drain()

    def open_envelope(self, envelope: Envelope[Any]) -> None:
        """Handle an ``ActorRef``'s ``tell`` or ``ask``, or a proxy's call."""
        if envelope.reply_to is None:
            self._handle_receive(envelope.message)
            return
        try:
            envelope.reply_to.set(self._handle_receive(envelope.message))
        except Exception:  # pylint: disable=broad-exception-caught
            envelope.reply_to.set_exception()
