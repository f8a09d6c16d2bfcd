"""Reads the alerts topic up to its end, and keeps a group's place in it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaTimeoutError

from spiralwatch.kafka.connection import connected, open_admin
from spiralwatch.kafka.metadata import group_commits
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_reader import signal_in
from spiralwatch.kafka.topics import partition_leaders
from spiralwatch.model.signals import Alert, Signal, SpiralCleared

PATIENCE_SECONDS = 15


class Entry(NamedTuple):
    partition: int
    offset: int
    time: float
    """The record's, in seconds since the epoch."""
    signal: Signal


class Commit(NamedTuple):
    offset: int
    note: str


class AlertLog:
    """Reads every partition itself. A group only stores offsets, so there are no rebalances."""

    def __init__(
        self, topic: str, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer, warn: Callable[[str], None]
    ) -> None:
        self._topic = topic
        self._admin = admin
        self._consumer = consumer
        self._warn = warn
        self.positions: dict[int, int] = {}
        """By partition, the offset after the last record that was read."""

    async def attach(self) -> bool:
        """Start at the oldest records. Returns False if the topic does not exist."""
        count = len((await partition_leaders(self._admin)).get(self._topic, ()))
        if count:
            self._consumer.assign([TopicPartition(self._topic, number) for number in range(count)])
            await self._consumer.seek_to_beginning()
        return count > 0

    def seek(self, partition: int, offset: int) -> None:
        self._consumer.seek(TopicPartition(self._topic, partition), offset)

    async def read_to_end(self) -> AsyncIterator[Entry]:
        """From where the last call stopped, to at least where the topic ends now."""
        async with _deadline():
            ends = await self._consumer.end_offsets(list(self._consumer.assignment()))
        while records := await self._fetch_towards(ends):
            for record in records:
                self.positions[record.partition] = record.offset + 1
                if signal := signal_in(record, self._warn):
                    yield Entry(record.partition, record.offset, record.timestamp / 1000, signal)

    async def committed(self, group: str) -> dict[int, Commit]:
        async with _deadline():
            # A cluster that has just started has no coordinator yet, or one that is still loading.
            found = await with_retries(lambda: group_commits(self._admin, group, self._topic))
        return {partition: Commit(*stored) for partition, stored in found.items()}

    async def commit(self, commits: Mapping[int, Commit]) -> None:
        async with _deadline():
            await self._consumer.commit({TopicPartition(self._topic, n): c for n, c in commits.items()})

    async def _fetch_towards(self, ends: Mapping[TopicPartition, int]) -> list[ConsumerRecord]:
        async with _deadline():
            while any([await self._consumer.position(place) < end for place, end in ends.items()]):
                if batches := (await self._consumer.getmany(timeout_ms=200)).values():
                    return [record for batch in batches for record in batch]
        return []


@asynccontextmanager
async def open_alert_log(
    settings: KafkaSettings, warn: Callable[[str], None], group: str | None = None
) -> AsyncIterator[AlertLog]:
    async with open_admin(settings) as admin:
        consumer = AIOKafkaConsumer(
            **settings.client_options(),
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            fetch_max_wait_ms=200,  # a request for the end offsets queues behind a fetch
        )
        async with connected(consumer, settings):
            yield AlertLog(settings.topics.alerts, admin, consumer, warn)


async def open_episodes(log: AlertLog, agent: str) -> list[Alert]:
    """The latest alert of each of an agent's episodes that has not cleared."""
    latest: dict[tuple[str, str], Alert] = {}
    async for entry in log.read_to_end():
        match signal := entry.signal:
            case Alert(episode_id=str(episode)) if signal.agent == agent:
                latest[signal.session_id, episode] = signal
            case Alert(episode_id=str(episode)) | SpiralCleared(episode_id=episode):
                latest.pop((signal.session_id, episode), None)
    return list(latest.values())


@asynccontextmanager
async def _deadline() -> AsyncIterator[None]:
    """aiokafka retries for ever against a broker that has gone."""
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
    except TimeoutError:
        raise KafkaTimeoutError(f"no answer for {PATIENCE_SECONDS} s") from None
