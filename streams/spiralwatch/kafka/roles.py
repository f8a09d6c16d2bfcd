"""Who may do what on a cluster with ACLs. Imports no Kafka client."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from spiralwatch.kafka.settings import KafkaSettings

Resource = Literal["topic", "group"]


class Role(StrEnum):
    WORKER = "worker"
    SENDER = "sender"
    AGENT = "agent"
    READER = "reader"
    EXPORTER = "exporter"
    SERVE = "serve"
    OPERATOR = "operator"
    NOTIFIER = "notifier"


PURPOSES = {
    Role.WORKER: "runs `worker`",
    Role.SENDER: "a trusted agent or an operator; runs `send` and `control`",
    Role.AGENT: "an untrusted agent, which cannot send operators' answers",
    Role.READER: "reads signals, statuses and the policy; runs `tail`, and hears what became of a `control`",
    Role.EXPORTER: "reads events, which are not masked; runs `export`",
    Role.SERVE: "does all that an operator does, on behalf of those with a token; runs `serve`",
    Role.OPERATOR: "sends, reads, and changes the policy; runs `policy apply` and `mute`",
    Role.NOTIFIER: "reads alerts, and notes which it has delivered; runs `notify`",
}


@dataclass(frozen=True)
class Grant:
    """Allow ACLs on one literal name. Read and Write each imply Describe."""

    resource: Resource
    name: str
    operations: tuple[str, ...]


def grants_of(role: Role, settings: "KafkaSettings") -> list[Grant]:
    topics = settings.topics

    def on(names: tuple[str, ...], *operations: str) -> list[Grant]:
        return [Grant("topic", name, operations) for name in names]

    match role:
        case Role.WORKER:
            # A worker reads its own signals to learn what not to publish again.
            written = (topics.events, topics.alerts, topics.advice, topics.state)
            return [
                *on(written, "Read", "Write", "DescribeConfigs"),
                *on((topics.dead_letters, topics.status), "Write", "DescribeConfigs"),
                *on((*topics.forwarded, topics.policy), "Read", "DescribeConfigs"),
                Grant("group", settings.group, ("Read",)),
            ]
        case Role.SENDER:
            return on((topics.events,), "Write")
        case Role.AGENT:
            return on(topics.forwarded, "Write")
        case Role.READER:
            return on((topics.alerts, topics.advice, topics.status, topics.policy), "Read")
        case Role.EXPORTER:
            return on((topics.events,), "Read")
        case Role.SERVE | Role.OPERATOR:
            return [
                *grants_of(Role.SENDER, settings),
                *on((topics.alerts, topics.advice, topics.status), "Read"),
                *on((topics.policy,), "Read", "Write"),
            ]
        case Role.NOTIFIER:
            return [*on((topics.alerts,), "Read"), Grant("group", settings.notifier_group, ("Read",))]
