"""Publishes the status of every session again, after a takeover.

That covers state from before there was a status topic, or from while it was gone. It puts the true status
behind whatever a woken worker wrote before it rejoined, which compaction would otherwise keep. And it lets
readers drop the sessions that were not published again.
"""

from collections import deque
from collections.abc import Mapping

from spiralwatch.core.status import RETENTION_CLASSES
from spiralwatch.kafka.worker.partition import Partition

_AT_ONCE = 400


class Restatement:
    def __init__(self, partitions: Mapping[int, Partition], starts: Mapping[int, int]) -> None:
        """`starts` has the offset of the status topic that it begins at, for each partition to vouch for."""
        self._starts = dict(starts)
        self._waiting = deque(
            (partition, session_id)
            for kept_as in reversed(RETENTION_CLASSES)  # halted ones first
            for partition in partitions.values()
            for session_id in partition.shard.queues[kept_as]
        )
        self._waiting.extend(
            (partition, session_id)
            for partition in partitions.values()
            for session_id in partition.cache.decoded.keys() - partition.shard.sessions.keys()
        )

    def advance(self) -> bool:
        """A few at a time, so that events do not wait. True if these were the last."""
        count = min(_AT_ONCE, len(self._waiting))
        for _ in range(count):
            partition, session_id = self._waiting.popleft()
            if not partition.restate(session_id):
                self._starts.pop(partition.number, None)
        return count > 0 and not self._waiting

    def complete_from(self) -> Mapping[int, int]:
        """The start of each partition whose sessions have all been restated."""
        return {} if self._waiting else self._starts
