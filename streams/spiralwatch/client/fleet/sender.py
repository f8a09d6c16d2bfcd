"""A bounded buffer of events, and the thread that empties it."""

import threading
import time
from collections import deque
from typing import NamedTuple

from spiralwatch.client.fleet.transport import FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS, Writer
from spiralwatch.client.trouble import Counts, log_once

MOST_EVENTS = 10_000
MOST_BYTES = 32 * 1024 * 1024

# Fewer than the ids that a session remembers, so that a batch sent twice counts once.
_BATCH_EVENTS = 200
_BATCH_BYTES = 1024 * 1024
_LINGER_SECONDS = 0.01


class _Entry(NamedTuple):
    number: int
    event: bytes
    counts: Counts


class Sender:
    """Sends in order, and retries for as long as it takes. A full buffer drops its oldest event."""

    def __init__(self, writer: Writer, name: str) -> None:
        self._writer = writer
        self._name = name
        self._changed = threading.Condition(threading.Lock())
        self._retry_now = threading.Event()
        self._waiting: deque[_Entry] = deque()
        self._in_flight: list[_Entry] = []
        self._bytes = 0
        self._numbered = 0
        threading.Thread(target=self._run, name="spiralwatch-sender", daemon=True).start()

    @property
    def unsent(self) -> int:
        return len(self._waiting) + len(self._in_flight)

    def put(self, event: bytes, counts: Counts) -> None:
        overflowed = False
        with self._changed:
            if not self.unsent:
                self._changed.notify_all()
            self._numbered += 1
            self._waiting.append(_Entry(self._numbered, event, counts))
            self._bytes += len(event)
            while self._waiting and (self.unsent > MOST_EVENTS or self._bytes > MOST_BYTES):
                oldest = self._waiting.popleft()
                self._bytes -= len(oldest.event)
                oldest.counts.dropped += 1
                overflowed = True
        if overflowed:
            log_once(f"full {self._name}", f"the buffer for {self._name} is full; dropping the oldest events")

    def flush(self, timeout: float) -> bool:
        """Wait for the events put so far, however many more come."""
        with self._changed:
            last = self._numbered

            def is_settled() -> bool:
                unsent = self._in_flight or self._waiting
                return not unsent or unsent[0].number > last

            self._retry_now.set()
            return self._changed.wait_for(is_settled, timeout)

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            if len(self._waiting) < _BATCH_EVENTS:
                time.sleep(_LINGER_SECONDS)
            self._settle(self._deliver(self._take_batch()))

    def _take_batch(self) -> list[bytes]:
        with self._changed:
            size = 0
            while self._waiting and len(self._in_flight) < _BATCH_EVENTS and size < _BATCH_BYTES:
                self._in_flight.append(self._waiting.popleft())
                size += len(self._in_flight[-1].event)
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
        with self._changed:
            for index, entry in enumerate(self._in_flight):
                self._bytes -= len(entry.event)
                if index in refused:
                    entry.counts.dropped += 1
                else:
                    entry.counts.sent += 1
            self._in_flight = []
            self._changed.notify_all()
