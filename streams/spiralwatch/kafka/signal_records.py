"""The records of the signal topics, without repeats. Whatever reads signals reads them through this.

In one partition, each signal's `spiralwatch-source` is higher than the one before. One that is not comes
from a worker that woke after it had lost the partition, or from one that was misled by such a write.
A `signal_id` cannot tell: a second run under one session id may give the same ids.
"""

from collections.abc import AsyncIterator, Callable, Mapping
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition

from spiralwatch.kafka.reader import Batch, Reader
from spiralwatch.kafka.wire import Source, read_source
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Signal

LOOK_BACK = 1000
"""Records searched for the high-water mark where none was kept. The last ones may all be late writes."""


class Place(NamedTuple):
    """Enough for another reader to go on where this one stopped."""

    position: int
    high_water: int | None = None
    """The offset of the record with the highest source. Reading that again cannot mistake a new log."""


class _HighWater(NamedTuple):
    source: Source
    offset: int


class SignalRecords:
    """Reads whichever partitions `reader` has been assigned, and takes over its `on_replaced`."""

    def __init__(self, reader: Reader) -> None:
        self.on_replaced: Callable[[TopicPartition], None] = lambda _tp: None
        self._reader = reader
        self._high_water: dict[TopicPartition, _HighWater] = {}
        self._resumed: dict[TopicPartition, Place] = {}
        reader.on_replaced = self._forget

    def places(self) -> dict[TopicPartition, Place]:
        places = {}
        for tp, position in self._reader.positions.items():
            resumed, mark = self._resumed.get(tp), self._high_water.get(tp)
            if resumed and position < resumed.position:
                places[tp] = resumed
            else:
                places[tp] = Place(position, mark.offset if mark else None)
        return places

    async def resume(self, places: Mapping[TopicPartition, Place]) -> None:
        """Call it before reading. A place beyond the end is in a log that has been replaced."""
        for tp, end in (await self._reader.ends()).items():
            if place := places.get(tp):
                if place.position <= end:
                    self._start_at(tp, place)
                else:
                    self._forget(tp)

    async def skip_to_end(self) -> None:
        """Call it before reading."""
        for tp, end in (await self._reader.ends()).items():
            self._start_at(tp, Place(end))

    async def poll(self, timeout: float = 0.5) -> Batch:
        return await self._without_repeats(await self._reader.poll(timeout))

    async def read_to_end(self) -> AsyncIterator[Batch]:
        async for batch in self._reader.read_to_end():
            yield await self._without_repeats(batch)

    def _start_at(self, tp: TopicPartition, place: Place) -> None:
        self._resumed[tp] = place
        if place.high_water is not None and place.high_water < place.position:
            self._reader.seek(tp, place.high_water)
        else:
            self._reader.seek(tp, max(0, place.position - LOOK_BACK))

    async def _without_repeats(self, batch: Batch) -> Batch:
        try:
            replaced = [tp for tp, records in batch.items() if await self._is_another_log(tp, records)]
        except BaseException:
            for tp, records in batch.items():
                self._reader.seek(tp, records[0].offset)
            raise
        for tp in replaced:
            del batch[tp]
            self._reader.seek(tp, 0)
            self._forget(tp)
        return {tp: fresh for tp, records in batch.items() if (fresh := self._fresh(tp, records))}

    def _fresh(self, tp: TopicPartition, records: list[ConsumerRecord]) -> list[ConsumerRecord]:
        fresh, first = [], self._resumed.get(tp, Place(0)).position
        for record in records:
            if source := read_source(record.headers):
                if tp in self._high_water and source <= self._high_water[tp].source:
                    continue
                self._high_water[tp] = _HighWater(source, record.offset)
            if record.offset >= first:
                fresh.append(record)
        return fresh

    async def _is_another_log(self, tp: TopicPartition, records: list[ConsumerRecord]) -> bool:
        """A new log may have refilled past our position, and all its signals would pass for repeats.

        So before any is dropped, the record that set the mark must still be there.
        """
        mark = self._high_water.get(tp)
        first = next(filter(None, (read_source(record.headers) for record in records)), None)
        if mark is None or first is None or first > mark.source:
            return False
        if witness := (await self._reader.records_at({tp: mark.offset})).get(tp):
            return read_source(witness.headers) != mark.source
        self._high_water.pop(tp, None)  # retention has removed it, long after any worker could have woken
        return False

    def _forget(self, tp: TopicPartition) -> None:
        self._high_water.pop(tp, None)
        self._resumed.pop(tp, None)
        self.on_replaced(tp)


def signal_in(record: ConsumerRecord, warn: Callable[[str], None]) -> Signal | None:
    try:
        return decode_signal(record.value or b"")
    except ValueError:
        place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
        warn(f"skipped a record that is not a signal: {place}")
        return None
