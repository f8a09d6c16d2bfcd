"""Follows, outside any consumer group, the events that workers count. It writes nothing."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from spiralwatch.kafka.counting import EventCounter
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.event_order import EventOrder, merged, weight_of
from spiralwatch.kafka.reader import Offsets, Reader
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.model.events import Event

MOST_SESSIONS = 100_000
_REST_SECONDS = 0.25
_RECORDS_AT_A_TIME = 200


class Arrivals(NamedTuple):
    """Events, if any, and how far into the log's own time the reading has come."""

    events: list[Event]
    time: datetime


class LiveEvents:
    def __init__(self, reader: Reader, topics: TopicNames, warn: Callable[[str], None]) -> None:
        self._reader, self._topics, self._warn = reader, topics, warn
        self._next: Offsets = {}
        self._order = EventOrder()
        self._time = datetime.now(UTC)

    async def start(self, since: datetime | None) -> None:
        """Without `since`, at the present end of the topic."""
        reader, topic = self._reader, self._topics.events
        if await reader.assign(topic):
            raise KafkaProblem(f"there is no topic {topic}; check --namespace and --events-topic")
        self._counter = EventCounter(len(reader.positions), self._topics.state, Counter(), MOST_SESSIONS)
        self._next = await reader.ends()
        if since:
            self._time = since
            self._next |= await reader.offsets_at(max(0, round(since.timestamp() * 1000)))

    async def follow(self, until: datetime | None) -> AsyncIterator[Arrivals]:
        """Ends once it has read all that came before `until`. It waits out an outage."""
        is_lost = False
        while True:
            is_last = until is not None and datetime.now(UTC) >= until
            try:
                async for arrivals in self._read_to_end():
                    yield arrivals
            except (KafkaError, OSError) as error:
                if not is_lost:
                    self._warn(f"cannot read {self._topics.events} just now: {error}")
                is_lost = True
            else:
                if is_lost:
                    self._warn(f"reading {self._topics.events} again")
                is_lost = False
            if is_last:
                return
            await asyncio.sleep(_REST_SECONDS)

    def held_back(self) -> Arrivals:
        """Those that were waiting for any that should go before them."""
        return Arrivals(list(self._order.drain()), self._time)

    async def _read_to_end(self) -> AsyncIterator[Arrivals]:
        asked_at, ends = datetime.now(UTC), await self._reader.ends()
        # A log that has become shorter is a new one under the old name.
        starts = {tp: offset if offset <= ends[tp] else 0 for tp, offset in self._next.items()}
        count, is_quiet = 0, True
        async for record in merged(self._reader, starts, ends):
            self._next[TopicPartition(record.topic, record.partition)] = record.offset + 1
            for event in self._counter.events_of(record):
                is_quiet = False
                if due := list(self._order.add(event, record.timestamp, weight_of(record))):
                    yield Arrivals(due, self._time)  # They came with the event before, not with this one.
                self._time = datetime.fromtimestamp(min(record.timestamp / 1000, asked_at.timestamp()), UTC)
            if (count := count + 1) % _RECORDS_AT_A_TIME == 0:
                await asyncio.sleep(0)  # or a long backlog would keep Ctrl-C waiting
        self._next = ends
        if is_quiet:
            yield self.held_back()
            self._time = asked_at
            yield Arrivals([], asked_at)
