"""Where the cluster is, and what things are called on it. Imports no Kafka client."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from spiralwatch.kafka.environment import Environment
from spiralwatch.kafka.errors import InvalidSettings as InvalidSettings
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.security import Security, check_choice

DEFAULT_PARTITIONS = 12
COMPRESSIONS = ("none", "gzip", "snappy", "lz4", "zstd")
"""In the order of their numbers in a batch."""
MIN_REQUEST_BYTES = 910_000
"""A worker cannot split a session's state, nor get past a write that is refused."""
NO_BROKER = "name a Kafka broker with --broker HOST:PORT or SPIRALWATCH_BROKER"

_ADDRESS = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?", re.ASCII)
_NAME = re.compile(r"[\w.-]{1,249}", re.ASCII)


@dataclass(frozen=True)
class TopicNames:
    events: str = "agent.events"
    intake: tuple[str, ...] = ("agent.iterations", "agent.tool-actions")
    alerts: str = "spiralwatch.alerts"
    advice: str = "spiralwatch.advice"
    dead_letters: str = "spiralwatch.dead-letters"
    state: str = "spiralwatch.state"
    spans: tuple[str, ...] = ()
    """Where an OpenTelemetry Collector writes its traces."""
    status: str = ""
    """By default it goes by `advice`, so that a group with its own output topics has its own statuses."""
    policy: str = ""
    """Likewise."""

    def __post_init__(self) -> None:
        stem = "spiralwatch" if self.advice == TopicNames.advice else self.advice
        for purpose in ("status", "policy"):
            object.__setattr__(self, purpose, getattr(self, purpose) or f"{stem}.{purpose}")

    @property
    def forwarded(self) -> tuple[str, ...]:
        """The topics that workers copy to the events topic, and that untrusted senders may write."""
        return (*self.intake, *self.spans)

    def all(self) -> tuple[str, ...]:
        outputs = (self.alerts, self.advice, self.dead_letters, self.state, self.status)
        return (self.events, *self.forwarded, *outputs, self.policy)

    def prefixed(self, prefix: str) -> "TopicNames":
        return TopicNames(
            events=prefix + self.events,
            intake=tuple(prefix + name for name in self.intake),
            alerts=prefix + self.alerts,
            advice=prefix + self.advice,
            dead_letters=prefix + self.dead_letters,
            state=prefix + self.state,
            status=prefix + self.status,
            policy=prefix + self.policy,
            spans=tuple(prefix + name for name in self.spans),
        )


@dataclass(frozen=True, kw_only=True)
class KafkaSettings:
    """`topics` and `group` are the names on the cluster: the base names, behind the namespace."""

    broker: str
    """HOST:PORT, or several with commas between. If empty, the settings give names but cannot connect."""
    namespace: str = ""
    base_topics: TopicNames = TopicNames()
    base_group: str = "spiralwatch"
    partitions: int = DEFAULT_PARTITIONS
    """For new topics, unless the events topic exists and so decides."""
    replication: int | None = None
    """For new topics. None means three copies, or one on each broker of a smaller cluster."""
    min_insync_replicas: int | None = None
    """For new topics. None means 2 with three copies or more, and otherwise 1."""
    compression: str | None = None
    """One of COMPRESSIONS. None means none, but for workers: zstd for state, and else snappy."""
    max_request_bytes: int | None = None
    """No write to a broker is larger. None means that only the size of an event is limited."""
    security: Security = field(default_factory=Security)
    role: Role = Role.SENDER
    """Decides which topics and permissions `ensure_topics` insists on."""

    @classmethod
    def from_environment(cls, **overrides: object) -> Self:
        """Read the SPIRALWATCH_* variables. Overrides are named like the flags: `alerts_topic="pages"`."""
        given = Environment(overrides)
        broker = given.text("broker")
        if not broker and overrides.get("broker") is None:
            raise InvalidSettings(NO_BROKER)
        settings = cls(
            broker=broker,
            namespace=given.text("namespace"),
            base_topics=TopicNames(
                events=given.text("events_topic", TopicNames.events),
                intake=_split(given.text("intake_topics", ",".join(TopicNames.intake))),
                spans=_split(given.text("otlp_topics")),
                alerts=given.text("alerts_topic", TopicNames.alerts),
                advice=given.text("advice_topic", TopicNames.advice),
                dead_letters=given.text("dead_letters_topic", TopicNames.dead_letters),
                state=given.text("state_topic", TopicNames.state),
                status=given.text("status_topic"),
                policy=given.text("policy_topic"),
            ),
            base_group=given.text("group", cls.base_group),
            partitions=given.count("partitions") or DEFAULT_PARTITIONS,
            replication=given.count("replication"),
            min_insync_replicas=given.count("min_insync_replicas"),
            compression=given.text("compression").strip().lower() or None,
            max_request_bytes=given.count("max_request_bytes"),
            security=given.security(),
        )
        given.refuse_unread()
        return settings

    def __post_init__(self) -> None:
        if "@" in self.broker:
            raise InvalidSettings("the broker's address cannot hold a login; use --sasl-username")
        for address in self.bootstrap_servers:
            match = _ADDRESS.fullmatch(address)
            if not match or not 0 < int(match["port"] or 9092) < 65536:
                raise InvalidSettings(f"the broker {address!r} is not HOST:PORT, such as localhost:9092")
        _check_names(self.base_group, *self.base_topics.all(), self.group, *self.topics.all())
        name, uses = Counter(self.topics.all()).most_common(1)[0]
        if uses > 1:
            raise InvalidSettings(f"the topic {name} is named for {uses} purposes; give each its own")
        if self.broker:
            object.__setattr__(self, "security", self.security.for_brokers(self.bootstrap_servers))
        if self.replication and (self.min_insync_replicas or 0) > self.replication:
            raise InvalidSettings(
                "--min-insync-replicas cannot be above --replication, or no write would count"
            )
        check_choice("--compression", self.compression, COMPRESSIONS)
        if self.max_request_bytes is not None and self.max_request_bytes < MIN_REQUEST_BYTES:
            raise InvalidSettings(
                f"--max-request-bytes cannot be below {MIN_REQUEST_BYTES}, which one session's state may need"
            )

    @cached_property
    def topics(self) -> TopicNames:
        return self.base_topics.prefixed(self._prefix)

    @property
    def group(self) -> str:
        return self._prefix + self.base_group

    @property
    def notifier_group(self) -> str:
        return f"{self.group}.notify"

    @property
    def bootstrap_servers(self) -> list[str]:
        return [address.strip() for address in self.broker.split(",")] if self.broker else []

    def client_options(self) -> dict[str, Any]:
        """Keyword arguments that connect any aiokafka client: producer, consumer or admin."""
        if not self.broker:
            raise InvalidSettings(NO_BROKER)
        return {
            "bootstrap_servers": self.bootstrap_servers,
            "client_id": "spiralwatch",
            "connections_max_idle_ms": 180_000,  # Azure drops a connection in silence after four idle minutes
            **self.security.client_options(),
        }

    @property
    def _prefix(self) -> str:
        return f"{self.namespace}." if self.namespace else ""


def _split(names: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in names.split(",") if name.strip())


def _check_names(*names: str) -> None:
    for name in names:
        if not _NAME.fullmatch(name):
            raise InvalidSettings(
                f"{name!r} is no Kafka name; use 1 to 249 letters, digits, dots, dashes or underscores"
            )
