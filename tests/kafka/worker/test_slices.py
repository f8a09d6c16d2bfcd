"""A busy worker's checkpoint, and the sessions that it keeps decoded."""

import asyncio
from itertools import count, islice

import pytest
from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry

from spiralwatch.core import InMemorySessions
from spiralwatch.core.status import Retention
from spiralwatch.kafka.wire import home_partition
from spiralwatch.kafka.worker import processor as module
from spiralwatch.kafka.worker.cluster import Shape
from spiralwatch.kafka.worker.consumer import Fetch
from spiralwatch.kafka.worker.slices import SLICE_SESSIONS
from spiralwatch.kafka.worker.stored import summarise
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.model.codec import encode_event, parse_event
from spiralwatch.model.policy import Policy
from tests.kafka.worker.logs import Logs
from tests.kafka.worker.records import FAILING_CALL, record
from tests.kafka.worker.test_processor import EVENTS, TOPICS, Kafka

PARTITIONS = [TopicPartition(TOPICS.events, number) for number in range(3)]


class Busy(Kafka):
    def __init__(self):
        super().__init__()
        self.shards = {tp.partition: Shard() for tp in PARTITIONS}
        self.shapes = {TOPICS.events: Shape("", 3)}
        self.ends = dict.fromkeys(PARTITIONS, 0)
        self.processor = module.Processor(
            policy=Policy(),
            retention=Retention(),
            topics=TOPICS,
            partition_count=3,
            record_limit=10_000,
            registry=CollectorRegistry(),
            **dict.fromkeys(["consumer", "cluster", "store", "outbox", "takeover"], self),
        )

    def assignment(self):
        return set(PARTITIONS)

    async def judge(self, sessions, is_caught_up=True):
        """One event for each of so many sessions of each partition."""
        fetched = {}
        for tp in PARTITIONS:
            names = (name for name in map(str, count()) if home_partition(name, 3) == tp.partition)
            events = [parse_event({"session_id": name, **FAILING_CALL}) for name in islice(names, sessions)]
            fetched[tp] = [
                record(encode_event(event), offset=offset, partition=tp.partition)
                for offset, event in enumerate(events, self.ends[tp])
            ]
            self.ends[tp] += sessions
        await self.processor.process(Fetch(self.epoch, fetched, {}, is_caught_up))

    async def commit_offsets(self, offsets):
        for tp, (offset, _) in offsets.items():
            saved = [summarise(raw).offset for raw in self.shards[tp.partition].sessions.values()]
            assert max(saved) == offset - 1, "an offset is committed ahead of its state"
        return await super().commit_offsets(offsets)

    def slices(self):
        return [sorted(tp.partition for tp in one) for one in self.acknowledged if isinstance(one, dict)]


async def checkpoint(monkeypatch, sessions, in_a_pause):
    kafka = Busy()
    monkeypatch.setattr(asyncio, "sleep", lambda _: in_a_pause(kafka))
    await kafka.processor.take_over(1)
    await kafka.judge(sessions)
    await kafka.processor.checkpoint()
    return kafka


async def one_more_event(kafka):
    await kafka.judge(1)


async def a_backlog(kafka):
    await kafka.judge(1, is_caught_up=False)


async def nothing(_):
    pass


async def a_rebalance(kafka):
    await kafka.judge(1)
    await kafka.processor.hand_over()


@pytest.mark.parametrize(
    ("sessions", "in_a_pause", "spread", "slices"),
    [
        (SLICE_SESSIONS, one_more_event, 600, [[0], [1], [2]]),
        (SLICE_SESSIONS // 2, one_more_event, 600, [[0, 1], [2]]),
        (3, one_more_event, 600, [[0, 1, 2]]),
        (SLICE_SESSIONS, nothing, 600, [[0], [1, 2]]),
        (SLICE_SESSIONS, a_backlog, 600, [[0], [1, 2]]),
        (SLICE_SESSIONS, one_more_event, 0, [[0, 1, 2]]),
        (SLICE_SESSIONS, a_rebalance, 600, [[0], [0, 1, 2]]),
    ],
)
async def test_a_checkpoint_is_spread_while_events_come(monkeypatch, sessions, in_a_pause, spread, slices):
    monkeypatch.setattr("spiralwatch.kafka.worker.slices.SPREAD_SECONDS", spread)
    assert (await checkpoint(monkeypatch, sessions, in_a_pause)).slices() == slices


async def test_expiry_then_waits_for_no_checkpoint_and_spares_what_has_changed(monkeypatch):
    monkeypatch.setattr("spiralwatch.kafka.worker.slices.SPREAD_SECONDS", 600)
    kafka = await checkpoint(monkeypatch, SLICE_SESSIONS, nothing)
    await kafka.judge(2)
    kafka.acknowledged.clear()
    kafka.commits = kafka.ends
    await kafka.processor.sweep()
    assert kafka.acknowledged == [{TOPICS.events}]
    assert [len(one.expiring) for one in kafka.processor._partitions.values()] == [SLICE_SESSIONS - 2] * 3


async def test_sessions_past_the_cap_are_kept_as_bytes_and_judged_alike(monkeypatch):
    monkeypatch.setattr(module, "MOST_DECODED", 2)
    logs, fleet, expected = await Logs(monkeypatch).start(), InMemorySessions(), []
    for step in range(9):
        for name in "edcba":
            fields = {**FAILING_CALL, "event_id": str(step)}
            logs.send(name, fields)
            expected += fleet.apply(parse_event({"session_id": name, **fields})).signals
        await logs.trip(EVENTS)
        assert list(logs.processor._partitions[0].cache.decoded) == ["b", "a"]
    assert len(expected) >= 5
    assert logs.read(TOPICS.alerts) == [signal.model_dump(mode="json") for signal in expected]
