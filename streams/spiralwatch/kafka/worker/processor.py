"""The work between one rebalance and the next: take partitions over, process, checkpoint, hand over.

A fetch's signals are written as soon as it is processed. A checkpoint then writes the statuses, the changed
sessions and the offsets, in that order, each once the one before is acknowledged. So a crash at any point
loses nothing: the next owner reads the uncommitted records again.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager

from aiokafka import ConsumerRecord, TopicPartition
from prometheus_client import CollectorRegistry

from spiralwatch.core import Engine
from spiralwatch.core.status import Retention
from spiralwatch.core.timers import Uptime
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.policy_log import PolicyLog
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.worker.cache import MOST_DECODED
from spiralwatch.kafka.worker.cluster import ClusterWatch
from spiralwatch.kafka.worker.commits import Committer
from spiralwatch.kafka.worker.consumer import BatchConsumer, Fetch
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.expiry import due
from spiralwatch.kafka.worker.heartbeats import Heartbeats
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.partition import Partition, appended_at, now_ms
from spiralwatch.kafka.worker.policy import LatestPolicy
from spiralwatch.kafka.worker.router import RecordRouter
from spiralwatch.kafka.worker.slices import Slices
from spiralwatch.kafka.worker.table import SessionStore
from spiralwatch.kafka.worker.takeover import Footprint, Takeover, log_replaced
from spiralwatch.kafka.worker.timers import PartitionTimers
from spiralwatch.kafka.worker.watermark import CommitWatermark
from spiralwatch.metrics.otlp_senders import OtlpSenders
from spiralwatch.metrics.recorders import ContentMetrics, DetectionMetrics, KafkaMetrics, counted_faults
from spiralwatch.model.policy import Policy


async def _apply_to_groups(partition: Partition, counts: FetchCounts) -> None:
    partition.apply_to_groups(counts)


class Processor:
    def __init__(
        self,
        *,
        policy: Policy,
        retention: Retention,
        topics: TopicNames,
        partition_count: int,
        record_limit: int,
        consumer: BatchConsumer,
        cluster: ClusterWatch,
        store: SessionStore,
        outbox: Outbox,
        takeover: Takeover,
        registry: CollectorRegistry,
        mask_content: bool = False,
        cost_labels: Sequence[str] = (),
    ) -> None:
        self.to_groups: Callable[[Partition, FetchCounts], Awaitable[None]] = _apply_to_groups
        """Returns once the partition's groups have had their records. The app makes it the group agent."""
        self._retention = retention
        self._uptime = Uptime(now_ms())
        self._watermark = CommitWatermark(consumer, (topics.events, *topics.forwarded))
        self._topics = topics
        self._partition_count = partition_count
        self._consumer = consumer
        self._cluster = cluster
        self._committer = Committer(consumer, cluster)
        self._store = store
        self._outbox = outbox
        self._takeover = takeover
        self._router = RecordRouter(
            topics,
            partition_count,
            outbox,
            excerpts=policy.excerpts,
            record_limit=record_limit,
            masking=policy.masking,
            mask_content=mask_content,
        )
        self._detection_metrics = DetectionMetrics(registry, cost_labels)
        self._content_metrics = ContentMetrics(registry)
        self._kafka_metrics = KafkaMetrics(registry)
        self._otlp_senders = OtlpSenders(registry, log)
        self._on_fault = counted_faults(self._detection_metrics, log)
        self._engine = Engine(policy, on_fault=self._on_fault)
        self._latest_policy = LatestPolicy(self._engine, self._router.mask_by)
        self._lock = asyncio.Lock()
        self._closed = False
        self._slices = Slices()
        self._epoch: int | None = None
        self._partitions: dict[int, Partition] = {}
        self._timers: dict[int, PartitionTimers] = {}
        self._heartbeats = Heartbeats(topics, outbox, {}, now_ms())
        self._uncommitted: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    @property
    def ready(self) -> bool:
        return self._epoch == self._consumer.epoch

    async def take_over(self, epoch: int) -> None:
        """Start on a new assignment, whose shards of the table have been recovered."""
        topics = self._topics
        sources = [TopicPartition(*tp) for tp in self._consumer.assignment() if tp.topic != topics.state]
        numbers = sorted(tp.partition for tp in sources if tp.topic == topics.events)
        await self._cluster.refresh()
        committer = Committer(self._consumer, self._cluster)
        await committer.load(epoch, sources)
        outputs = (topics.alerts, topics.advice)
        last = await self._takeover.last_published(
            [TopicPartition(topic, n) for topic in outputs for n in numbers]
        )
        published = {n: {topic: last[TopicPartition(topic, n)] for topic in outputs} for n in numbers}
        footprints = {
            number: Footprint(max(published[number].values())[0], shard.newest())
            for number, shard in self._store.shards.items()
            if number in published
        }
        await self._takeover.verify(footprints)
        if epoch != self._consumer.epoch or self._closed:
            return
        if set(numbers) != set(self._store.shards) or max(numbers, default=0) >= self._partition_count:
            raise KafkaProblem(
                f"{topics.events} and {topics.state} no longer have {self._partition_count} partitions each; "
                "one was deleted or resized, and sessions cannot move, so start again in a new --namespace"
            )
        self._partitions = {
            number: Partition(
                number,
                self._store.shards[number],
                published[number],
                engine=self._engine,
                topics=topics,
                outbox=self._outbox,
                count=self._partition_count,
                most_decoded=MOST_DECODED // len(numbers),
                on_fault=self._on_fault,
            )
            for number in numbers
        }
        self._timers = {n: PartitionTimers(one, topics.state) for n, one in self._partitions.items()}
        self._epoch, self._committer = epoch, committer
        self._watermark.drop_goal()
        self._heartbeats = Heartbeats(topics, self._outbox, self._partitions, now_ms())
        self._heartbeats.quiet_in = lambda number: self._timers[number].for_the_servers()
        self._heartbeats.policy_problem = lambda: self._latest_policy.problem
        self._consumer.open(epoch, sources)
        self._kafka_metrics.count_rebalance()
        self._report_sessions()
        stored = sum(len(shard.sessions) for shard in self._store.shards.values())
        log.info("Ready, with %d stored sessions on partitions %s of %s", stored, numbers, topics.events)

    async def process(self, fetch: Fetch) -> None:
        async with self._turn():
            if fetch.epoch != self._epoch:
                return
            self._slices.note_fetch(fetch)
            await self._committer.open()
            # The topic that these came from may just have been recreated, and so read from its middle.
            if forwarded := {tp.topic for tp in fetch.records} - {self._topics.events}:
                await self._cluster.refresh(forwarded)
            counts = FetchCounts()
            for tp, records in fetch.records.items():
                if self._committer.holds(tp) and not await self._process_partition(tp, records, counts):
                    self._epoch = None  # the rest is the next owner's
                    break
            else:
                self._uncommitted.update(fetch.positions)
            await self._committer.end()
            await self._outbox.flush()
            counts.report(self._detection_metrics, self._content_metrics, self._kafka_metrics)
            self._otlp_senders.note(counts.otlp_passed_over, counts.otlp_senders)
            self._consumer.mark_processed(fetch)

    async def _process_partition(
        self, tp: TopicPartition, records: Sequence[ConsumerRecord], counts: FetchCounts
    ) -> bool:
        """False if it broke off, as a replay does when the partition is about to be handed over."""
        partition = self._partitions[tp.partition] if tp.topic == self._topics.events else None
        if partition and records[0].offset < self._uncommitted.get(tp, self._committed.get(tp, 0)):
            raise log_replaced(self._topics, tp.partition, f"went back to offset {records[0].offset}")
        for chunk in self._committer.chunks(tp, records):
            is_replay = self._committer.is_replay(tp, chunk)
            if is_replay and len(chunk) == 1:
                # If this worker dies here, the next starts here, so no earlier work can be the cause twice.
                await self._committer.end()
                await self._outbox.flush()
                await self._checkpoint()
            if self._committer.is_fatal(tp, chunk):
                self._router.set_aside(chunk[0], partition, counts)
            elif await self._committer.begin(tp, chunk, lambda: self.ready and not self._closed):
                await self._route(chunk, partition, counts)
                if partition and is_replay:
                    partition.rehearse_saving(chunk[0].offset)
            else:
                return False
            self._uncommitted[tp] = chunk[-1].offset + 1
            self._heartbeats.note_processed(tp, appended_at(chunk[-1]))
        return True

    async def _route(
        self, records: Sequence[ConsumerRecord], partition: Partition | None, counts: FetchCounts
    ) -> None:
        try:
            if records[0].topic in self._topics.spans:
                self._router.route_spans(records, counts)
            else:
                self._router.route(records, partition, counts)
            if partition and partition.for_groups:
                await self.to_groups(partition, counts)
        except KafkaProblem:  # such as state in a newer format, which is no fault of the record's
            await self._committer.end()
            raise

    async def checkpoint(self) -> None:
        async for numbers in self._slices.of_one_checkpoint(self._partitions):
            async with self._turn():
                await self._checkpoint(numbers)

    async def sweep(self) -> None:
        """Ask for idle and surplus sessions to be expired."""
        if not any(due(self._retention, self._partitions.values(), now_ms())):
            return
        await self._watermark.advance()
        async with self._turn():
            # The choice is made from the shards, which only a checkpoint brings up to date.
            if not self._slices.are_in_use:
                await self._checkpoint()
            chosen = list(due(self._retention, self._partitions.values(), self._watermark.reached))
            for (_, session_id, offset, partition), cause in chosen:
                committed = self._committed.get(TopicPartition(self._topics.events, partition.number), 0)
                timers = self._timers[partition.number]
                is_settled = offset < committed and not partition.cache.is_unsaved(session_id)
                if is_settled and not timers.spare(session_id, cause, self._retention.idle_timeout):
                    partition.ask_to_expire(session_id, offset, cause)
            await self._outbox.flush()

    async def follow(self, policy_log: PolicyLog) -> None:
        """Have each partition take up the latest policy. So a change that a crash cuts short is finished."""
        before = [(partition, partition.policy.engines) for partition in self._partitions.values()]
        if live := await self._latest_policy.read(policy_log):
            async with self._turn():
                for partition, engines in before:
                    # What a partition has taken up since, here or under another owner, may be newer.
                    is_owned = self._partitions.get(partition.number) is partition
                    if is_owned and partition.policy.engines is engines:
                        partition.ask_to_adopt(live)
                await self._outbox.flush()

    async def note_uptime(self) -> None:
        """Call it from a task of its own: any other may wait from the start of an outage to its end."""
        self._uptime.note(now_ms(), is_up=self._cluster.available)

    async def fire_timers(self) -> None:
        """Ask for silent sessions to be announced, and for groups to judge the facts that they hold."""
        for timers in self._timers.values():
            timers.follow_policy()
        if not any(timers.is_any_due(now_ms()) for timers in self._timers.values()):
            return
        await self._watermark.advance()
        async with self._turn():
            await self.note_uptime()  # after a freeze, this task may be the first to wake
            for timers in self._timers.values():
                timers.fire(self._watermark, self._uptime.since)
            await self._outbox.flush()

    async def beat(self) -> None:
        async with self._turn():
            if self._partitions:
                await self._heartbeats.beat(now_ms(), self._confirm_ownership)

    async def _confirm_ownership(self) -> bool:
        tp = TopicPartition(self._topics.events, min(self._partitions))
        return self.ready and await self._committer.confirm_ownership(tp)

    async def hand_over(self) -> None:
        """Save everything and keep nothing: the next owner may change any of it."""
        async with self._turn():
            await self._checkpoint()
            await self._committer.close()
            self._forget()

    async def close(self) -> None:
        self._closed = True
        await self.hand_over()

    async def report_lag(self) -> None:
        heartbeats, lag = self._heartbeats, await self._consumer.lag()
        self._kafka_metrics.set_lag(lag)
        heartbeats.note_lag(lag, now_ms())

    async def _checkpoint(self, only: Collection[int] | None = None) -> None:
        """Each step is acknowledged before the next starts, so a crash between any two loses nothing."""
        chosen = {n: one for n, one in self._partitions.items() if only is None or n in only}
        offsets = {
            tp: offset
            for tp, offset in self._uncommitted.items()
            if tp.topic != self._topics.events or tp.partition in chosen
        }
        if not offsets:
            return
        # 1. Signals, forwarded events and dead letters. `process` has seen them all acknowledged.
        # 2. The statuses that could wait, since stored state does not hold their verdicts.
        for partition in chosen.values():
            partition.statuses.write_all()
        await self._outbox.flush()
        # 3. Changed sessions. From here on, a replay skips the events that they have seen.
        for partition in chosen.values():
            partition.write_changes()
        await self._outbox.flush()
        for partition in chosen.values():
            partition.confirm_changes()
        self._report_sessions()
        #    Then a new policy. Any sooner, and a replay could judge by it the events that came before it.
        if changed := [partition for partition in chosen.values() if partition.policy.unsaved]:
            await self._save_policies(changed)
        # 4. Offsets. From here on, there is no replay.
        if await self._committer.commit(offsets):
            self._committed |= offsets
            self._uncommitted = {tp: at for tp, at in self._uncommitted.items() if tp not in offsets}

    async def _save_policies(self, partitions: list[Partition]) -> None:
        for partition in partitions:
            partition.write_policy()
        await self._outbox.flush()
        for partition in partitions:
            partition.confirm_policy()
        self._heartbeats.hasten()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """One step at a time; and after a step that failed half way, nothing is ever saved."""
        async with self._lock:
            try:
                yield
            except BaseException:
                self._closed = True
                self._forget()
                raise

    def _forget(self) -> None:
        self._epoch = None
        self._committer = Committer(self._consumer, self._cluster)
        self._partitions, self._timers = {}, {}
        self._uncommitted = {}
        self._committed = {}
        self._report_sessions()

    def _report_sessions(self) -> None:
        shards = [partition.shard for partition in self._partitions.values()]
        self._kafka_metrics.set_stored(sum(len(shard.sessions) for shard in shards))
        self._detection_metrics.set_sessions(
            live=sum(shard.live for shard in shards), spiralling=sum(shard.spiralling for shard in shards)
        )
