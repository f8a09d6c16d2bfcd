"""Many slow sessions: throughput, memory, changelog traffic and recovery.

Copies of the runs are stored, each at a random step, and then get one event between checkpoints. Stored
bytes are the growth of the broker's files. Recovery runs from joining the group to being ready, on a
compacted changelog. It leaves out decoding the sessions, which waits until events need them.
"""

import re
import time
from datetime import datetime
from itertools import cycle, islice
from random import Random

import uvloop
from aiokafka import AIOKafkaConsumer, TopicPartition
from confluent_kafka import Producer

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.wire import home_partition, offset_header
from spiralwatch.kafka.worker.stored import StoredSession, pack
from tests.benchmarks.stage import PARTITIONS, WORKER, as_records

FEW, MANY = 10_000, 150_000
_WAVES = 2


def measure(new_stage, runs):
    figures = {}
    for sessions in (FEW, MANY):
        stage = new_stage()
        waves = _seed(stage, runs, sessions)
        # The first read warms the broker, which would otherwise be to the worker's gain alone.
        bare_seconds, seeded_bytes = min(uvloop.run(_read_changelog(stage)) for _ in range(2))
        with stage.running(WORKER):
            if f"Ready, with {sessions} stored sessions" not in stage.log.read_text():
                raise RuntimeError(f"the worker did not recover every session:\n{stage.log.read_text()}")
            # A wave has one event for each session, and is committed before the next, so none share a write.
            seeded_on_disk = stage.bytes_on_disk(stage.topics.state)
            cpu_seconds = sum(stage.drain(wave).cpu for wave in waves)
            compressed = stage.bytes_on_disk(stage.topics.state) - seeded_on_disk
            resident = stage.process.memory_info().rss
            written = uvloop.run(_read_changelog(stage))[1] - seeded_bytes
        figures[f"{sessions} sessions, events per CPU-second"] = sessions * _WAVES / cpu_seconds
    return figures | {
        "resident GB": resident / 1e9,
        "changelog bytes per event": written / (MANY * _WAVES),
        "compressed changelog bytes per event": compressed / (MANY * _WAVES),
        "recovery seconds": _recovery_seconds(stage.log.read_text()),
        "bare read seconds": bare_seconds,
    }


def _seed(stage, runs, sessions):
    """Store copies of the runs, each caught at a random step. Returns the events that come next."""
    chance, engine, caught = Random(0), Engine(), []
    for run in runs:
        if len(run) > _WAVES + 1:
            done = chance.randrange(1, len(run) - _WAVES)
            session = Session("")
            for event in run[:done]:
                engine.apply(session, event)
            caught.append((session, run[done : done + _WAVES]))
    chance.shuffle(caught)  # runs of one agent, side by side, would compress better than a fleet does
    producer = Producer(
        stage.client
        | {"partitioner": "murmur2_random", "compression.type": "zstd", "queue.buffering.max.messages": 0}
    )
    waves = [[] for _ in range(_WAVES)]
    appended = _write_offset_zero(stage)
    for number, (session, upcoming) in enumerate(islice(cycle(caught), sessions)):
        session.id = f"session-{number}"
        stored = pack(
            StoredSession(session, offset=0, appended_at=appended[home_partition(session.id, PARTITIONS)])
        )
        producer.produce(stage.topics.state, stored, session.id.encode(), headers=[offset_header(0)])
        for wave, event in zip(waves, upcoming, strict=True):
            wave += as_records([event.model_copy(update={"session_id": session.id})])
    producer.flush()
    return waves


def _write_offset_zero(stage):
    """Stored sessions must point at a real record. Returns when each partition's was appended."""
    appended = {}

    def note(_error, message):
        appended[message.partition()] = message.timestamp()[1]

    for number in range(PARTITIONS):
        stage.producer.produce(stage.topics.events, b"no event", partition=number, on_delivery=note)
    stage.producer.flush()
    return appended


async def _read_changelog(stage):
    """How long a bare consumer takes, and how many bytes it finds once they are decompressed."""
    start, size = time.monotonic(), 0
    async with AIOKafkaConsumer(
        bootstrap_servers=stage.settings.broker, auto_offset_reset="earliest"
    ) as reader:
        reader.assign(tps := [TopicPartition(stage.topics.state, number) for number in range(PARTITIONS)])
        left = sum((await reader.end_offsets(tps)).values())
        while left > 0:
            for records in (await reader.getmany(timeout_ms=100)).values():
                left -= len(records)
                size += sum([record.serialized_value_size for record in records])
        return time.monotonic() - start, size


def _recovery_seconds(log):
    joining, ready = (
        datetime.fromisoformat(re.search(rf"^(\S+ \S+) INFO {words}", log, re.MULTILINE)[1])
        for words in ("Joining the group", "Ready")
    )
    return (ready - joining).total_seconds()
