"""A Faust consumer that hands over whole fetches, and commits only what it is told to.

Faust runs the Kafka client on a thread of its own, so that heartbeats go on during detection. Each
revocation and each assignment starts a new *epoch*, and whatever was begun in an older one is void.
A new assignment starts paused: nothing is fetched from a partition until its state is ready.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import CommitFailedError
from faust.transport.drivers.aiokafka import ConsumerRebalanceListener
from faust.types import TP

from spiralwatch.kafka.fetching import FETCH_WAIT_MS, BoundedConsumer
from spiralwatch.kafka.internals import committed, raise_client_fault, refresh_metadata, rejoin_group
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.worker.internals import ClientThread, OwnClientConsumer

_PAUSE_SECONDS = 0.2
_NEVER_MS = 2**31 - 1
_REBALANCE_TIMEOUT_MS = 60_000

T = TypeVar("T")
Records = Mapping[TopicPartition, list[ConsumerRecord]]
Commits = Mapping[TopicPartition, tuple[int, str]]
"""Offsets, each with its note."""


@dataclass(frozen=True, slots=True)
class Fetch:
    epoch: int
    records: Records
    positions: Mapping[TopicPartition, int] = field(default_factory=dict)
    """Where reading goes on, if that has moved. A transaction's marker moves it with no record."""
    is_caught_up: bool = False
    """It has all that the brokers had."""


class _EpochListener(ConsumerRebalanceListener):
    """Runs on the client's thread. Faust drops stale work by generation id, so the epoch stands in for it."""

    def __init__(self, thread: ClientThread) -> None:
        super().__init__(thread)
        self.thread = thread

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> Awaitable[Any]:
        self.thread.app.consumer_generation_id += 1
        return super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.thread.client.pause(*assigned)
        self.thread.app.consumer_generation_id += 1
        await self.thread.on_partitions_assigned(
            {TP(*tp) for tp in assigned}, self.thread.app.consumer_generation_id
        )


class BatchConsumer(OwnClientConsumer):
    RebalanceListener = _EpochListener

    client_options: Mapping[str, Any]
    deliver: Callable[[Fetch], Awaitable[None]]
    """Takes each fetch of the source topics, and returns once the agent is done with it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.progress = 0
        """A sign of life for the watchdog. It rises as the consumer polls, recovers or commits notes."""
        self._sources: list[TopicPartition] = []
        self._sources_epoch = -1
        self._sources_opened = asyncio.Event()
        self._next_opening = asyncio.Event()
        self._positions: dict[TopicPartition, int] = {}
        self._unprocessed: Counter[TopicPartition] = Counter()

    def new_client(self) -> AIOKafkaConsumer:
        return BoundedConsumer(
            **self.client_options,
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            session_timeout_ms=int(self.app.conf.broker_session_timeout * 1000),
            heartbeat_interval_ms=int(self.app.conf.broker_heartbeat_interval * 1000),
            rebalance_timeout_ms=_REBALANCE_TIMEOUT_MS,
            # Past this limit the client would leave the group and idle. The watchdog exits instead.
            max_poll_interval_ms=_NEVER_MS,
        )

    @property
    def epoch(self) -> int:
        return self.app.consumer_generation_id

    @property
    def is_open(self) -> bool:
        return self._sources_epoch == self.epoch

    @property
    def has_opened(self) -> bool:
        return self._sources_epoch >= 0

    def open(self, epoch: int, sources: Iterable[TopicPartition]) -> None:
        """Start on the source partitions, from the group's committed offsets."""
        self._sources, self._sources_epoch = list(sources), epoch
        self.progress += 1
        self._positions.clear()
        self._unprocessed.clear()
        self._sources_opened.set()
        self._next_opening.set()
        self._next_opening = asyncio.Event()

    async def getmany(self, timeout: float) -> AsyncIterator[Any]:
        """One turn of Faust's fetch loop. It yields nothing, so Faust does no work for each record."""
        self.progress += self.is_open
        if self.is_open and self._sources:
            epoch = self._sources_epoch
            fetch = await self._ask(lambda client: self._read_sources(client, epoch))
            moved = {tp: at for tp, at in fetch.positions.items() if at != self._positions.get(tp, 0)}
            if (fetch.records or moved) and epoch == self.epoch:
                self._positions |= moved
                self._unprocessed.update({tp: len(batch) for tp, batch in fetch.records.items()})
                await self.deliver(replace(fetch, positions=moved))
        else:
            self._sources_opened.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._sources_opened.wait(), timeout)
        return
        yield

    def mark_processed(self, fetch: Fetch) -> None:
        self._unprocessed.subtract({tp: len(batch) for tp, batch in fetch.records.items()})

    async def fetch(self, epoch: int, tps: Collection[TopicPartition]) -> Records:
        """Read from these partitions and pause all others. In a past epoch, read nothing."""
        records = await self._ask(lambda client: self._read(client, epoch, tps))
        self.progress += bool(records)
        return records

    async def move_to(self, epoch: int, offsets: Mapping[TopicPartition, int]) -> None:
        async def seek(client: AIOKafkaConsumer) -> None:
            if epoch == self.epoch:
                for tp, offset in offsets.items():
                    client.seek(tp, offset)

        await self._ask(seek)

    async def commit_offsets(self, commits: Commits) -> bool:
        """False if the group has moved on, in which case the next owner reads these records again."""
        return await self.commit_notes(commits)

    async def commit_notes(self, commits: Commits) -> bool:
        """The same, where the offsets are those already committed."""
        try:
            if commits:
                await self._ask(lambda client: client.commit(dict(commits)))
        except CommitFailedError:
            return False
        self.progress += self.is_open
        return True

    async def rejoin(self, partition_counts: Mapping[str, int]) -> None:
        """Start a rebalance once the client knows of these partitions, and return when it is over."""

        async def learn_and_rejoin(client: AIOKafkaConsumer) -> int:
            while True:
                await refresh_metadata(client)
                known = {name: len(client.partitions_for_topic(name) or ()) for name in partition_counts}
                if known == partition_counts:
                    rejoin_group(client)
                    return self.epoch
                await asyncio.sleep(_PAUSE_SECONDS)

        if not self.has_opened:  # the client may not have started
            await self._next_opening.wait()
        epoch = await self._ask(learn_and_rejoin)
        while self._sources_epoch <= epoch:
            await self._next_opening.wait()

    async def lag(self) -> dict[TopicPartition, int]:
        """The records of each source partition that are still to be processed."""

        async def unfetched(client: AIOKafkaConsumer) -> dict[TopicPartition, int]:
            lags = {}
            for tp in self._sources:
                if self.is_open and (end := client.highwater(tp)) is not None:
                    lags[tp] = max(0, end - await client.position(tp))
            return lags

        return {tp: count + self._unprocessed[tp] for tp, count in (await self._ask(unfetched)).items()}

    async def topic_ends(self, topics: Iterable[str]) -> dict[TopicPartition, int]:
        """The end of every partition of these topics, whoever owns it."""

        async def ends(client: AIOKafkaConsumer) -> dict[TopicPartition, int]:
            tps = [
                TopicPartition(name, n) for name in topics for n in client.partitions_for_topic(name) or ()
            ]
            return dict(await client.end_offsets(tps))

        return await self._ask(ends)

    async def group_commits(self, tps: list[TopicPartition]) -> Commits:
        return await self._ask(lambda client: committed(client, tps))

    async def check_client(self) -> None:
        """Raise if the client has failed. This needs no broker, so it returns unless the thread hangs."""

        async def check(client: AIOKafkaConsumer) -> None:
            raise_client_fault(client)

        if self.thread.started and self.thread.method_queue.started:
            await self._ask(check)

    async def highwaters(self, *partitions: TP) -> Any:
        return await self._ask(lambda client: client.end_offsets(partitions))

    async def earliest_offsets(self, *partitions: TP) -> Any:
        return await self._ask(lambda client: client.beginning_offsets(partitions))

    async def perform_seek(self) -> None:
        """Not needed: a source partition stays paused at its committed offset until it is opened."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Not needed: Faust would take a paused changelog for a stall, and the watchdog finds real ones."""

    async def _read(self, client: AIOKafkaConsumer, epoch: int, tps: Collection[TopicPartition]) -> Records:
        if epoch != self.epoch:
            await asyncio.sleep(FETCH_WAIT_MS / 1000)
            return {}
        if client.paused() != (others := client.assignment().difference(tps)):
            client.pause(*others)
            client.resume(*tps)
        records: Records = await client.getmany(*tps, timeout_ms=FETCH_WAIT_MS)
        return records

    async def _read_sources(self, client: AIOKafkaConsumer, epoch: int) -> Fetch:
        """Fetch from the source topics, and note how far each partition has been read."""
        records = await self._read(client, epoch, self._sources)
        positions = {}
        for tp in self._sources:
            if epoch == self.epoch and client.highwater(tp) is not None:
                positions[tp] = await client.position(tp)
        is_caught_up = epoch == self.epoch and all(at >= client.highwater(tp) for tp, at in positions.items())
        if records and is_caught_up:
            # Until the next `_read`. Or it would fetch ahead now, and later events would wait a turn more.
            client.pause(*self._sources)
        return Fetch(epoch, records, positions, is_caught_up)

    async def _ask(self, request: Callable[[AIOKafkaConsumer], Coroutine[Any, Any, T]]) -> T:
        # Faust's own bridge to the thread runs two calls at a time, and cannot cancel one.
        call = with_retries(lambda: request(self.thread.client))
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self.thread.thread_loop))
