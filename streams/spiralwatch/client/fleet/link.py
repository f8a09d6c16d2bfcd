"""One sender and one listener for each destination, shared by the guards of a process."""

import atexit
import logging
import sys
import threading
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress

from spiralwatch.client.diagnostics import Ticket
from spiralwatch.client.fleet.digests import without_content
from spiralwatch.client.fleet.following import FleetPolicy, OwnSettings
from spiralwatch.client.fleet.inbox import Inbox, Inboxes
from spiralwatch.client.fleet.listener import Listener
from spiralwatch.client.fleet.over_http import HttpTransport, Server
from spiralwatch.client.fleet.sender import Sender
from spiralwatch.client.fleet.transport import AnswerSource, Writer
from spiralwatch.client.process import renew_after_fork
from spiralwatch.core import Engine
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.codec import encode_event
from spiralwatch.model.events import Control, Event, ToolAction

EXIT_SECONDS = 5.0

_links: dict[Hashable, "Link"] = {}
_exit_deadline: float | None = None


class Link:
    def __init__(self, destination: Server | KafkaSettings) -> None:
        self._destination = destination
        self._name = destination.url if isinstance(destination, Server) else destination.broker
        self._inboxes = Inboxes()
        self._policy = FleetPolicy()
        self._lock = threading.RLock()
        self._threads: tuple[Sender, Listener] | None = None
        # A fork keeps hold of its parent's clients. Closing them would disturb the sockets that both share.
        self._inherited: list[object] = []
        renew_after_fork(self)

    @classmethod
    def to(cls, broker: str | None, url: str | None, token: str | None) -> "Link":
        if broker and url:
            raise ValueError("give a guard either broker or url, not both")
        destination = Server.at(url, token) if url else KafkaSettings.from_environment(broker=broker)
        return _links.get(destination) or _links.setdefault(destination, cls(destination))

    def open_inbox(self, session_id: str, own: OwnSettings) -> Inbox:
        inbox = Inbox(session_id, self._policy.follower_for(own))
        _, listener = self._running()
        self._inboxes.add(inbox)
        listener.add(inbox)
        return inbox

    def send(self, event: bytes, ticket: Ticket) -> None:
        sender, _ = self._running()
        sender.put(event, ticket)
        if _exit_deadline is not None:  # from a later `atexit` function or a signal handler: no flush follows
            sender.flush(_exit_deadline - time.monotonic())

    def resume(self) -> None:
        """In a fork, start listening again."""
        if not self._threads:
            with suppress(RuntimeError, OSError):  # out of threads or files; sending will report it
                self._running()

    def flush(self, inbox: Inbox, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        sender, listener = self._running()
        return sender.flush(timeout) and listener.catch_up(inbox, deadline - time.monotonic())

    def _running(self) -> tuple[Sender, Listener]:
        if self._threads:
            return self._threads
        with self._lock:
            if not self._threads:
                writer, source = _clients(self._destination)
                threads = Sender(writer, self._name), Listener(source, self._policy, self._name)
                self._threads = self._threads or threads  # a signal handler may have got here first
                for inbox in self._inboxes:
                    self._threads[1].add(inbox)
                _also_flush_when_a_child_ends()
            return self._threads

    def _after_fork(self) -> None:
        """What was buffered is the parent's to send."""
        self._inherited.append(self._threads)
        self._threads = None
        self._lock = threading.RLock()


def _clients(destination: Server | KafkaSettings) -> tuple[Writer, AnswerSource]:
    if isinstance(destination, Server):
        return HttpTransport(destination), HttpTransport(destination)
    from spiralwatch.client.fleet.over_kafka import KafkaAnswers, KafkaWriter

    destination.client_options()  # a missing certificate should raise now, not be retried for ever
    return KafkaWriter(destination), KafkaAnswers(destination)


@atexit.register
def _flush_at_exit() -> None:
    global _exit_deadline
    if _exit_deadline is not None:  # a child process may be told twice
        return
    deadline = _exit_deadline = time.monotonic() + EXIT_SECONDS
    senders = [(link._name, link._threads[0]) for link in list(_links.values()) if link._threads]
    for name, sender in senders:
        if not sender.flush(deadline - time.monotonic()):
            logging.getLogger("spiralwatch").warning(
                "exiting with %d events not sent to %s", sender.unsent, name
            )


def _also_flush_when_a_child_ends() -> None:
    """A `multiprocessing` child leaves by `os._exit`, which skips `atexit`."""
    if "multiprocessing.util" in sys.modules:
        from multiprocessing.util import Finalize

        Finalize(None, _flush_at_exit, exitpriority=0)


class Line:
    """One guard's share of a link."""

    def __init__(self, link: Link, session_id: str, own: OwnSettings, send_content: bool) -> None:
        self._link = link
        self._inbox = link.open_inbox(session_id, own)
        self._own_policy = own.engine.policy
        self._send_content = send_content

    def engine(self) -> Engine:
        """The one to judge by now, under the fleet's policy and mutes."""
        return self._inbox.follower.engine()

    def send(self, event: Event, ticket: Ticket, signs: Mapping[str, float] | None) -> None:
        if isinstance(event, Control):  # an agent does not speak for an operator
            return
        is_end = event.type == "session_end"
        self._inbox.boundaries += is_end or self._inbox.ended
        self._inbox.ended = is_end
        outgoing = event if self._send_content else self._without_content(event, signs)
        if outgoing:
            self._link.send(encode_event(outgoing), ticket)

    def commands(self) -> Iterator[Control]:
        """Takes the answers that have come since the last call."""
        self._link.resume()
        self._inbox.active_at = time.monotonic()
        while self._inbox.commands:
            yield self._inbox.commands.popleft()

    def flush(self, timeout: float) -> bool:
        return self._link.flush(self._inbox, timeout)

    def _without_content(self, event: Event, signs: Mapping[str, float] | None) -> Event | None:
        """By the guard's own policy, so that the fleet's has no say in what leaves the process."""
        if isinstance(event, ToolAction):
            hints = self._own_policy.hints_for(event.tool, event.agent)
            signs = None if hints.ignore or hints.polls else signs
        return without_content(event, self._own_policy, signs)
