"""The reader that every command shares, on a real broker."""

import asyncio

import pytest
from aiokafka import TopicPartition
from aiokafka.conn import AIOKafkaConnection
from aiokafka.errors import KafkaTimeoutError
from aiokafka.protocol.metadata import MetadataRequest, MetadataRequest_v4

from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.settings import KafkaSettings
from tests.support.topics import append, replace_topic


@pytest.fixture
def settings(broker, namespace):
    return KafkaSettings(broker=broker, namespace=namespace)


async def values(reader, ends=None):
    return [r.value async for batch in reader.read_to_end(ends) for rs in batch.values() for r in rs]


async def test_assigning_seeking_and_reading_to_an_end(settings, monkeypatch):
    topic, send, may_create = settings.topics.alerts, AIOKafkaConnection.send, []
    first, second = TopicPartition(topic, 0), TopicPartition(topic, 1)

    def note_and_send(connection, request, *args, **options):
        if isinstance(request, MetadataRequest) and (built := request.build(MetadataRequest_v4)).topics:
            may_create.append(built.allow_auto_topic_creation)
        return send(connection, request, *args, **options)

    async with open_reader(settings) as reader:
        assert await reader.assign(topic) == [topic]
        await replace_topic(settings, topic, partitions=2)
        await append(settings, topic, [{"value": b"%d" % n, "partition": n % 2} for n in range(6)])
        monkeypatch.setattr(AIOKafkaConnection, "send", note_and_send)
        assert await reader.assign(topic) == []
        assert await values(reader, {first: 2}) == [b"0", b"2"]
        reader.seek(second, 2)
        assert (await reader.records_at({second: 0}))[second].value == b"1"
        assert sorted(await values(reader)) == [b"4", b"5"]
        assert (await values(reader), reader.positions) == ([], {first: 3, second: 3})
        assert set(may_create) == {False}


async def test_a_read_that_makes_no_progress_meets_its_deadline(settings):
    async with open_reader(settings, deadline=0.2) as reader:
        reader.assign_partitions([tp := TopicPartition(settings.topics.alerts, 0)])
        with pytest.raises(KafkaTimeoutError, match=r"no answer for 0\.2 s"):
            await values(reader, {tp: 1})


@pytest.mark.parametrize("polling", [False, True])
async def test_a_replaced_topic_is_noticed_and_read_from_its_start(settings, polling):
    topic, heard = settings.topics.alerts, []
    await replace_topic(settings, topic)
    await append(settings, topic, [{"value": b"old"}] * 3)
    async with open_reader(settings) as reader:
        reader.on_replaced = heard.append
        await reader.assign(topic)
        assert await values(reader) == [b"old"] * 3
        await replace_topic(settings, topic)
        await append(settings, topic, [{"value": b"new"}])
        async with asyncio.timeout(30):
            while polling and len(heard) < 2:
                heard += [record.value for records in (await reader.poll()).values() for record in records]
        rest = await values(reader)
        assert heard + rest == [TopicPartition(topic, 0), b"new"]
