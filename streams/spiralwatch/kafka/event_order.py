"""Reads many partitions as one log.

`merged` gives records in the order in which they were appended. A producer sends each partition a batch of
its own, so within a moment that order says little. `EventOrder` therefore puts events that arrived together
in the order of their own times, as a group does with their facts.
"""

import heapq
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Iterator

from aiokafka import ConsumerRecord, TopicPartition

from spiralwatch.kafka.reader import Offsets, Reader
from spiralwatch.model.events import Event
from spiralwatch.model.groups import is_address

READ_AHEAD_BYTES = 64 * 1024 * 1024
_RECORD_OVERHEAD = 1000
_TOGETHER_MS = 2000
_MOST_HELD_BYTES = 32 * 1024 * 1024


def weight_of(record: ConsumerRecord) -> int:
    """About what it takes in memory."""
    return len(record.value or b"") + _RECORD_OVERHEAD


async def merged(reader: Reader, starts: Offsets, ends: Offsets) -> AsyncIterator[ConsumerRecord]:
    """Each partition keeps its own order. At least one record of each is read ahead, whatever its size."""
    tps = sorted(tp for tp in ends if starts[tp] < ends[tp])
    ahead: dict[TopicPartition, deque[ConsumerRecord]] = {tp: deque() for tp in tps}
    heads: list[tuple[int, TopicPartition]] = []

    async def line_up(tp: TopicPartition, offset: int) -> None:
        if not ahead[tp]:
            ahead[tp] = await _next_records(reader, tp, offset, ends[tp], READ_AHEAD_BYTES // len(tps))
        if ahead[tp]:
            heapq.heappush(heads, (ahead[tp][0].timestamp, tp))

    for tp in tps:
        await line_up(tp, starts[tp])
    while heads:
        _, tp = heapq.heappop(heads)
        yield (record := ahead[tp].popleft())
        await line_up(tp, record.offset + 1)


async def _next_records(
    reader: Reader, tp: TopicPartition, start: int, end: int, room: int
) -> deque[ConsumerRecord]:
    """Empty at the end. What there is no room for is fetched again later."""
    records: deque[ConsumerRecord] = deque()
    reader.seek(tp, start)
    async for batch in reader.read_to_end({tp: end}):
        for record in batch[tp]:
            records.append(record)
            if (room := room - weight_of(record)) <= 0:
                reader.seek(tp, record.offset + 1)  # which drops what the consumer holds of it
                return records
    return records


class EventOrder:
    """A session's own events stay in the order in which they were added, whatever their times."""

    def __init__(self) -> None:
        self._by_time: list[tuple[float, int, Event]] = []
        self._arrivals: OrderedDict[int, tuple[int, int]] = OrderedDict()  # by number: when, and its weight
        self._latest: dict[str, tuple[float, int]] = {}  # by session, the place of its last held event
        self._count = self._weight = 0

    def add(self, event: Event, arrived_ms: int, weight: int) -> Iterator[Event]:
        """Yields those whose turn has come."""
        if is_address(event.session_id):  # A command is about all that its group has heard so far.
            yield from self.drain()
            yield event
            return
        while self._arrivals and (
            self._weight > _MOST_HELD_BYTES or self._oldest_ms() < arrived_ms - _TOGETHER_MS
        ):
            yield self._take()
        time_ms = event.time.timestamp() * 1000 if event.time else arrived_ms
        self._count += 1
        before_ms, _ = self._latest.get(event.session_id, (time_ms, 0))
        place = self._latest[event.session_id] = (max(time_ms, before_ms), self._count)
        heapq.heappush(self._by_time, (*place, event))
        self._arrivals[self._count] = (arrived_ms, weight)
        self._weight += weight

    def drain(self) -> Iterator[Event]:
        while self._by_time:
            yield self._take()

    def _oldest_ms(self) -> int:
        return next(iter(self._arrivals.values()))[0]

    def _take(self) -> Event:
        time_ms, number, event = heapq.heappop(self._by_time)
        self._weight -= self._arrivals.pop(number)[1]
        if self._latest[event.session_id] == (time_ms, number):
            del self._latest[event.session_id]
        return event
