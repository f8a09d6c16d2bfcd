"""Ends a worker that would otherwise sit alive and idle. A broker outage is no reason: it is waited out."""

import asyncio
import faulthandler
from typing import NoReturn

from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.processor import Processor

TICK_SECONDS = 1.0
UNHEALTHY_TICKS = 15
FATAL_TICKS = 60
BLOCKED_SECONDS = 300


class Watchdog:
    def __init__(self, consumer: BatchConsumer, processor: Processor) -> None:
        self._consumer = consumer
        self._processor = processor
        self._turns = -1
        # Ticks and not seconds, so that a process that was frozen does not take that for a stall.
        self._idle_ticks = 0

    def problem(self) -> str | None:
        return "the consumer has stalled" if self._idle_ticks >= UNHEALTHY_TICKS else None

    async def watch(self) -> NoReturn:
        try:
            while True:
                # This timer needs no Python thread, so it fires even if the event loop never runs again.
                faulthandler.dump_traceback_later(BLOCKED_SECONDS, exit=True)
                await asyncio.sleep(TICK_SECONDS)
                await self.check()
        finally:
            faulthandler.cancel_dump_traceback_later()

    async def check(self) -> None:
        try:
            await asyncio.wait_for(self._consumer.check_client(), FATAL_TICKS * TICK_SECONDS)
        except TimeoutError:
            raise KafkaProblem("the Kafka client has stopped answering; restart the worker") from None
        excused = not self._processor.ready or self._processor.waiting_for_broker
        self._idle_ticks = 0 if excused or self._consumer.turns != self._turns else self._idle_ticks + 1
        self._turns = self._consumer.turns
        if self._idle_ticks >= FATAL_TICKS:
            raise KafkaProblem("the consumer has stalled; restart the worker")
