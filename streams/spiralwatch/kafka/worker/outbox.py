"""Records on their way to Kafka. Adding one costs no await; `flush` returns once all are acknowledged."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internals import never_expire_batches
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.producer import new_producer
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import COMPRESSIONS, KafkaSettings
from spiralwatch.kafka.wire import Header

_BATCH_BYTES = 512 * 1024
_USUAL_COMPRESSION = "snappy"  # aiokafka runs lz4 at a level that is six times slower
_STATE_COMPRESSION = "zstd"  # a quarter smaller, and only workers have to read it
_compression = _USUAL_COMPRESSION
"""That of the open outbox. A process has one."""

_Record = tuple[bytes | None, bytes | None, list[Header]]


class Outbox:
    def __init__(self, producer: AIOKafkaProducer, compressions: Mapping[str, str]) -> None:
        """`compressions` is by topic, for those that differ from the rest."""
        self.unwritable: set[str] = set()
        """Topics that cannot be written yet. Their records are thrown away."""
        self.offsets: dict[tuple[str, int], int] = {}
        """By topic and partition, where the latest batch began."""
        self.replaced: set[str] = set()
        """Topics whose offsets have gone back."""
        self._producer = producer
        self._compressions = compressions
        self._waiting: defaultdict[tuple[str, int], list[_Record]] = defaultdict(list)

    def add(
        self, topic: str, partition: int, key: bytes | None, value: bytes | None, *headers: Header
    ) -> None:
        if topic not in self.unwritable:
            self._waiting[topic, partition].append((key, value, list(headers)))

    async def flush(self) -> None:
        waiting, self._waiting = self._waiting, defaultdict(list)
        await asyncio.gather(*(self._send(*destination, records) for destination, records in waiting.items()))

    async def _send(self, topic: str, partition: int, records: list[_Record]) -> None:
        # One batch at a time, so that whatever a crash leaves in the partition is a prefix.
        for batch in self._batches(topic, records):
            try:
                sent = await with_retries(
                    partial(self._producer.send_batch, batch, topic, partition=partition)
                )
                self._note_offset(topic, partition, (await sent).offset)
            except MessageSizeTooLargeError as error:
                raise KafkaProblem(
                    f"a record is too large for {topic}; set its max.message.bytes to {MAX_RECORD_BYTES}"
                ) from error
            except KafkaError as error:
                raise KafkaProblem(f"Kafka refused a write to {topic}: {error}") from error

    def _note_offset(self, topic: str, partition: int, offset: int) -> None:
        if offset >= 0:  # the broker does not know it for a batch that it had already
            if offset <= self.offsets.get((topic, partition), -1):
                self.replaced.add(topic)
            self.offsets[topic, partition] = offset

    def _batches(self, topic: str, records: list[_Record]) -> Iterator[Any]:
        codec = COMPRESSIONS.index(self._compressions.get(topic, _compression))
        batch = BatchBuilder(_BATCH_BYTES, codec)
        for key, value, headers in records:
            # An empty batch takes a record of any size.
            while batch.append(key=key, value=value, headers=headers, timestamp=None) is None:
                yield batch
                batch = BatchBuilder(_BATCH_BYTES, codec)
        yield batch


def size_on_broker(key: bytes, value: bytes, *headers: Header) -> int:
    """What `max.message.bytes` is held against: the compressed batch, which a large record has to itself.

    Compressing the value alone can be tens of kilobytes out, since snappy's blocks then fall elsewhere.
    """
    batch = DefaultRecordBatchBuilder(
        magic=2,
        compression_type=COMPRESSIONS.index(_compression),
        is_transactional=0,
        producer_id=-1,
        producer_epoch=-1,
        base_sequence=0,
        batch_size=_BATCH_BYTES,
    )
    batch.append(0, None, key, value, list(headers))
    return len(batch.build())


@asynccontextmanager
async def open_outbox(settings: KafkaSettings) -> AsyncIterator[Outbox]:
    global _compression
    _compression = settings.compression or _USUAL_COMPRESSION
    producer = new_producer(settings, _compression, max_batch_size=_BATCH_BYTES)
    never_expire_batches(producer)
    async with connected(producer, settings):
        yield Outbox(producer, {settings.topics.state: settings.compression or _STATE_COMPRESSION})
