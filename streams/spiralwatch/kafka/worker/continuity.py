"""Checks that stored offsets still point into the same log.

A recreated events topic starts again at offset 0. Its events would pass for ones already applied, and
their signals for ones already published, so a worker that went on would drop both in silence.
"""

from collections.abc import Mapping
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition

from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import LOG_APPEND_TIME
from spiralwatch.kafka.worker.probe import POLL_MS, look_at
from spiralwatch.kafka.worker.stored import Summary


class Footprint(NamedTuple):
    """What earlier work on a partition has left behind."""

    last_signalled: int
    newest_session: Summary | None


def start_afresh(topics: TopicNames) -> str:
    return (
        f"use a new --namespace, or stop the workers and delete {topics.state}, {topics.alerts} and "
        f"{topics.advice}, which hold offsets into the old log"
    )


def log_replaced(topics: TopicNames, partition: int, evidence: str) -> KafkaProblem:
    return KafkaProblem(
        f"the topic {topics.events} was recreated or truncated (partition {partition} {evidence}); "
        + start_afresh(topics)
    )


class ContinuityCheck:
    def __init__(self, client: AIOKafkaConsumer, topics: TopicNames) -> None:
        self._client = client
        self._topics = topics

    async def verify(self, footprints: Mapping[int, Footprint]) -> None:
        used = {
            TopicPartition(self._topics.events, number): footprint
            for number, footprint in footprints.items()
            if footprint.newest_session or footprint.last_signalled >= 0
        }
        if used:
            await look_at(self._client, used, lambda: self._verify(used))

    async def _verify(self, footprints: Mapping[TopicPartition, Footprint]) -> None:
        tps = list(footprints)
        starts, ends = await self._client.beginning_offsets(tps), await self._client.end_offsets(tps)
        witnesses = {}
        for tp, (last_signalled, newest) in footprints.items():
            reached = max(last_signalled, newest.offset if newest else -1)
            if reached >= ends[tp]:
                evidence = f"ends before offset {reached}, which has been processed"
                raise log_replaced(self._topics, tp.partition, evidence)
            if newest and newest.offset >= starts[tp]:
                witnesses[tp] = newest
        await self._compare_append_times(witnesses)

    async def _compare_append_times(self, witnesses: dict[TopicPartition, Summary]) -> None:
        """A log that has refilled has the same offsets, but they were appended at other times."""
        client = self._client
        for tp, witness in witnesses.items():
            client.seek(tp, witness.offset)
            client.resume(tp)
        while witnesses:
            for tp, (record, *_) in (await client.getmany(*witnesses, timeout_ms=POLL_MS)).items():
                client.pause(tp)
                witness = witnesses[tp]
                comparable = record.offset == witness.offset and record.timestamp_type == LOG_APPEND_TIME
                if comparable and record.timestamp != witness.appended_at:
                    evidence = f"has another record at offset {record.offset} than the one processed"
                    raise log_replaced(self._topics, tp.partition, evidence)
            witnesses = {tp: w for tp, w in witnesses.items() if await client.position(tp) <= w.offset}
