"""Waiting out a broker outage."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiokafka.errors import KafkaError, KafkaTimeoutError

_RETRY_SECONDS = 0.2

T = TypeVar("T")


async def with_retries(request: Callable[[], Awaitable[T]]) -> T:
    """Repeat a request, which must be safe to repeat, until the broker answers it."""
    while True:
        try:
            return await request()
        except KafkaError as error:
            if not (error.retriable or isinstance(error, KafkaTimeoutError)):
                raise
        await asyncio.sleep(_RETRY_SECONDS)
