"""How far the whole group has come, as a time.

A session only looks idle while its next event waits in an intake topic, perhaps for another worker. And
one deleted while a forwarded record's origin is uncommitted could not tell a second copy from a new event.
So expiry goes by the horizon and not by the clock: every record appended before it has been committed.
"""

import time
from collections.abc import Sequence

from aiokafka import TopicPartition

from spiralwatch.kafka.worker.consumer import BatchConsumer


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Horizon:
    def __init__(self, consumer: BatchConsumer, topics: Sequence[str]) -> None:
        self.reached = 0
        """In Unix milliseconds."""
        self._consumer = consumer
        self._topics = topics
        self._goal: tuple[int, dict[TopicPartition, int]] | None = None

    async def advance(self) -> None:
        """Note where the topics end now, and keep that goal until the group has passed it."""
        now, ends = now_ms(), await self._consumer.topic_ends(self._topics)
        noted_at, goal = self._goal = self._goal or (now, ends)
        committed = await self._consumer.group_offsets(list(goal))
        # A truncated topic ends before the goal, which would otherwise never be passed.
        if all(committed.get(tp, 0) >= min(end, ends.get(tp, end)) for tp, end in goal.items()):
            self.reached, self._goal = noted_at, None
