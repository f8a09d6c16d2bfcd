"""Compares what a cluster has with what spiralwatch needs. Each fault is a cause and its cure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from spiralwatch.kafka.layout import MIN_RECORD_BYTES, TopicSpec, topic_specs
from spiralwatch.kafka.metadata import Allowed, TopicState
from spiralwatch.kafka.roles import Grant, Role, grants_of
from spiralwatch.kafka.settings import KafkaSettings

States = Mapping[str, TopicState]


@dataclass(frozen=True)
class Fault:
    message: str
    fatal: bool = True
    """Whether a worker refuses to start, or only warns."""
    topic: str | None = None


def access_faults(settings: KafkaSettings, states: States, group: Allowed = None) -> Iterator[Fault]:
    for grant in grants_of(settings.role, settings):
        allowed = group if grant.resource == "group" else states[grant.name].allowed
        if allowed is not None and (lacking := [name for name in grant.operations if name not in allowed]):
            yield _denied(grant, lacking, settings.role)


def trust_faults(settings: KafkaSettings, states: States) -> Iterator[Fault]:
    """What an untrusted agent could write, and so forge."""
    for name, state in states.items():
        if name not in settings.topics.forwarded and "Write" in (state.allowed or ()):
            yield Fault(f"this principal may write to {name}, as an untrusted agent must not; deny it Write")


def partition_faults(settings: KafkaSettings, states: States) -> Iterator[Fault]:
    events = settings.topics.events
    wanted = len(states[events].leaders)
    others = [spec.name for spec in topic_specs(settings) if spec.co_partitioned and spec.name != events]
    counts = [count for name in others if (count := len(states[name].leaders))]
    if wanted and len(counts) > 2 and set(counts) == {counts[0]} != {wanted}:
        yield Fault(
            f"the topic {events} has {wanted} partitions and the topics made with it have {counts[0]}, so it "
            "has grown or been recreated; sessions cannot move, so start again in a new --namespace",
            topic=events,
        )
        return
    for spec in topic_specs(settings):
        count = len(states[spec.name].leaders)
        if spec.co_partitioned and wanted and count and count != wanted:
            yield Fault(
                f"the topic {spec.name} has {count} partitions and {events} has {wanted}; "
                f"recreate it with {wanted}, or name another topic",
                topic=spec.name,
            )


def config_faults(spec: TopicSpec, config: Mapping[str, str]) -> Iterator[Fault]:
    def fault(key: str, harm: str, *, fatal: bool) -> Fault:
        cure = f"set {key}={spec.config[key]} on it"
        return Fault(f"the topic {spec.name} has {key}={config[key]}, so {harm}; {cure}", fatal, spec.name)

    def differs(key: str) -> bool:
        return key in spec.config and key in config and config[key] != spec.config[key]

    def is_below(key: str) -> bool:
        return differs(key) and int(config[key]) < int(spec.config[key])

    if differs("cleanup.policy"):
        is_changelog = spec.config["cleanup.policy"] == "compact"
        kept = "live sessions' state" if spec.co_partitioned else "the policy in force"
        harm = f"Kafka deletes {kept}" if is_changelog else "Kafka keeps only a session's last record"
        yield fault("cleanup.policy", harm, fatal=True)
    if differs("message.timestamp.type"):
        # A record from an intake topic gets a new time when it is forwarded.
        harm = "idleness goes by senders' clocks"
        yield fault("message.timestamp.type", harm, fatal=spec.co_partitioned)
    if is_below("max.message.bytes"):
        # The worker writes every topic but the intake ones, and cannot get past a write that is refused.
        if spec.co_partitioned and int(config["max.message.bytes"]) < MIN_RECORD_BYTES:
            harm = f"a worker's write of up to {MIN_RECORD_BYTES:,} bytes would fail again at every restart"
            yield fault("max.message.bytes", harm, fatal=True)
        else:
            yield fault("max.message.bytes", "the largest records do not fit", fatal=False)
    if is_below("min.compaction.lag.ms"):
        yield fault("min.compaction.lag.ms", "a frozen worker's stale state may win", fatal=False)


def _denied(grant: Grant, lacking: list[str], role: Role) -> Fault:
    return Fault(
        f"this principal lacks {', '.join(lacking)} on the {grant.resource} {grant.name}; "
        f"grant it the {role} ACLs that `spiralwatch topics` prints",
        topic=grant.name,
    )
