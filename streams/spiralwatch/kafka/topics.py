"""The topics that spiralwatch needs, and their creation."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.codec import MAX_EVENT_BYTES

MAX_RECORD_BYTES = MAX_EVENT_BYTES + 64 * 1024
"""The largest event, with room for its key, headers and batch."""

_FULL_REPLICATION = 3
_READY_SECONDS = 30
_NO_LEADER = -1

_LOG = {"cleanup.policy": "delete", "max.message.bytes": str(MAX_RECORD_BYTES)}
# Idleness is measured on the broker's clock, which no sender can skew.
_EVENT_LOG = _LOG | {"message.timestamp.type": "LogAppendTime"}
# The lag keeps a session's true state beside the stale one that a frozen worker writes on waking.
_CHANGELOG = _LOG | {
    "cleanup.policy": "compact",
    "min.compaction.lag.ms": str(60 * 60 * 1000),
    # Only closed segments are compacted, and recovery reads the rest in full.
    "segment.bytes": str(64 * 1024 * 1024),
}


@dataclass(frozen=True)
class TopicSpec:
    name: str
    config: Mapping[str, str]
    co_partitioned: bool = True
    """Whether partition N holds what came of partition N of the events topic."""


def topic_specs(settings: KafkaSettings) -> list[TopicSpec]:
    topics = settings.topics
    return [
        TopicSpec(topics.events, _EVENT_LOG),
        *(TopicSpec(name, _EVENT_LOG, co_partitioned=False) for name in topics.intake),
        TopicSpec(topics.alerts, _LOG),
        TopicSpec(topics.advice, _LOG),
        TopicSpec(topics.dead_letters, _LOG),
        TopicSpec(topics.state, _CHANGELOG),
    ]


async def ensure_topics(settings: KafkaSettings) -> int:
    """Create the topics that are missing, and return the partition count of the events topic."""
    events, *others = topic_specs(settings)
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as admin:
        # The events topic goes first and alone: whoever wins a race for it sets the count for the rest.
        counts = await _ensure(admin, [events], settings.partitions, settings.replication)
        partitions = counts[events.name]
        counts = await _ensure(admin, others, partitions, settings.replication)
    for spec in others:
        if spec.co_partitioned and counts[spec.name] != partitions:
            raise KafkaProblem(
                f"the topic {spec.name} has {counts[spec.name]} partitions and {events.name} has "
                f"{partitions}; recreate it with {partitions}, or name another topic"
            )
    return partitions


async def _ensure(
    admin: AIOKafkaAdminClient, specs: Sequence[TopicSpec], partitions: int, replication: int | None
) -> dict[str, int]:
    """The partition count of each topic, once all exist and have leaders."""
    leaders = await partition_leaders(admin)
    if missing := [spec for spec in specs if spec.name not in leaders]:
        await _create(admin, missing, partitions, replication)
    deadline = asyncio.get_running_loop().time() + _READY_SECONDS
    while waiting := [spec.name for spec in specs if _NO_LEADER in (leaders.get(spec.name) or [_NO_LEADER])]:
        if asyncio.get_running_loop().time() > deadline:
            raise KafkaProblem(f"the topic {waiting[0]} has a partition with no leader; check the brokers")
        await asyncio.sleep(0.05)
        leaders = await partition_leaders(admin)
    return {spec.name: len(leaders[spec.name]) for spec in specs}


async def partition_leaders(admin: AIOKafkaAdminClient) -> dict[str, list[int]]:
    """Every topic on the cluster, with the leader of each of its partitions."""
    # Asking by name would make a broker with auto-creation on create the topic with its own settings.
    return {
        topic["topic"]: [partition["leader"] for partition in topic["partitions"]]
        for topic in await admin.describe_topics()
    }


async def _create(
    admin: AIOKafkaAdminClient, specs: Sequence[TopicSpec], partitions: int, replication: int | None
) -> None:
    if replication is None:
        replication = min(_FULL_REPLICATION, len((await admin.describe_cluster())["brokers"]))
    response = await admin.create_topics(
        [NewTopic(spec.name, partitions, replication, topic_configs=dict(spec.config)) for spec in specs]
    )
    for name, code, detail in response.topic_errors:
        if code not in (0, TopicAlreadyExistsError.errno):
            raise KafkaProblem(f"cannot create the topic {name}: {detail or for_code(code).message}")
