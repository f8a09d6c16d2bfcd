"""Creates the topics that are missing, and checks those that exist."""

import asyncio
import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import TopicAuthorizationFailedError

from spiralwatch.kafka.cluster_checks import (
    Fault,
    States,
    access_faults,
    config_faults,
    partition_faults,
    trust_faults,
)
from spiralwatch.kafka.connection import open_admin
from spiralwatch.kafka.durability import (
    MIN_INSYNC,
    Durability,
    wanted_in_sync,
    wanted_replication,
    weaknesses,
)
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import TopicSpec, topic_specs
from spiralwatch.kafka.metadata import allowed_on_group, topic_configs, topic_states
from spiralwatch.kafka.roles import Role, grants_of
from spiralwatch.kafka.settings import KafkaSettings

_READY_SECONDS = 30
_HAVE_IT_MADE = "have it created as `spiralwatch topics` prints it, or check --namespace"
_SEGMENTS = ("segment.bytes", "segment.ms")
_DONE = (0, errors.TopicAlreadyExistsError.errno)
_REFUSED_SETTING = (
    errors.InvalidConfigurationError.errno,
    errors.InvalidRequestError.errno,
    errors.PolicyViolationError.errno,
)

_worker_log = logging.getLogger("spiralwatch.worker")


@dataclass(frozen=True)
class Inspection:
    faults: list[Fault]
    unchecked: list[str]
    """What the broker would not tell this principal."""
    durability: dict[str, Durability] = field(default_factory=dict)
    weaknesses: list[str] = field(default_factory=list)
    """Where durability is less than a new topic would get. That may be a choice, so it is no fault."""


async def ensure_topics(settings: KafkaSettings) -> int:
    """Create the topics that are missing, and return the partition count of the events topic.

    A topic that the role does not use is created if that is allowed, and otherwise left alone.
    """
    events, *others = topic_specs(settings)
    async with open_admin(settings) as admin:
        # The events topic goes first and alone: whoever wins a race for it sets the count for the rest.
        states = await _ensure(admin, settings, [events], settings.partitions)
        partitions = len(states[events.name].leaders)
        states = await _ensure(admin, settings, others, partitions)
        if settings.role is Role.WORKER:
            inspection = await _inspect_fully(admin, settings, states)
            faults = [*inspection.faults, *(Fault(weak, fatal=False) for weak in inspection.weaknesses)]
        else:
            faults = [*access_faults(settings, states), *partition_faults(settings, states)]
    _refuse(settings, faults)
    for fault in faults:
        if not fault.fatal:
            _worker_log.warning("Carrying on, but %s", fault.message)
    return partitions


async def status_fault(admin: AIOKafkaAdminClient, settings: KafkaSettings) -> str | None:
    """Why the role cannot use the status topic, if it cannot."""
    inspection = await _inspect(admin, settings, await topic_states(admin, settings.topics.all()))
    own = (fault for fault in inspection.faults if fault.fatal and fault.topic == settings.topics.status)
    return next((fault.message for fault in own), None)


async def require_access(settings: KafkaSettings) -> None:
    """Raise if the principal is known to lack a permission of its role."""
    async with open_admin(settings) as admin:
        groups = [grant.name for grant in grants_of(settings.role, settings) if grant.resource == "group"]
        group = await allowed_on_group(admin, groups[0]) if groups else None
        _refuse(settings, access_faults(settings, await topic_states(admin, settings.topics.all()), group))


async def inspect_cluster(settings: KafkaSettings) -> Inspection:
    """Check the role's topics and permissions, and change nothing."""
    async with open_admin(settings) as admin:
        return await _inspect_fully(admin, settings, await topic_states(admin, settings.topics.all()))


async def partition_leaders(admin: AIOKafkaAdminClient) -> dict[str, list[int]]:
    """Every topic on the cluster, with the leader of each of its partitions."""
    # Asking by name would make a broker with auto-creation on create the topic with its own settings.
    return {
        topic["topic"]: [partition["leader"] for partition in topic["partitions"]]
        for topic in await admin.describe_topics()
    }


def _used_topics(settings: KafkaSettings) -> Collection[str]:
    return {grant.name for grant in grants_of(settings.role, settings) if grant.resource == "topic"}


def _optional_topics(settings: KafkaSettings) -> Collection[str]:
    """A cluster may have been set up before there were these. Each is needed by one role alone."""
    needed_by = {settings.topics.status: Role.SERVE, settings.topics.policy: Role.OPERATOR}
    return [name for name, role in needed_by.items() if role is not settings.role]


def _refuse(settings: KafkaSettings, faults: Iterable[Fault]) -> None:
    optional = _optional_topics(settings)
    if messages := [fault.message for fault in faults if fault.fatal and fault.topic not in optional]:
        others = f" (`spiralwatch topics --check` lists {len(messages) - 1} more)" if messages[1:] else ""
        raise KafkaProblem(messages[0] + others)


async def _inspect(admin: AIOKafkaAdminClient, settings: KafkaSettings, states: States) -> Inspection:
    used, unchecked, group = _used_topics(settings), [], None
    for grant in grants_of(settings.role, settings):
        if grant.resource == "group" and (group := await allowed_on_group(admin, grant.name)) is None:
            unchecked.append(f"permissions on the group {grant.name}")
    faults = [*access_faults(settings, states, group), *partition_faults(settings, states)]
    if settings.role is Role.AGENT:
        faults += trust_faults(settings, states)
    configs = await _told_configs(admin, used)
    for spec in (spec for spec in topic_specs(settings) if spec.name in used):
        if states[spec.name].missing:
            faults.append(Fault(f"the topic {spec.name} does not exist; {_HAVE_IT_MADE}", topic=spec.name))
            continue
        if states[spec.name].allowed is None:
            unchecked.append(f"permissions on {spec.name}")
        if spec.name in configs:
            faults += config_faults(spec, configs[spec.name])
        else:
            unchecked.append(f"the settings of {spec.name}")
    return Inspection(faults, unchecked)


async def _inspect_fully(admin: AIOKafkaAdminClient, settings: KafkaSettings, states: States) -> Inspection:
    """Also durability, which takes a listing of the whole cluster."""
    inspection, used = await _inspect(admin, settings, states), _used_topics(settings)
    configs, found, unchecked = await _told_configs(admin, used), {}, []
    for topic in sorted(await admin.describe_topics(), key=lambda topic: topic["topic"]):
        if (name := topic["topic"]) in used and topic["partitions"]:
            in_sync = configs.get(name, {}).get(MIN_INSYNC)
            copies = min(len(partition["replicas"]) for partition in topic["partitions"])
            found[name] = Durability(copies, int(in_sync) if in_sync else None)
            if name in configs and not in_sync:
                unchecked = [MIN_INSYNC]
    weak = weaknesses(settings, len((await admin.describe_cluster())["brokers"]), found)
    return replace(
        inspection, unchecked=inspection.unchecked + unchecked, durability=found, weaknesses=list(weak)
    )


async def _told_configs(admin: AIOKafkaAdminClient, names: Collection[str]) -> dict[str, dict[str, str]]:
    """A managed cluster may list a setting and withhold its value."""
    configs = await topic_configs(admin, names)
    return {name: {key: value for key, value in own.items() if value} for name, own in configs.items()}


async def _ensure(
    admin: AIOKafkaAdminClient, settings: KafkaSettings, specs: Sequence[TopicSpec], partitions: int
) -> States:
    """The state of every topic, once those of `specs` that are open to the principal have leaders."""
    states = await topic_states(admin, settings.topics.all())
    _refuse(settings, access_faults(settings, states))
    awaited = {spec.name for spec in specs if not states[spec.name].hidden}
    if missing := [spec for spec in specs if states[spec.name].missing]:
        awaited -= await _create(admin, settings, missing, partitions)
    deadline = asyncio.get_running_loop().time() + _READY_SECONDS
    while waiting := [name for name in awaited if not states[name].ready]:
        if asyncio.get_running_loop().time() > deadline:
            raise KafkaProblem(f"the topic {waiting[0]} has a partition with no leader; check the brokers")
        await asyncio.sleep(0.05)
        states = await topic_states(admin, settings.topics.all())
    return states


async def _create(
    admin: AIOKafkaAdminClient, settings: KafkaSettings, specs: Sequence[TopicSpec], partitions: int
) -> set[str]:
    """Returns the topics that the principal may not create, and can do without."""
    denied, optional = set(), _optional_topics(settings)
    for name, (code, reason) in (await create_topics(admin, settings, specs, partitions)).items():
        if code != TopicAuthorizationFailedError.errno and name not in optional:
            raise KafkaProblem(f"cannot create the topic {name}: {reason}")
        denied.add(name)
    if needed := denied.intersection(_used_topics(settings)).difference(optional):
        raise KafkaProblem(
            f"the topic {min(needed)} does not exist, and this principal may not create it; {_HAVE_IT_MADE}"
        )
    return denied


async def create_topics(
    admin: AIOKafkaAdminClient, settings: KafkaSettings, specs: Sequence[TopicSpec], partitions: int
) -> dict[str, tuple[int, str]]:
    """With as many settings as the cluster will take. Returns the error code and reason of each failure."""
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
                _worker_log.warning("The cluster keeps its own %s for %s", ", ".join(keys), name)
            if code not in _REFUSED_SETTING:
                del configs[name]
        if not configs:
            break
    return {name: failure for name, failure in failures.items() if failure[0] not in _DONE}
