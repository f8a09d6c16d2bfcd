"""Makes sense of the status topic, in which a session's newest status is not always its last record."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from aiokafka import ConsumerRecord

from spiralwatch.kafka.wire import HEARTBEAT_KEY, HEARTBEAT_SECONDS, RESTATED, has_header, read_offset
from spiralwatch.model.status import Heartbeat, QuietSession, SessionStatus

SILENCE_SECONDS = 4 * HEARTBEAT_SECONDS
LAG_SECONDS = 10
_TOMBSTONE_SECONDS = 3600
"""How long a deleted session is remembered, in case a woken worker writes its status again."""


class StatusUpdate(NamedTuple):
    """Left undecoded, since a reader that is catching up needs only each session's last."""

    session_id: str
    offset: int
    """Of the last record of the events topic that it covers."""
    raw: bytes | None
    """None once the session has expired."""
    is_restated: bool = False


class _Partition:
    def __init__(self) -> None:
        self.sessions: dict[str, tuple[int, int]] = {}
        """The highest source offset, and where in this partition the session was last written."""
        self.deleted: dict[str, tuple[int, float]] = {}
        """The source offset, and when that was read."""
        self.heard_at = float("-inf")
        self.heartbeat = Heartbeat(delay_seconds=0)
        self.quiet: list[QuietSession] = []
        self.complete_from = -1
        self.complete_at_ms = 0


class StatusFeed:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.is_live = False
        """Records are read as they come, so a heartbeat is new when it arrives, whatever the clocks say."""
        self._warn = warn
        self._partitions: defaultdict[int, _Partition] = defaultdict(_Partition)

    def updates(self, records: Iterable[ConsumerRecord]) -> Iterator[StatusUpdate]:
        """Leaves out whatever is older than a status already seen."""
        for record in records:
            partition = self._partitions[record.partition]
            try:
                if record.key == HEARTBEAT_KEY:
                    yield from self._hear(partition, record)
                elif update := _admit(partition, record):
                    yield update
            except ValueError:
                place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
                self._warn(f"skipped a record that is not a status: {place}")

    def status_after(
        self, update: StatusUpdate, earlier: SessionStatus | None = None
    ) -> SessionStatus | None:
        if update.raw is None:
            return None
        try:
            status = SessionStatus.model_validate_json(update.raw)
        except ValueError:
            self._warn(
                f"skipped a status that cannot be read, for offset {update.offset} of the events topic"
            )
            return earlier
        # If no event has counted since, the earlier one is the same, and has that event's verdict too.
        if update.is_restated and earlier and (status.run, status.events) == (earlier.run, earlier.events):
            return earlier
        return status

    def source_offset(self, partition: int, session_id: str) -> int | None:
        """How far into the events topic the session's status or tombstone goes, if it has either."""
        known = self._partitions[partition]
        newest = known.sessions.get(session_id) or known.deleted.get(session_id)
        return newest[0] if newest else None

    def complete_at_ms(self, partition: int) -> int:
        """When a worker last said that each of the partition's sessions has a status. 0 if none has."""
        return self._partitions[partition].complete_at_ms

    def take_quiet(self) -> Iterator[QuietSession]:
        """Those of the heartbeats that have come since the last call."""
        for partition in list(self._partitions.values()):
            quiet, partition.quiet = partition.quiet, []
            yield from quiet

    def trouble(self, partitions: int) -> str | None:
        """What is wrong with the workers, if anything is."""
        since = time.monotonic() - SILENCE_SECONDS
        served = [partition for partition in self._partitions.values() if partition.heard_at > since]
        if not served:
            return "no worker is running, or none can write the status topic"
        if len(served) < partitions:
            return f"{partitions - len(served)} of {partitions} partitions have no worker"
        if (delay := max(partition.heartbeat.delay_seconds for partition in served)) >= LAG_SECONDS:
            return f"the workers are {delay:,.0f} s behind"
        if any(partition.complete_from < 0 for partition in served):
            return "the workers have yet to publish the status of every stored session"
        return None

    def policy_pending(self, partitions: int, revision: int) -> str | None:
        """Why that revision of the policy, or a later one, does not yet hold on every partition."""
        beats = [
            one.heartbeat for one in self._partitions.values() if one.heartbeat.policy_revision < revision
        ]
        if not (late := revision and partitions - len(self._partitions) + len(beats)):
            return None
        cause = next((beat.policy_problem for beat in beats if beat.policy_problem), self.trouble(partitions))
        return f"{late} of {partitions} partitions have yet to take it up" + (f": {cause}" if cause else "")

    def _hear(self, partition: _Partition, record: ConsumerRecord) -> Iterator[StatusUpdate]:
        beat = partition.heartbeat = Heartbeat.model_validate_json(record.value or b"")
        partition.quiet, now = beat.quiet, time.monotonic()
        partition.heard_at = now - (0 if self.is_live else max(0, time.time() - record.timestamp / 1000))
        deleted = partition.deleted
        while deleted and deleted[oldest := next(iter(deleted))][1] < now - _TOMBSTONE_SECONDS:
            del deleted[oldest]
        if beat.complete_from is None:
            return
        partition.complete_at_ms = record.timestamp
        if beat.complete_from > partition.complete_from:
            partition.complete_from = beat.complete_from
            for session_id, (offset, written_at) in list(partition.sessions.items()):
                if written_at < beat.complete_from:  # it expired with no tombstone, or was revived behind one
                    del partition.sessions[session_id]
                    yield StatusUpdate(session_id, offset, None)


def _admit(partition: _Partition, record: ConsumerRecord) -> StatusUpdate | None:
    session_id, offset = (record.key or b"").decode(), read_offset(record.headers)
    if offset is None:
        raise ValueError
    live = partition.sessions.get(session_id)
    newest, _ = live or partition.deleted.get(session_id) or (-1, 0)
    if offset <= newest:
        if live:
            partition.sessions[session_id] = newest, record.offset
        return None
    partition.deleted.pop(session_id, None)
    if record.value is None:
        partition.sessions.pop(session_id, None)
        partition.deleted[session_id] = offset, time.monotonic()
    else:
        partition.sessions[session_id] = offset, record.offset
    return StatusUpdate(session_id, offset, record.value, has_header(record.headers, RESTATED))


class Backlog(dict[str, list[StatusUpdate]]):
    """Of many updates, the one or two that decide the status of each session that still has one."""

    def add(self, updates: Iterable[StatusUpdate]) -> None:
        for update in updates:
            earlier = self.pop(update.session_id, [])
            if update.raw is not None:
                self[update.session_id] = [*earlier[:1], update] if update.is_restated else [update]
