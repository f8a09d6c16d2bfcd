"""Asks a cluster what its topics and groups are like, and what this principal may do there.

Brokers have answered the last question since Kafka 2.3, in request versions that aiokafka lacks.
"""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.types import Array, Boolean, Bytes, Int16, Int32, Schema, String

from spiralwatch.kafka.internals import send_request

_OPERATION_BITS = {"Read": 3, "Write": 4, "DescribeConfigs": 10}
_NOT_TOLD = -(2**31)
_NO_LEADER = -1
_COORDINATOR_TRIES = 30
_TEXT = String("utf-8")

Allowed = frozenset[str] | None
"""The operations that the principal is allowed, or None if the broker does not say."""


@dataclass(frozen=True)
class TopicState:
    hidden: bool
    """The principal may not even learn whether it exists."""
    leaders: list[int]
    allowed: Allowed

    @property
    def missing(self) -> bool:
        return not self.hidden and not self.leaders

    @property
    def ready(self) -> bool:
        return bool(self.leaders) and _NO_LEADER not in self.leaders


async def topic_states(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, TopicState]:
    response = await send_request(admin, _Metadata(list(names)))
    states = {}
    for code, name, _internal, partitions, operations in response.topics:
        hidden = code == errors.TopicAuthorizationFailedError.errno
        allowed = frozenset() if hidden else None if code else _allowed(operations)
        states[name] = TopicState(hidden, [leader for _, _, leader, *_ in partitions], allowed)
    return states


async def topic_configs(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, dict[str, str]]:
    """Leaves out the topics whose settings the principal may not read."""
    responses = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, n) for n in names])
    return {
        name: {key: value for key, value, *_ in entries}
        for response in responses
        for code, _message, _kind, name, entries in response.resources
        if not code
    }


async def allowed_on_group(admin: AIOKafkaAdminClient, group: str) -> Allowed:
    # A new cluster has no coordinator until a moment after it is first asked for one.
    for _ in range(_COORDINATOR_TRIES):
        found = await send_request(admin, FindCoordinatorRequest(group, 0))
        if found.error_code == errors.GroupAuthorizationFailedError.errno:
            return frozenset()
        if not found.error_code:
            response = await send_request(admin, _DescribeGroup(group), found.coordinator_id)
            [(code, *_, operations)] = response.groups
            if not code:
                return _allowed(operations)
        await asyncio.sleep(0.1)
    return None


async def group_commits(admin: AIOKafkaAdminClient, group: str, topic: str) -> dict[int, tuple[int, str]]:
    """By partition, the committed offset and its note.

    aiokafka's own method overlooks an error about the whole group, and reports that nothing is committed.
    """
    response = await send_request(admin, OffsetFetchRequest(group, None), await admin.find_coordinator(group))
    rows = [row for name, partitions in response.topics if name == topic for row in partitions]
    for code in (response.error_code, *(code for *_, code in rows)):
        if code:
            raise errors.for_code(code)(group)
    return {partition: (offset, note) for partition, offset, note, _ in rows if offset >= 0}


def _allowed(bits: int) -> Allowed:
    if bits == _NOT_TOLD:
        return None
    return frozenset(name for name, bit in _OPERATION_BITS.items() if bits >> bit & 1)


def _version(key: int, version: int, request: Schema, response: Schema) -> Any:
    identity = {"API_KEY": key, "API_VERSION": version}
    answer = type(f"Response{key}_v{version}", (Response,), identity | {"SCHEMA": response})
    members = identity | {"SCHEMA": request, "RESPONSE_TYPE": answer}
    return type(f"Request{key}_v{version}", (RequestStruct,), members)


_PARTITIONS = Array(
    ("error_code", Int16),
    ("partition", Int32),
    ("leader", Int32),
    ("leader_epoch", Int32),
    ("replicas", Array(Int32)),
    ("isr", Array(Int32)),
    ("offline_replicas", Array(Int32)),
)
_TOPICS = Array(
    ("error_code", Int16),
    ("topic", _TEXT),
    ("is_internal", Boolean),
    ("partitions", _PARTITIONS),
    ("authorized_operations", Int32),
)
_MetadataV8 = _version(
    3,
    8,
    Schema(
        ("topics", Array(_TEXT)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
    ),
    Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("cluster_authorized_operations", Int32),
    ),
)

_MEMBERS = Array(
    ("id", _TEXT), ("client", _TEXT), ("host", _TEXT), ("metadata", Bytes), ("assignment", Bytes)
)
_GROUPS = Array(
    ("error_code", Int16),
    ("group", _TEXT),
    ("state", _TEXT),
    ("protocol_type", _TEXT),
    ("protocol", _TEXT),
    ("members", _MEMBERS),
    ("authorized_operations", Int32),
)
_DescribeGroupsV3 = _version(
    15,
    3,
    Schema(("groups", Array(_TEXT)), ("include_authorized_operations", Boolean)),
    Schema(("throttle_time_ms", Int32), ("groups", _GROUPS)),
)


class _Metadata(Request[_MetadataV8]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topics: list[str]) -> None:
        self._topics = topics

    def build(self, struct: Any) -> Any:
        return struct(self._topics, False, False, True)


class _DescribeGroup(Request[_DescribeGroupsV3]):  # type: ignore[misc]
    API_KEY = 15

    def __init__(self, group: str) -> None:
        self._group = group

    def build(self, struct: Any) -> Any:
        return struct([self._group], True)
