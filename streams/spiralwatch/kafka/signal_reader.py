"""Follows the alerts and advice topics, outside any consumer group."""

import asyncio
import heapq
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack
from operator import attrgetter
from types import TracebackType
from typing import Self

from spiralwatch.kafka.reader import Batch, open_reader
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import SignalRecords, signal_in
from spiralwatch.model.signals import Signal


class SignalReader:
    """Yields, once, each signal published after the `async with` block has been entered.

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
        async with AsyncExitStack() as stack:
            self.reader = await stack.enter_async_context(open_reader(self._settings))
            self._records = SignalRecords(self.reader)
            if await self.reader.assign(*self._topics):
                self._notify(f"waiting for a worker to create {' and '.join(self._topics)}")
            elif not self._from_beginning:
                await self._records.skip_to_end()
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
        if not self.reader.positions and await self.reader.assign(*self._topics):
            await asyncio.sleep(timeout)
            return []
        return self._signals_in(await self._records.poll(timeout))

    async def backlog(self) -> AsyncIterator[list[Signal]]:
        """The signals that the topics hold now, and that have not been read."""
        async for batch in self._records.read_to_end():
            yield self._signals_in(batch)

    def _signals_in(self, batch: Batch) -> list[Signal]:
        # Merging by time interleaves a session's alerts and advice, and keeps each partition's order.
        records = heapq.merge(*batch.values(), key=attrgetter("timestamp"))
        return [signal for record in records if (signal := signal_in(record, self._notify))]
