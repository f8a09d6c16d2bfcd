"""Makes sense of the status topic, in which a session's newest status is not always its last record."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from aiokafka import ConsumerRecord

from spiralwatch.kafka.wire import HEARTBEAT_KEY, HEARTBEAT_SECONDS, read_offset
from spiralwatch.model.status import Heartbeat, SessionStatus

SILENCE_SECONDS = 4 * HEARTBEAT_SECONDS
LAG_SECONDS = 10
_TOMBSTONE_SECONDS = 3600
"""How long a deleted session is remembered, in case a woken worker writes its status again."""


class StatusUpdate(NamedTuple):
    session_id: str
    offset: int
    """Of the last record of the events topic that it covers."""
    status: SessionStatus | None
    """None once the session has expired."""

    def over(self, earlier: SessionStatus | None) -> SessionStatus | None:
        """The status that stands after this update."""
        return earlier if self.status and earlier and self.status.restates(earlier) else self.status


class StatusFeed:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.is_live = False
        """Records are read as they come, so a heartbeat is new when it arrives, whatever the clocks say."""
        self._warn = warn
        self._offsets: dict[str, int] = {}
        self._tombstones: deque[tuple[float, str, int]] = deque()
        self._heartbeats: dict[int, tuple[float, Heartbeat]] = {}

    def updates(self, records: Iterable[ConsumerRecord]) -> Iterator[StatusUpdate]:
        """Leaves out whatever is older than a status already seen."""
        self._forget_old_tombstones()
        for record in records:
            try:
                if record.key == HEARTBEAT_KEY:
                    self._hear(record)
                elif update := self._admit(record):
                    yield update
            except ValueError:
                place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
                self._warn(f"skipped a record that is not a status: {place}")

    def trouble(self, partitions: int) -> str | None:
        """What is wrong with the workers, if anything is."""
        since = time.monotonic() - SILENCE_SECONDS
        beats = [beat for heard_at, beat in self._heartbeats.values() if heard_at > since]
        if not beats:
            return "no worker is running, or none can write the status topic"
        if len(beats) < partitions:
            return f"{partitions - len(beats)} of {partitions} partitions have no worker"
        delay = max(beat.delay_seconds for beat in beats)
        return f"the workers are {delay:,.0f} s behind" if delay >= LAG_SECONDS else None

    def _hear(self, record: ConsumerRecord) -> None:
        age = 0 if self.is_live else max(0, time.time() - record.timestamp / 1000)
        beat = Heartbeat.model_validate_json(record.value or b"")
        self._heartbeats[record.partition] = time.monotonic() - age, beat

    def _admit(self, record: ConsumerRecord) -> StatusUpdate | None:
        session_id, offset = (record.key or b"").decode(), read_offset(record.headers)
        if offset is None:
            raise ValueError
        if offset <= self._offsets.get(session_id, -1):
            return None
        status = None if record.value is None else SessionStatus.model_validate_json(record.value)
        self._offsets[session_id] = offset
        if status is None:
            self._tombstones.append((time.monotonic(), session_id, offset))
        return StatusUpdate(session_id, offset, status)

    def _forget_old_tombstones(self) -> None:
        while self._tombstones and self._tombstones[0][0] < time.monotonic() - _TOMBSTONE_SECONDS:
            _, session_id, offset = self._tombstones.popleft()
            if self._offsets.get(session_id) == offset:
                del self._offsets[session_id]
