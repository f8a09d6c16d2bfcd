"""Vouches for the status topic: a worker owns each partition, is so far behind, and has left nobody out.

After a takeover every status is published again. That covers state from before there was a status topic, or
from while it was gone. It puts the true status behind whatever a woken worker wrote before it rejoined, which
compaction would otherwise keep. And it lets readers drop the sessions that were not published again.
"""

from collections import deque
from collections.abc import Awaitable, Callable, Mapping

from aiokafka import TopicPartition

from spiralwatch.core.status import RETENTION_CLASSES
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import HEARTBEAT_KEY, HEARTBEAT_SECONDS
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.model.status import Heartbeat

_RESTATED_AT_ONCE = 400


class Heartbeats:
    """For one assignment. Times are Unix milliseconds."""

    def __init__(
        self, topics: TopicNames, outbox: Outbox, partitions: Mapping[int, Partition], now: int
    ) -> None:
        self._topics = topics
        self._outbox = outbox
        self._partitions = partitions
        self._started = now
        self._reached: dict[TopicPartition, int] = {}
        self._lag: Mapping[TopicPartition, int] = {}
        # Until then, a session that only the last owner's uncommitted events have begun is missing.
        self._replayed: set[TopicPartition] = set()
        self._restated_from: dict[int, int] | None = None
        self._to_restate: deque[tuple[Partition, str]] = deque()
        self._said_complete: set[int] = set()
        self._may_vouch = False
        self._due = 0

    def note_processed(self, source: TopicPartition, appended_at: int) -> None:
        self._reached[source] = appended_at
        if appended_at >= self._started:
            self._replayed.add(source)

    def note_lag(self, lag: Mapping[TopicPartition, int], now: int) -> None:
        self._lag = lag
        for source, records in lag.items():
            if not records:
                self.note_processed(source, now)
            self._reached.setdefault(source, now)

    async def beat(self, now: int, confirm_ownership: Callable[[], Awaitable[bool]]) -> None:
        """Call it often. It restates a few statuses at a time, so that events do not wait."""
        topic, outbox = self._topics.status, self._outbox
        if topic in outbox.muted:
            return
        if self._restated_from is None or topic in outbox.replaced:
            await self._start_restating(now)
            # A worker that was cut off starts late, behind the next owner's statuses, and would disown them.
            self._may_vouch = await confirm_ownership()
        count = min(_RESTATED_AT_ONCE, len(self._to_restate))
        for _ in range(count):
            partition, session_id = self._to_restate.popleft()
            partition.restate(session_id)
        complete = {number for number in self._partitions if self._is_complete(number)}
        if now >= self._due or complete != self._said_complete:
            self._write(complete, now)
        await outbox.flush()
        if count and not self._to_restate:
            log.info("Published the status of every stored session")

    async def _start_restating(self, now: int) -> None:
        topic, partitions = self._topics.status, self._partitions.values()
        self._write(set(), now)
        await self._outbox.flush()
        self._outbox.replaced.discard(topic)
        self._restated_from = {
            number: self._outbox.offsets.get((topic, number), 0) for number in self._partitions
        }
        self._to_restate = deque(
            (partition, session_id)
            for kept_as in reversed(RETENTION_CLASSES)  # halted ones first
            for partition in partitions
            for session_id in partition.shard.queues[kept_as]
        )
        self._to_restate.extend(
            (partition, session_id)
            for partition in partitions
            for session_id in partition.decoded.keys() - partition.shard.sessions.keys()
        )

    def _is_complete(self, number: int) -> bool:
        is_replayed = TopicPartition(self._topics.events, number) in self._replayed
        is_restated = not self._to_restate and self._partitions[number].is_restated_whole
        return self._may_vouch and is_replayed and is_restated

    def _write(self, complete: set[int], now: int) -> None:
        self._due, self._said_complete = now + HEARTBEAT_SECONDS * 1000, complete
        behind = [self._reached[source] for source, records in self._lag.items() if records]
        delay = max(0, now - min(behind, default=now)) / 1000
        for number in self._partitions:
            start = self._restated_from[number] if self._restated_from and number in complete else None
            beat = Heartbeat(delay_seconds=delay, complete_from=start)
            self._outbox.add(self._topics.status, number, HEARTBEAT_KEY, beat.model_dump_json().encode())
