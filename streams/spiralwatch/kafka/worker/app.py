"""The Faust app: the consumer group, the session table with its recovery, and two agents.

The consumer hands each whole fetch to the agent `detect`, which has the processor apply it. Records that are
keyed by a group of sessions go on to `detect_in_groups`. Faust's own producer and commits are not used, since
a checkpoint must wait for each acknowledgement.
"""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import cached_property
from typing import Any, NamedTuple, cast

import faust
from aiokafka import TopicPartition
from aiokafka.cluster import ClusterMetadata
from faust.app import BootStrategy
from faust.assignor.client_assignment import ClientMetadata
from faust.assignor.partition_assignor import (
    MemberAssignmentMapping,
    MemberMetadataMapping,
    PartitionAssignor,
)
from faust.transport.drivers.aiokafka import Transport
from mode.utils.queues import FlowControlEvent, ThrowableQueue

from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.worker.consumer import BatchConsumer, Fetch
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.internals import HookedRecovery, PromptTableManager
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.kafka.worker.processor import Processor
from spiralwatch.kafka.worker.table import SessionStore, SessionTable

_YEAR_SECONDS = 365 * 24 * 3600


class Assignor(PartitionAssignor):
    """Faust's assignor, for topics that may come back with fewer partitions."""

    def assign(
        self, cluster: ClusterMetadata, member_metadata: MemberMetadataMapping
    ) -> MemberAssignmentMapping:
        """Members keep what they had, and Faust would fail an assertion if that no longer exists."""
        for member in member_metadata.values():
            claims = ClientMetadata.loads(member.user_data)
            for topic, numbers in claims.assignment.actives.items():
                existing = cluster.partitions_for_topic(topic) or ()
                numbers[:] = [number for number in numbers if number in existing]
            member.user_data = claims.dumps()
        return super().assign(cluster, member_metadata)


class _BatchTransport(Transport):
    Consumer = BatchConsumer


class _SessionWork(NamedTuple):
    fetch: Fetch
    done: asyncio.Future[None]


class _GroupWork(NamedTuple):
    """One partition's records that are keyed by a group."""

    partition: Partition
    counts: FetchCounts
    done: asyncio.Future[None]


class _Channel(faust.Channel[Any]):
    """Faust empties its queues at a rebalance by cancelling whoever waits on one. This one is left alone."""

    @cached_property
    def queue(self) -> ThrowableQueue[Any]:
        return ThrowableQueue(1, flow_control=FlowControlEvent(initially_suspended=False))

    async def submit(self, work: _SessionWork | _GroupWork) -> None:
        """Returns once the channel's agent has done it."""
        await self.put(cast(Any, work))
        await asyncio.shield(work.done)


class _NoProducer(BootStrategy):
    """Faust's producer only logs a failed write, so the outbox does all the writing."""

    enable_kafka_producer = False


class BulkRecovery(HookedRecovery):
    """Rebuilds the session table from its changelog, a fetch at a time.

    Faust works out what is missing after each rebalance, and cancels this if another one starts.
    """

    store: SessionStore
    on_recovered: Callable[[int], Awaitable[None]]

    async def restore(self, epoch: int) -> None:
        consumer = cast(BatchConsumer, self.app.consumer)
        behind = {TopicPartition(*tp) for tp, missing in self.active_remaining().items() if missing > 0}
        await consumer.move_to(epoch, {tp: self.active_offsets[tp] + 1 for tp in behind})
        while behind:
            fetched = await consumer.fetch(epoch, behind)
            if epoch != consumer.epoch:
                continue
            for tp, records in fetched.items():
                self.store.shards[tp.partition].restore(records)
                self.active_offsets[tp] = records[-1].offset
            if not fetched:
                # Compaction can remove the last records, and then only the position reaches the end.
                for tp in behind:
                    self.active_offsets[tp] = (await consumer.position(tp) or 0) - 1
            behind = {tp for tp in behind if self.active_offsets[tp] < self.active_highwaters[tp]}

    async def on_recovery_completed(self, generation_id: int = 0) -> None:
        await super().on_recovery_completed(generation_id)
        if generation_id == self.app.consumer_generation_id:
            await self.on_recovered(generation_id)


class WorkerApp(faust.App):
    BootStrategy = _NoProducer

    def __init__(self, settings: KafkaSettings, session_timeout: float) -> None:
        super().__init__(
            settings.group,
            broker=[f"kafka://{address}" for address in settings.bootstrap_servers],
            loop=asyncio.get_running_loop(),
            PartitionAssignor=Assignor,
            Table=SessionTable,
            TableManager=PromptTableManager,
            broker_session_timeout=session_timeout,
            # Heartbeats are also how a worker hears of a rebalance.
            broker_heartbeat_interval=min(1, session_timeout / 10),
            # This bounds only the steps of recovery, which Faust gives up in silence when one runs over.
            broker_request_timeout=_YEAR_SECONDS,
            stream_recovery_delay=0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            # It would show the table to anyone who asks.
            web_enabled=False,
        )
        self.finalize()
        self.transport = _BatchTransport(self.conf.broker_consumer, self)
        self.batch_consumer = cast(BatchConsumer, self.consumer)
        self.batch_consumer.client_options = settings.client_options()
        topics = settings.topics
        self.topics.add(self.topic(topics.events, *topics.forwarded, acks=False))
        changelog = self.topic(topics.state, acks=False)
        self.sessions = cast(SessionTable, self.Table("sessions", changelog_topic=changelog))

    def attach(self, processor: Processor, on_failure: Callable[[Exception], None]) -> None:
        fetches, group_work = _Channel(self), _Channel(self)

        @self.agent(fetches, name="detect")
        async def detect(stream: AsyncIterable[_SessionWork]) -> None:
            async for fetch, done in stream:
                try:
                    await processor.process(fetch)
                except Exception as error:
                    # Faust would restart the agent and go on without the fetch.
                    on_failure(error)
                done.set_result(None)

        @self.agent(group_work, name="detect_in_groups")
        async def detect_in_groups(stream: AsyncIterable[_GroupWork]) -> None:
            async for partition, counts, done in stream:
                try:
                    partition.apply_to_groups(counts)
                except Exception as error:
                    done.set_exception(error)
                else:
                    done.set_result(None)

        async def to_sessions(fetch: Fetch) -> None:
            """The next fetch is taken once this one is done. One that waited here would only grow old."""
            await fetches.submit(_SessionWork(fetch, self.loop.create_future()))

        async def to_groups(partition: Partition, counts: FetchCounts) -> None:
            """Both agents' signals go to one partition in the order of their offsets, so the first waits."""
            await group_work.submit(_GroupWork(partition, counts, self.loop.create_future()))

        async def hand_over(*_: Any, **__: Any) -> None:
            await processor.hand_over()

        processor.to_groups = to_groups
        self.batch_consumer.deliver = to_sessions
        self.on_partitions_revoked.connect(hand_over)
        recovery = BulkRecovery(self, self.tables, beacon=self.tables.beacon, loop=self.loop)
        recovery.store = self.sessions.data
        recovery.on_recovered = processor.take_over
        cast(PromptTableManager, self.tables).use_recovery(recovery)

    async def on_first_start(self) -> None:
        """Faust would make data folders in the working directory. The table needs none."""
