"""Running with no snappy and no request over a megabyte, as on Event Hubs."""

from dataclasses import replace

import pytest
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.produce import ProduceRequest

from spiralwatch.kafka.errors import InvalidSettings
from spiralwatch.kafka.sender import EventSender, RequestSender
from spiralwatch.kafka.settings import COMPRESSIONS, KafkaSettings
from spiralwatch.kafka.worker.outbox import open_outbox
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.model.dead_letter import DeadLetter
from spiralwatch.model.events import ToolAction
from tests.support.servers import Server
from tests.support.workers import Deployment

LIMIT = 1_000_000
_CODEC_BYTE = 22  # of a batch


def event_of(size, session="s"):
    return ToolAction(session_id=session, tool="read", result="x" * size)


@pytest.fixture
def settings(broker, namespace):
    return KafkaSettings(broker=broker, namespace=namespace, partitions=4, max_request_bytes=LIMIT)


@pytest.fixture
def writes(monkeypatch):
    """The size of each produce request, and the compression of its batches."""
    seen, send = [], AIOKafkaConnection.send

    def noting(connection, request, *args, **options):
        if isinstance(request, ProduceRequest):
            built = request.prepare(connection._versions)
            codecs = {COMPRESSIONS[data[_CODEC_BYTE] & 7] for _, own in built.topics for _, data in own}
            seen.append((len(built.encode()), *codecs))
        return send(connection, request, *args, **options)

    monkeypatch.setattr(AIOKafkaConnection, "send", noting)
    return seen


async def test_no_request_is_over_the_limit_and_compression_is_as_set(settings, writes):
    async with EventSender(settings) as sender:
        for number in range(20):
            await sender.send(event_of(600_000, f"s{number}"))
    assert sender.acknowledged == 20
    async with open_outbox(replace(settings, compression="none")) as outbox:
        for number in range(20):
            outbox.add(settings.topics.state, number % 4, b"key", b"x" * 400_000)
        await outbox.flush()
    assert max(size for size, _ in writes) <= LIMIT
    assert {codec for _, codec in writes} == {"none"}

    writes.clear()
    async with EventSender(replace(settings, compression="gzip")) as sender, open_outbox(settings) as outbox:
        await sender.send(event_of(1000))
        await sender.flush()
        for topic in (settings.topics.alerts, settings.topics.state):
            outbox.add(topic, 0, b"key", b"x" * 1000)
            await outbox.flush()
    assert [codec for _, codec in writes] == ["gzip", "snappy", "zstd"]


async def test_an_event_over_the_limit_is_refused_before_anything_is_sent(settings, writes):
    async with RequestSender(settings) as sender:
        with pytest.raises(InvalidEvent, match="the limit is 994,880, because of --max-request-bytes"):
            await sender.deliver([event_of(10), event_of(LIMIT)], ask_for_replies=False)
        assert await sender.deliver([event_of(994_800)], ask_for_replies=False) == {"s": 0}
    assert len(writes) == 1


def test_a_server_does_not_ask_for_such_an_event_again(broker, namespace, tmp_path):
    flags = [f"--broker={broker}", f"--namespace={namespace}", f"--max-request-bytes={LIMIT}"]
    with Server(tmp_path, *flags) as server:
        reply = server.request("/v1/events", event_of(LIMIT).model_dump(exclude_none=True))
    assert reply.status == 413
    assert "--max-request-bytes" in reply.json["error"]


def test_a_worker_makes_a_dead_letter_of_what_it_cannot_forward(broker, namespace, tmp_path):
    with Deployment(broker, namespace, tmp_path, 1) as deployment:
        # The topic would take it, and snappy would make it fit.
        deployment.send([event_of(LIMIT, "large"), event_of(10, "small")], deployment.topics.intake[0])
        deployment.launch("--compression=none", f"--max-request-bytes={LIMIT}")
        deployment.wait_drained()
        [letter] = deployment.read(deployment.topics.dead_letters)
        assert DeadLetter.model_validate_json(letter.value).reason == "too_large"
        assert [record.key for record in deployment.read(deployment.topics.events)] == [b"small"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [({"compression": "brotli"}, "choose from none, gzip"), ({"max_request_bytes": 500_000}, "below 910000")],
)
def test_limits_that_cannot_work_are_refused(flags, cause):
    with pytest.raises(InvalidSettings, match=cause):
        KafkaSettings.from_environment(broker="127.0.0.1:1", **flags)
