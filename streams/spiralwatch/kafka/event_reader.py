"""Reads back, outside any consumer group, the events that workers count."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from aiokafka.errors import KafkaTimeoutError

from spiralwatch.kafka.counting import EventCounter
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.event_order import EventOrder, merged, weight_of
from spiralwatch.kafka.framing import event_in
from spiralwatch.kafka.reader import Offsets, Reader, open_reader
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.wire import home_partition
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.model.events import Event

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
    """Emit the chosen events up to the present end of the topic, in the order in which they came.

    Returns how many events were `exported`, and how many records skipped as `invalid`, of an `other_type`
    or `other_group`, `misplaced` (a worker copies these to their session's partition) or `repeated`.
    """
    async with open_reader(settings, deadline=_SILENCE_SECONDS) as reader:
        topic = settings.topics.events
        try:
            if await reader.assign(topic):
                raise KafkaProblem(f"there is no topic {topic}; check --namespace and --events-topic")
            return await _export(reader, settings.topics.state, selection, emit)
        except KafkaTimeoutError:
            raise KafkaProblem(
                f"{topic} sent nothing for {_SILENCE_SECONDS} seconds; check the brokers, and export again"
            ) from None


async def _export(
    reader: Reader, state_topic: str, selection: Selection, emit: Callable[[Event], object]
) -> Counter[str]:
    partitions = len(reader.positions)
    if homes := {home_partition(name, partitions) for name in selection.sessions}:
        reader.assign_partitions([tp for tp in reader.positions if tp.partition in homes])
    ends = await reader.ends()
    starts = oldest = await reader.starts()
    if selection.since:
        starts = ends | await reader.offsets_at(max(0, round(selection.since.timestamp() * 1000)))

    wanted = set(selection.sessions) or None
    if selection.agents:
        # The one event that names the agent may be older than `since`, or come late in its session.
        named = await _sessions_of(selection.agents, reader, oldest, ends)
        wanted = named & wanted if wanted else named

    counts: Counter[str] = Counter()
    counter, order = EventCounter(partitions, state_topic, counts), EventOrder()
    async for record in merged(reader, starts, ends):
        for event in counter.events_of(record):
            if wanted is None or event.session_id in wanted:
                counts["exported"] += 1
                for due in order.add(event, record.timestamp, weight_of(record)):
                    emit(due)
    for due in order.drain():
        emit(due)
    return counts


async def _sessions_of(agents: Collection[str], reader: Reader, starts: Offsets, ends: Offsets) -> set[str]:
    for tp, start in starts.items():
        reader.seek(tp, start)
    sessions = set()
    async for batch in reader.read_to_end(ends):
        for record in chain.from_iterable(batch.values()):
            try:
                event = event_in(record)
            except InvalidEvent:
                continue
            if event.agent in agents:
                sessions.add(event.session_id)
    return sessions
