"""A bounded buffer of events, and the thread that empties it."""

import threading
import time
from collections import deque
from contextlib import suppress
from itertools import chain, count
from typing import NamedTuple

from spiralwatch.client.diagnostics import Ticket, log_once, note_once
from spiralwatch.client.fleet.transport import FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS, Writer
from spiralwatch.client.fleet.waiting import Bell, wait_for

MOST_EVENTS = 10_000
MOST_BYTES = 32 * 1024 * 1024

# Fewer than the ids that a session remembers, so that a batch sent twice counts once.
_BATCH_EVENTS = 200
_BATCH_BYTES = 1024 * 1024
_LINGER_SECONDS = 0.01


class _Entry(NamedTuple):
    number: int
    event: bytes
    ticket: Ticket


class Sender:
    """Sends in order, and retries for as long as it takes. A full buffer drops its oldest event.

    It has no lock, so a signal handler may put and flush in the middle of either.
    """

    def __init__(self, writer: Writer, name: str) -> None:
        self._writer = writer
        self._name = name
        self._arrived, self._retry_now = Bell(), Bell()
        self._waiting: deque[_Entry] = deque()
        self._is_taking = False
        self._in_flight: list[_Entry] = []
        self._bytes = 0
        self._numbers = count()
        threading.Thread(target=self._run, name="spiralwatch-sender", daemon=True).start()

    @property
    def unsent(self) -> int:
        return len(self._waiting) + len(self._in_flight)

    def put(self, event: bytes, ticket: Ticket) -> None:
        entry = _Entry(next(self._numbers), event, ticket)
        self._add_bytes(len(event))
        self._waiting.append(entry)
        self._arrived.ring()
        while (self.unsent > MOST_EVENTS or self._bytes > MOST_BYTES) and (oldest := self._take_oldest()):
            self._add_bytes(-len(oldest.event))
            oldest.ticket.counts.dropped += 1
            note_once(
                f"full {self._name}", f"the buffer for {self._name} is full; dropping the oldest events"
            )

    def flush(self, timeout: float) -> bool:
        """Wait for the events put so far, however many more come."""
        last = next(self._numbers)

        def is_settled() -> bool:
            # Read in the order in which an entry moves, so that none slips by.
            waiting, is_taking, in_flight = self._waiting.copy(), self._is_taking, self._in_flight
            return not is_taking and all(entry.number > last for entry in chain(in_flight, waiting))

        self._arrived.ring()  # in case this has interrupted a `put` that was about to
        self._retry_now.ring()
        return wait_for(is_settled, timeout)

    def _add_bytes(self, size: int) -> None:
        """With no call between the read and the write, neither a thread nor a handler comes between them."""
        self._bytes += size

    def _take_oldest(self) -> _Entry | None:
        with suppress(IndexError):
            while (entry := self._waiting.popleft()).ticket.is_used:
                self._add_bytes(-len(entry.event))
            entry.ticket.is_used = True
            return entry
        return None

    def _run(self) -> None:
        while True:
            while not self._waiting:
                self._arrived.wait()
            if len(self._waiting) < _BATCH_EVENTS:
                time.sleep(_LINGER_SECONDS)
            if batch := self._take_batch():
                self._settle(self._deliver(batch))

    def _take_batch(self) -> list[bytes]:
        self._is_taking, size = True, 0
        while len(self._in_flight) < _BATCH_EVENTS and size < _BATCH_BYTES and (entry := self._take_oldest()):
            self._in_flight.append(entry)
            size += len(entry.event)
        self._is_taking = False
        return [entry.event for entry in self._in_flight]

    def _deliver(self, events: list[bytes]) -> dict[int, str]:
        pause = FIRST_RETRY_SECONDS
        while True:
            self._retry_now.clear()
            try:
                return self._writer.write(events)
            except Exception as error:  # nothing may end this thread
                log_once(f"send {self._name}", f"cannot send to {self._name}, and will keep trying: {error}")
            pause = (
                FIRST_RETRY_SECONDS if self._retry_now.wait(pause) else min(2 * pause, LONGEST_RETRY_SECONDS)
            )

    def _settle(self, refused: dict[int, str]) -> None:
        for reason in refused.values():
            log_once(f"refused {self._name}", f"{self._name} refused an event: {reason}")
        for index, entry in enumerate(self._in_flight):
            self._add_bytes(-len(entry.event))
            if index in refused:
                entry.ticket.counts.dropped += 1
            else:
                entry.ticket.counts.sent += 1
        self._in_flight = []
