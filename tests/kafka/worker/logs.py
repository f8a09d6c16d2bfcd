"""One worker on topics in memory, with a clock and a pace that the test sets."""

import json
from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

from aiokafka import TopicPartition

from spiralwatch.kafka.worker import partition
from spiralwatch.kafka.worker.cluster import Shape
from spiralwatch.kafka.worker.consumer import Fetch
from tests.kafka.worker.records import record
from tests.kafka.worker.test_processor import EVENTS, TOPICS, Kafka

INTAKE = TopicPartition(TOPICS.intake[0], 0)
MINUTE = 60


class Logs(Kafka):
    def __init__(self, monkeypatch):
        super().__init__()
        self.available = True
        self.now_ms = 1_800_000_000_000
        self.records = defaultdict(list)
        self.shapes[INTAKE.topic] = Shape("", 1)
        monkeypatch.setattr(partition, "time", SimpleNamespace(time_ns=lambda: self.now_ms * 10**6))

    async def start(self, **options):
        self.processor = self.new_processor(**options)
        await self.processor.take_over(1)
        return self

    def send(self, session_id, fields, to=EVENTS):
        self.now_ms += 10
        self.add(to.topic, 0, session_id.encode(), json.dumps({"session_id": session_id, **fields}).encode())

    async def wait(self, seconds):
        """Time passes, and the worker reads nothing."""
        for _ in range(seconds // 10):
            self.now_ms += 10_000
            await self.processor.note_uptime()

    async def trip(self, *tps):
        """It looks at its timers, and then judges and commits what was in these topics."""
        self.now_ms += 500
        await self.processor.sweep()
        await self.processor.fire_timers()
        unread = {tp: self.records[tp.topic][self.commits.get(tp, 0) :] for tp in tps}
        await self.processor.process(Fetch(1, {tp: records for tp, records in unread.items() if records}))
        await self.processor.checkpoint()

    async def settle(self):
        for _ in range(25):
            await self.trip(EVENTS, INTAKE)

    def read(self, topic):
        return [json.loads(one.value) for one in self.records[topic]]

    def alerts(self):
        """Each as its session, and its pattern or why it cleared."""
        return [
            (alert["session_id"], alert.get("reason") or alert["patterns"][0]["pattern"])
            for alert in self.read(TOPICS.alerts)
        ]

    def assignment(self):
        return {EVENTS, INTAKE}

    def add(self, topic, _partition, key, value, *headers):
        log = self.records[topic]
        new = record(value, offset=len(log), key=key, headers=headers, topic=topic)
        log.append(replace(new, timestamp=self.now_ms))

    async def topic_ends(self, topics):
        return {tp: len(self.records[tp.topic]) for tp in (EVENTS, INTAKE)}

    async def commit_offsets(self, offsets):
        self.commits |= {tp: offset for tp, (offset, _) in offsets.items()}
        return True
