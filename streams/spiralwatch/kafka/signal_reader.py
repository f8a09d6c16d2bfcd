"""Follows the alerts and advice topics, outside any consumer group."""

import asyncio
import heapq
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from operator import attrgetter
from types import TracebackType
from typing import Self

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from spiralwatch.kafka.connection import connected, open_admin
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import partition_leaders
from spiralwatch.model.codec import decode_signal
from spiralwatch.model.signals import Signal


def signal_in(record: ConsumerRecord, warn: Callable[[str], None]) -> Signal | None:
    try:
        return decode_signal(record.value or b"")
    except ValueError:
        place = f"{record.topic}, partition {record.partition}, offset {record.offset}"
        warn(f"skipped a record that is not a signal: {place}")
        return None


class SignalReader:
    """Yields every signal published once the `async with` block has been entered.

    It creates nothing. If the topics do not exist yet, it reads them from their start when they do.
    `notify` hears, in one line, of that wait and of any record that is not a signal.
    """

    def __init__(
        self,
        settings: KafkaSettings,
        *,
        from_beginning: bool = False,
        notify: Callable[[str], None] = lambda _message: None,
    ) -> None:
        self._settings = settings
        self._topics = (settings.topics.alerts, settings.topics.advice)
        self._from_beginning = from_beginning
        self._notify = notify

    async def __aenter__(self) -> Self:
        options = self._settings.client_options()
        async with AsyncExitStack() as stack:
            self._admin = await stack.enter_async_context(open_admin(self._settings))
            consumer = AIOKafkaConsumer(**options, auto_offset_reset="earliest")
            self._consumer = await stack.enter_async_context(connected(consumer, self._settings))
            if not await self._assign():
                self._notify(f"waiting for a worker to create {' and '.join(self._topics)}")
            elif not self._from_beginning:
                await self._consumer.seek_to_end()
            self._exit = stack.pop_all()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._exit.__aexit__(kind, error, traceback)

    async def __aiter__(self) -> AsyncIterator[Signal]:
        while True:
            for signal in await self.poll():
                yield signal

    async def poll(self, timeout: float = 0.5) -> list[Signal]:
        """The signals that have arrived, or none if `timeout` seconds pass first."""
        if not self._consumer.assignment() and not await self._assign():
            await asyncio.sleep(timeout)
            return []
        fetched = await self._consumer.getmany(timeout_ms=timeout * 1000)
        # Merging by time interleaves a session's alerts and advice, and keeps each partition's order.
        records = heapq.merge(*fetched.values(), key=attrgetter("timestamp"))
        return [signal for record in records if (signal := signal_in(record, self._notify))]

    async def _assign(self) -> bool:
        leaders = await partition_leaders(self._admin)
        if not all(leaders.get(topic) for topic in self._topics):
            return False
        self._consumer.assign(
            [TopicPartition(topic, number) for topic in self._topics for number in range(len(leaders[topic]))]
        )
        return True
