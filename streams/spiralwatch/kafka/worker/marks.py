"""High-water marks: the last signal in each output partition says what not to publish again."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.worker.headers import Source, read_source
from spiralwatch.kafka.worker.logs import log
from spiralwatch.kafka.worker.patience import patiently

NOTHING_PUBLISHED: Source = (-1, -1)

_POLL_MS = 50


class MarkReader:
    def __init__(self, client: AIOKafkaConsumer) -> None:
        self._client = client

    async def read(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        if not tps:
            return {}
        self._client.assign(list(tps))
        self._client.pause(*tps)
        try:
            return await patiently(lambda: self._read(tps))
        finally:
            self._client.pause(*self._client.assignment())

    async def _read(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        client = self._client
        marks = dict.fromkeys(tps, NOTHING_PUBLISHED)
        starts, ends = await client.beginning_offsets(tps), await client.end_offsets(tps)
        unread = [tp for tp in tps if ends[tp] > starts[tp]]
        for tp in unread:
            client.seek(tp, ends[tp] - 1)
            client.resume(tp)
        while unread:
            for tp, records in (await client.getmany(*unread, timeout_ms=_POLL_MS)).items():
                if source := read_source(records[-1].headers):
                    marks[tp] = source
                else:
                    log.warning("The last record in %s[%d] is not a worker's, so signals may repeat", *tp)
            unread = [tp for tp in unread if await client.position(tp) < ends[tp]]
        return marks


@asynccontextmanager
async def open_mark_reader(settings: KafkaSettings) -> AsyncIterator[MarkReader]:
    client = AIOKafkaConsumer(
        **settings.client_options(), enable_auto_commit=False, fetch_max_wait_ms=_POLL_MS
    )
    async with connected(client, settings):
        yield MarkReader(client)
