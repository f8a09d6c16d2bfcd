"""Reads back, outside any consumer group, the events that workers count."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass
from datetime import datetime

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from spiralwatch.kafka.connection import connected, open_admin
from spiralwatch.kafka.counting import EventCounter
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import partition_leaders
from spiralwatch.kafka.wire import home_partition
from spiralwatch.model.codec import InvalidEvent, decode_event
from spiralwatch.model.events import Event

_POLL_MS = 50
_SILENCE_SECONDS = 60


@dataclass(frozen=True)
class Selection:
    """What is left empty narrows nothing."""

    since: datetime | None = None
    agents: Collection[str] = ()
    sessions: Collection[str] = ()


async def export_events(
    settings: KafkaSettings, selection: Selection, emit: Callable[[Event], object]
) -> Counter[str]:
    """Emit the chosen events up to the present end of the topic, each session's in order.

    Returns how many events were `exported`, and how many records skipped as `invalid`, of an `other_type`,
    `misplaced` (a worker copies these to their session's partition) or `repeated` (copied twice).
    """
    topic, options = settings.topics.events, settings.client_options()
    async with open_admin(settings) as admin:
        partitions = len((await partition_leaders(admin)).get(topic, ()))
    if not partitions:
        raise KafkaProblem(f"there is no topic {topic}; check --namespace and --events-topic")
    numbers = {home_partition(name, partitions) for name in selection.sessions} or range(partitions)
    tps = [TopicPartition(topic, number) for number in sorted(numbers)]

    counts: Counter[str] = Counter()
    consumer = AIOKafkaConsumer(**options, auto_offset_reset="earliest", fetch_max_wait_ms=_POLL_MS)
    async with connected(consumer, settings):
        consumer.assign(tps)
        consumer.pause(*tps)
        ends = await consumer.end_offsets(tps)
        starts = oldest = await consumer.beginning_offsets(tps)
        if selection.since:
            since_ms = max(0, round(selection.since.timestamp() * 1000))
            found = await consumer.offsets_for_times(dict.fromkeys(tps, since_ms))
            starts = {tp: found[tp].offset if found[tp] else ends[tp] for tp in tps}
        for tp in (tp for tp in tps if starts[tp] < ends[tp]):
            wanted = set(selection.sessions) or None
            if selection.agents:
                # The one event that names the agent may be older than `since`, or come late in its session.
                named = await _sessions_of(selection.agents, _records(consumer, tp, oldest[tp], ends[tp]))
                wanted = named & wanted if wanted else named
            counter = EventCounter(partitions, counts)
            async for record in _records(consumer, tp, starts[tp], ends[tp]):
                for event in counter.events_of(record):
                    if wanted is None or event.session_id in wanted:
                        counts["exported"] += 1
                        emit(event)
    return counts


async def _sessions_of(agents: Collection[str], records: AsyncIterator[ConsumerRecord]) -> set[str]:
    sessions = set()
    async for record in records:
        try:
            event = decode_event(record.value or b"")
        except InvalidEvent:
            continue
        if event.agent in agents:
            sessions.add(event.session_id)
    return sessions


async def _records(
    consumer: AIOKafkaConsumer, tp: TopicPartition, start: int, end: int
) -> AsyncIterator[ConsumerRecord]:
    consumer.seek(tp, start)
    consumer.resume(tp)
    while batch := await _next_batch(consumer, tp, end):
        for record in batch:
            if record.offset < end:
                yield record
    consumer.pause(tp)


async def _next_batch(consumer: AIOKafkaConsumer, tp: TopicPartition, end: int) -> list[ConsumerRecord]:
    """Empty at the end. That goes by position, because the last offset may hold a transaction's marker."""
    try:
        async with asyncio.timeout(_SILENCE_SECONDS):
            while await consumer.position(tp) < end:
                if batch := (await consumer.getmany(tp, timeout_ms=_POLL_MS)).get(tp):
                    return list(batch)
    except TimeoutError:
        raise KafkaProblem(
            f"partition {tp.partition} of {tp.topic} sent nothing for {_SILENCE_SECONDS} seconds; "
            "check the brokers, and export again"
        ) from None
    return []
