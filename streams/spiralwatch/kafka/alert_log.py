"""Reads the alerts topic, all of it or only its end, and keeps a group's place in it."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from aiokafka import TopicPartition

from spiralwatch.kafka.reader import Reader, open_reader
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import Place, SignalRecords, signal_in
from spiralwatch.model.signals import Alert, Signal, SpiralCleared, group_of

_MOST_OF_A_PARTITION = 1000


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
    """Reads every partition, and knows each by its number."""

    def __init__(self, topic: str, reader: Reader, warn: Callable[[str], None]) -> None:
        self.on_replaced: Callable[[int], None] = lambda _partition: None
        """Hears that a partition is a new log, which will be read from its start."""
        self._topic = topic
        self._reader = reader
        self._warn = warn
        self._records = SignalRecords(reader)
        self._records.on_replaced = lambda tp: self.on_replaced(tp.partition)

    async def attach(self) -> bool:
        """Start at the oldest records of any partition that is new. False if the topic does not exist."""
        return not await self._reader.assign(self._topic)

    def places(self) -> dict[int, Place]:
        return {tp.partition: place for tp, place in self._records.places().items()}

    async def resume(self, places: Mapping[int, Place]) -> None:
        await self._records.resume({TopicPartition(self._topic, n): place for n, place in places.items()})

    async def read_to_end(self) -> AsyncIterator[Entry]:
        """From where the last call stopped, to where the topic ends now."""
        async for batch in self._records.read_to_end():
            for record in chain.from_iterable(batch.values()):
                if signal := signal_in(record, self._warn):
                    yield Entry(record.partition, record.offset, record.timestamp / 1000, signal)

    async def ends(self) -> dict[int, int]:
        return {tp.partition: end for tp, end in (await self._reader.ends()).items()}

    async def committed(self, group: str) -> dict[int, Commit]:
        found = await self._reader.committed(group, self._topic)
        return {partition: Commit(*stored) for partition, stored in found.items()}

    async def commit(self, commits: Mapping[int, Commit]) -> None:
        await self._reader.commit({TopicPartition(self._topic, n): commit for n, commit in commits.items()})


@asynccontextmanager
async def open_alert_log(
    settings: KafkaSettings, warn: Callable[[str], None], group: str | None = None
) -> AsyncIterator[AlertLog]:
    async with open_reader(settings, group=group) as reader:
        yield AlertLog(settings.topics.alerts, reader, warn)


async def open_episodes(log: AlertLog, agent: str) -> list[Alert]:
    """The latest alert of each of an agent's episodes that has not cleared. Those of groups are left out."""
    latest: dict[tuple[str, str], Alert] = {}
    async for entry in log.read_to_end():
        match signal := entry.signal:
            case Alert(episode_id=str(episode)) if signal.agent == agent and not group_of(signal):
                latest[signal.session_id, episode] = signal
            case Alert(episode_id=str(episode)) | SpiralCleared(episode_id=episode):
                latest.pop((signal.session_id, episode), None)
    return list(latest.values())


async def recent_alerts(settings: KafkaSettings, warn: Callable[[str], None]) -> list[Signal]:
    """The end of the topic, for a command that cannot wait to read all of it.

    Each session's are oldest first. Empty if the topic is missing, or hidden from this principal.
    """
    async with open_reader(replace(settings, role=Role.READER)) as reader:
        if await reader.assign(settings.topics.alerts):
            return []
        for tp, end in (await reader.ends()).items():
            reader.seek(tp, max(0, end - _MOST_OF_A_PARTITION))
        records = [record async for batch in reader.read_to_end() for record in chain(*batch.values())]
    return [signal for record in records if (signal := signal_in(record, warn))]
