"""What a worker reads before it starts on a partition: which signals are out, and if the log is the same."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import NamedTuple, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import KafkaSettings, TopicNames
from spiralwatch.kafka.wire import LOG_APPEND_TIME, Source, read_source
from spiralwatch.kafka.worker.stored import Summary

POLL_MS = 50
NOTHING_PUBLISHED: Source = (-1, -1)

T = TypeVar("T")


def open_probe(settings: KafkaSettings) -> AbstractAsyncContextManager[AIOKafkaConsumer]:
    probe = AIOKafkaConsumer(**settings.client_options(), enable_auto_commit=False, fetch_max_wait_ms=POLL_MS)
    return connected(probe, settings)


async def look_at(
    probe: AIOKafkaConsumer, tps: Collection[TopicPartition], look: Callable[[], Awaitable[T]]
) -> T:
    """The partitions start paused and end so: only what `look` resumes is ever fetched."""
    probe.assign(list(tps))
    probe.pause(*tps)
    try:
        return await with_retries(look)
    finally:
        probe.pause(*probe.assignment())


class Footprint(NamedTuple):
    """What earlier work on a partition has left behind."""

    last_signalled: int
    newest_session: Summary | None


def start_afresh(topics: TopicNames) -> str:
    return (
        f"use a new --namespace, or stop the workers and delete {topics.state}, {topics.alerts} and "
        f"{topics.advice}, which hold offsets into the old log"
    )


def log_replaced(topics: TopicNames, partition: int, evidence: str) -> KafkaProblem:
    return KafkaProblem(
        f"the topic {topics.events} was recreated or truncated (partition {partition} {evidence}); "
        + start_afresh(topics)
    )


class Takeover:
    def __init__(self, signals: AIOKafkaConsumer, events: AIOKafkaConsumer, topics: TopicNames) -> None:
        self._signals = signals
        self._events = events
        self._topics = topics

    async def last_published(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        """The last signal in each output partition says what not to publish again."""
        return await look_at(self._signals, tps, lambda: self._last_published(tps)) if tps else {}

    async def _last_published(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        client = self._signals
        found = dict.fromkeys(tps, NOTHING_PUBLISHED)
        starts, ends = await client.beginning_offsets(tps), await client.end_offsets(tps)
        unread = [tp for tp in tps if ends[tp] > starts[tp]]
        for tp in unread:
            client.seek(tp, ends[tp] - 1)
            client.resume(tp)
        while unread:
            for tp, records in (await client.getmany(*unread, timeout_ms=POLL_MS)).items():
                if source := read_source(records[-1].headers):
                    found[tp] = source
                else:
                    log.warning("The last record in %s[%d] is not a worker's, so signals may repeat", *tp)
            unread = [tp for tp in unread if await client.position(tp) < ends[tp]]
        return found

    async def verify(self, footprints: Mapping[int, Footprint]) -> None:
        """Check that stored offsets still point into the same log.

        A recreated events topic starts again at offset 0. Its events would pass for ones already applied, and
        their signals for ones already published, so a worker that went on would drop both in silence.
        """
        used = {
            TopicPartition(self._topics.events, number): footprint
            for number, footprint in footprints.items()
            if footprint.newest_session or footprint.last_signalled >= 0
        }
        if used:
            await look_at(self._events, used, lambda: self._verify(used))

    async def _verify(self, footprints: Mapping[TopicPartition, Footprint]) -> None:
        tps = list(footprints)
        starts, ends = await self._events.beginning_offsets(tps), await self._events.end_offsets(tps)
        witnesses = {}
        for tp, (last_signalled, newest) in footprints.items():
            reached = max(last_signalled, newest.offset if newest else -1)
            if reached >= ends[tp]:
                evidence = f"ends before offset {reached}, which has been processed"
                raise log_replaced(self._topics, tp.partition, evidence)
            if newest and newest.offset >= starts[tp]:
                witnesses[tp] = newest
        await self._compare_append_times(witnesses)

    async def _compare_append_times(self, witnesses: dict[TopicPartition, Summary]) -> None:
        """A log that has refilled has the same offsets, but they were appended at other times."""
        client = self._events
        for tp, witness in witnesses.items():
            client.seek(tp, witness.offset)
            client.resume(tp)
        while witnesses:
            for tp, (record, *_) in (await client.getmany(*witnesses, timeout_ms=POLL_MS)).items():
                client.pause(tp)
                witness = witnesses[tp]
                comparable = record.offset == witness.offset and record.timestamp_type == LOG_APPEND_TIME
                if comparable and record.timestamp != witness.appended_at:
                    evidence = f"has another record at offset {record.offset} than the one processed"
                    raise log_replaced(self._topics, tp.partition, evidence)
            witnesses = {tp: w for tp, w in witnesses.items() if await client.position(tp) <= w.offset}


@asynccontextmanager
async def open_takeover(settings: KafkaSettings) -> AsyncIterator[Takeover]:
    async with open_probe(settings) as signals, open_probe(settings) as events:
        yield Takeover(signals, events, settings.topics)
