"""The topics that spiralwatch needs, and their settings. Imports no Kafka client."""

from collections.abc import Mapping
from dataclasses import dataclass

from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.codec import MAX_EVENT_BYTES

MAX_RECORD_BYTES = MAX_EVENT_BYTES + 64 * 1024
"""The largest event, with room for its key, headers and batch."""

WRAPPING_BYTES = 4096
"""More than a key, spiralwatch's own headers and a batch add to an event."""

MIN_RECORD_BYTES = 900_000
"""What a worker may have to write at once: a full batch, or a full session with all its origins."""

_LOG = {"cleanup.policy": "delete"}
# Idleness is measured on the broker's clock, which no sender can skew.
_EVENT_LOG = _LOG | {"message.timestamp.type": "LogAppendTime"}
# The lag keeps a session's true state beside the stale one that a frozen worker writes on waking.
_CHANGELOG = _LOG | {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(60 * 60 * 1000),
    # Only closed segments are compacted, and recovery reads the rest in full.
    "segment.bytes": str(64 * 1024 * 1024),
}
# Every server reads it whole as it starts, so it is compacted early. Restating makes up for the shorter lag.
_STATUSES = _CHANGELOG | dict.fromkeys(("min.compaction.lag.ms", "segment.ms"), str(10 * 60 * 1000))


@dataclass(frozen=True)
class TopicSpec:
    name: str
    config: Mapping[str, str]
    co_partitioned: bool = True
    """Whether partition N holds what came of partition N of the events topic."""
    partitions: int | None = None
    """None for as many as the events topic has."""


def topic_specs(settings: KafkaSettings) -> list[TopicSpec]:
    topics = settings.topics
    chosen = {"max.message.bytes": str(min(MAX_RECORD_BYTES, settings.max_request_bytes or MAX_RECORD_BYTES))}
    return [
        TopicSpec(topics.events, _EVENT_LOG | chosen),
        *(TopicSpec(name, _EVENT_LOG | chosen, co_partitioned=False) for name in topics.forwarded),
        TopicSpec(topics.alerts, _LOG | chosen),
        TopicSpec(topics.advice, _LOG | chosen),
        TopicSpec(topics.dead_letters, _LOG | chosen),
        TopicSpec(topics.state, _CHANGELOG | chosen),
        TopicSpec(topics.status, _STATUSES | chosen),
        TopicSpec(topics.policy, {"cleanup.policy": "compact"} | chosen, co_partitioned=False, partitions=1),
    ]
