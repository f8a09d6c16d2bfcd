"""High-water marks: the last signal in each output partition says what not to publish again."""

from collections.abc import Collection

from aiokafka import AIOKafkaConsumer, TopicPartition

from spiralwatch.kafka.logs import log
from spiralwatch.kafka.wire import Source, read_source
from spiralwatch.kafka.worker.probe import POLL_MS, look_at

NOTHING_PUBLISHED: Source = (-1, -1)


class MarkReader:
    def __init__(self, client: AIOKafkaConsumer) -> None:
        self._client = client

    async def read(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        return await look_at(self._client, tps, lambda: self._read(tps)) if tps else {}

    async def _read(self, tps: Collection[TopicPartition]) -> dict[TopicPartition, Source]:
        client = self._client
        marks = dict.fromkeys(tps, NOTHING_PUBLISHED)
        starts, ends = await client.beginning_offsets(tps), await client.end_offsets(tps)
        unread = [tp for tp in tps if ends[tp] > starts[tp]]
        for tp in unread:
            client.seek(tp, ends[tp] - 1)
            client.resume(tp)
        while unread:
            for tp, records in (await client.getmany(*unread, timeout_ms=POLL_MS)).items():
                if source := read_source(records[-1].headers):
                    marks[tp] = source
                else:
                    log.warning("The last record in %s[%d] is not a worker's, so signals may repeat", *tp)
            unread = [tp for tp in unread if await client.position(tp) < ends[tp]]
        return marks
