"""Sends events to the events topic."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from types import TracebackType
from typing import Self

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import WRAPPING_BYTES
from spiralwatch.kafka.producer import new_producer, record_limit
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.kafka.wire import REPLY, Header
from spiralwatch.model.codec import MAX_EVENT_BYTES, InvalidEvent, encode_event
from spiralwatch.model.events import Event

PATIENCE_SECONDS = 30
_REQUEST_SECONDS = 5
_BATCH_BYTES = 256 * 1024


class EventTooLarge(InvalidEvent, KafkaProblem):
    """Nothing was sent, the sender can still be used, and trying again will not help."""


class EventSender:
    """Creates missing topics, then sends events keyed by session, each once and in order.

    When the `async with` block ends without an error, the broker has acknowledged every event.
    """

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._exit = AsyncExitStack()
        self._failure: BaseException | None = None
        self.acknowledged = 0

    async def __aenter__(self) -> Self:
        self._partitions = await ensure_topics(self._settings)
        producer = new_producer(
            self._settings, max_batch_size=_BATCH_BYTES, request_timeout_ms=PATIENCE_SECONDS * 1000
        )
        self._producer = await self._exit.enter_async_context(connected(producer, self._settings))
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        async with self._exit:
            if error is None:
                await self.flush()

    async def send(self, event: Event) -> None:
        """Queue one event. Waits only while its partition's batch is full.

        Raises InvalidEvent for an event too large for a worker or a request; the sender can still be used.
        """
        self._raise_failure()
        value = self._encode(event)
        try:
            receipt = await self._producer.send(
                self._settings.topics.events, value, key=event.session_id.encode()
            )
        except KafkaError as error:
            raise self._problem(error) from error
        receipt.add_done_callback(self._note_receipt)

    async def flush(self) -> None:
        """Wait until the broker has acknowledged everything queued."""
        try:
            await asyncio.wait_for(self._producer.flush(), PATIENCE_SECONDS)
        except TimeoutError as error:
            raise self._problem(error) from error
        # The producer's own flush ignores batches that failed.
        self._raise_failure()

    def _encode(self, event: Event) -> bytes:
        value = encode_event(event)
        limit = min(MAX_EVENT_BYTES, record_limit(self._settings) - WRAPPING_BYTES)
        if len(value) > limit:
            cause = "" if limit == MAX_EVENT_BYTES else ", because of --max-request-bytes"
            raise EventTooLarge(
                "too_large", f"the event has {len(value):,} bytes; the limit is {limit:,}{cause}"
            )
        return value

    def _note_receipt(self, receipt: asyncio.Future[object]) -> None:
        if receipt.cancelled():
            return
        if error := receipt.exception():
            self._failure = self._failure or error
        else:
            self.acknowledged += 1

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._problem(self._failure) from self._failure

    def _problem(self, error: BaseException) -> KafkaProblem:
        timed_out = isinstance(error, TimeoutError | KafkaTimeoutError)
        cause = f"no answer for {PATIENCE_SECONDS} s" if timed_out else error
        return KafkaProblem(
            f"cannot write to {self._settings.topics.events} at {self._settings.broker}: {cause}; "
            f"{self.acknowledged:,} events were acknowledged"
        )


class RequestSender(EventSender):
    """For a caller that waits: each request gets its own acknowledgements, and a failure harms no other."""

    @property
    def partitions(self) -> int:
        return self._partitions

    async def deliver(
        self, events: Sequence[Event], *headers: Header, ask_for_replies: bool
    ) -> dict[str, int]:
        """Returns the offset of each session's last event. If one is too large, none is sent."""
        values = [self._encode(event) for event in events]
        lasts = {event.session_id: index for index, event in enumerate(events)}
        asking = set(lasts.values()) if ask_for_replies else ()
        offsets = await self.write(
            (event.session_id, values[index], [*headers, (REPLY, b"")] if index in asking else [*headers])
            for index, event in enumerate(events)
        )
        return {name: offsets[index] for name, index in lasts.items()}

    async def write(
        self, records: Iterable[tuple[str, bytes, list[Header]]], to: TopicPartition | None = None
    ) -> list[int]:
        """Each is a key, a value and headers, by default for the events topic. Returns their offsets."""
        topic, partition = to or (self._settings.topics.events, None)
        what = f"the write to {topic}" if to else "the events"
        try:
            async with asyncio.timeout(_REQUEST_SECONDS):
                receipts = [
                    await self._producer.send(topic, value, name.encode(), partition, headers=headers)
                    for name, value, headers in records
                ]
                written = await asyncio.shield(asyncio.gather(*receipts))
        except TimeoutError:
            raise KafkaProblem(f"Kafka did not acknowledge {what} in {_REQUEST_SECONDS} s") from None
        except KafkaError as error:
            raise KafkaProblem(f"Kafka refused {what}: {error}") from None
        return [receipt.offset for receipt in written]
