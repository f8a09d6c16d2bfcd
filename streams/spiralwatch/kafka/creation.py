"""Creates topics, with as many of their settings as the cluster will take."""

import logging
from collections.abc import Sequence

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from spiralwatch.kafka.durability import MIN_INSYNC, wanted_in_sync, wanted_replication
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import TopicSpec
from spiralwatch.kafka.settings import KafkaSettings

_SEGMENTS = ("segment.bytes", "segment.ms")
_DONE = (0, errors.TopicAlreadyExistsError.errno)
_REFUSED_SETTING = (
    errors.InvalidConfigurationError.errno,
    errors.InvalidRequestError.errno,
    errors.PolicyViolationError.errno,
)

_log = logging.getLogger("spiralwatch.worker")


async def create_topics(
    admin: AIOKafkaAdminClient, settings: KafkaSettings, specs: Sequence[TopicSpec], partitions: int
) -> dict[str, tuple[int, str]]:
    """Returns the error code and the reason for each topic that could not be created."""
    replication = wanted_replication(settings, len((await admin.describe_cluster())["brokers"]))
    if (in_sync := wanted_in_sync(settings, replication)) > replication:
        raise KafkaProblem(
            f"--min-insync-replicas is {in_sync}, and new topics would have {replication} copies; lower it"
        )
    configs = {spec.name: {**spec.config, MIN_INSYNC: str(in_sync)} for spec in specs}
    # Managed clusters keep some settings to themselves. One that was asked for by name is not given up.
    concessions: list[tuple[str, ...]] = [(), _SEGMENTS]
    if not settings.min_insync_replicas:
        concessions += [(MIN_INSYNC,), (MIN_INSYNC, *_SEGMENTS)]
    counts = {spec.name: spec.partitions or partitions for spec in specs}
    failures = {}
    for left_out in concessions:
        topics = [
            NewTopic(
                name,
                counts[name],
                replication,
                topic_configs={k: v for k, v in own.items() if k not in left_out},
            )
            for name, own in configs.items()
        ]
        for name, code, detail in (await admin.create_topics(topics)).topic_errors:
            failures[name] = code, detail or errors.for_code(code).message
            if not code and (keys := [key for key in left_out if key in configs[name]]):
                _log.warning("The cluster keeps its own %s for %s", ", ".join(keys), name)
            if code not in _REFUSED_SETTING:
                del configs[name]
        if not configs:
            break
    return {name: failure for name, failure in failures.items() if failure[0] not in _DONE}
