"""Vouches for the status topic: a worker owns each partition, is so far behind, and has left nobody out."""

from collections.abc import Awaitable, Callable, Mapping

from aiokafka import TopicPartition

from spiralwatch.kafka.logs import log
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import HEARTBEAT_KEY, HEARTBEAT_SECONDS
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.kafka.worker.restatement import Restatement
from spiralwatch.model.status import Heartbeat, QuietSession


class Heartbeats:
    """For one assignment. Times are Unix milliseconds."""

    def __init__(
        self, topics: TopicNames, outbox: Outbox, partitions: Mapping[int, Partition], now: int
    ) -> None:
        self.quiet_in: Callable[[int], list[QuietSession]] = lambda _partition: []
        self.policy_problem: Callable[[], str | None] = lambda: None
        self._topics = topics
        self._outbox = outbox
        self._partitions = partitions
        self._started = now
        self._reached: dict[TopicPartition, int] = {}
        self._lag: Mapping[TopicPartition, int] = {}
        # Until then, a session that only the last owner's uncommitted events have begun is missing.
        self._replayed: set[TopicPartition] = set()
        self._restatement: Restatement | None = None
        self._said_complete: dict[int, int] = {}
        self._due = 0

    def hasten(self) -> None:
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
        """Call it often, since it also moves the restatement along."""
        if self._topics.status in self._outbox.unwritable:
            return
        if self._restatement is None or self._topics.status in self._outbox.replaced:
            self._restatement = await self._start_restatement(now, confirm_ownership)
        has_finished = self._restatement.advance()
        complete = {
            number: start
            for number, start in self._restatement.complete_from().items()
            if TopicPartition(self._topics.events, number) in self._replayed
        }
        if now >= self._due or complete != self._said_complete:
            self._write(complete, now)
        await self._outbox.flush()
        if has_finished:
            log.info("Published the status of every stored session")

    async def _start_restatement(
        self, now: int, confirm_ownership: Callable[[], Awaitable[bool]]
    ) -> Restatement:
        topic, outbox = self._topics.status, self._outbox
        self._write({}, now)
        await outbox.flush()
        outbox.replaced.discard(topic)
        starts = {number: outbox.offsets.get((topic, number), 0) for number in self._partitions}
        # A worker that was cut off starts late, behind the next owner's statuses, and would disown them.
        return Restatement(self._partitions, starts if await confirm_ownership() else {})

    def _write(self, complete: dict[int, int], now: int) -> None:
        self._due, self._said_complete = now + HEARTBEAT_SECONDS * 1000, complete
        behind = [self._reached[source] for source, records in self._lag.items() if records]
        delay = max(0, now - min(behind, default=now)) / 1000
        for number, partition in self._partitions.items():
            beat = Heartbeat(
                delay_seconds=delay,
                complete_from=complete.get(number),
                quiet=self.quiet_in(number),
                policy_revision=partition.policy.engines.live.revision,
                policy_problem=self.policy_problem(),
            )
            self._outbox.add(self._topics.status, number, HEARTBEAT_KEY, beat.model_dump_json().encode())
