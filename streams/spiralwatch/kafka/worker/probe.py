"""A consumer outside the group, for looking at a few records without disturbing the worker's own."""

from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.patience import patiently
from spiralwatch.kafka.settings import KafkaSettings

POLL_MS = 50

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
        return await patiently(look)
    finally:
        probe.pause(*probe.assignment())
