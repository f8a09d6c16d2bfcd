"""The flags and variables of every command that talks to Kafka.

    @app.command()
    @kafka_options.acting_as(Role.READER)
    def example(kafka: KafkaSettings, other: OtherOption = False) -> None: ...

The command's `kafka` parameter becomes the parameters of `_flags`. A KafkaProblem that
the command raises is printed as one line. A bare `@kafka_options` acts as a sender.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from spiralwatch.cli.common import fail, setting
from spiralwatch.kafka.errors import InvalidSettings, KafkaProblem
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import DEFAULT_PARTITIONS, NO_BROKER, KafkaSettings, TopicNames

KAFKA_PROBLEM = 1

Command = Callable[..., None]

_READING_ROLES = (Role.READER, Role.EXPORTER)


@dataclass(frozen=True)
class _KafkaOptions:
    without_broker: Literal["fail", "none", "names"]
    roles: tuple[Role, ...] = (Role.SENDER,)

    def acting_as(self, role: Role, *others: Role) -> "_KafkaOptions":
        """Name the roles whose ACLs the command needs. The first becomes `kafka.role`."""
        return replace(self, roles=(role, *others))

    def __call__(self, command: Command) -> Command:
        return _with_settings(command, self)


kafka_options = _KafkaOptions(without_broker="fail")
"""Pass `kafka`, a KafkaSettings. --broker is required."""

optional_kafka_options = _KafkaOptions(without_broker="none")
"""Pass `kafka`, a KafkaSettings, or None when there is no --broker."""

offline_kafka_options = _KafkaOptions(without_broker="names")
"""Pass `kafka`, a KafkaSettings whose `broker` is empty when there is no --broker."""


def _option(name: str, metavar: str, text: str, panel: str = "Kafka", **limits: Any) -> Any:
    return setting(name, metavar, text, rich_help_panel=panel, **limits)


_secure = functools.partial(_option, panel="Kafka security")


def _flags(
    *,
    broker: Annotated[str | None, _option("broker", "HOST:PORT", "One or more, with commas.")] = None,
    namespace: Annotated[
        str | None, _option("namespace", "NAME", "Put NAME. before every topic and the group.")
    ] = None,
    events_topic: Annotated[str, _option("events-topic", "NAME", "Agents' events.")] = TopicNames.events,
    intake_topics: Annotated[
        str, _option("intake-topics", "NAMES", "Topics forwarded to the events topic, with commas.")
    ] = ",".join(TopicNames.intake),
    otlp_topics: Annotated[
        str | None, _option("otlp-topics", "NAMES", "Topics of OpenTelemetry spans or logs, with commas.")
    ] = None,
    alerts_topic: Annotated[str, _option("alerts-topic", "NAME", "Alerts.")] = TopicNames.alerts,
    advice_topic: Annotated[str, _option("advice-topic", "NAME", "Other signals.")] = TopicNames.advice,
    dead_letters_topic: Annotated[
        str, _option("dead-letters-topic", "NAME", "Refused records.")
    ] = TopicNames.dead_letters,
    state_topic: Annotated[str, _option("state-topic", "NAME", "Session state.")] = TopicNames.state,
    status_topic: Annotated[
        str | None,
        _option("status-topic", "NAME", "spiralwatch.status, or ADVICE.status with --advice-topic."),
    ] = None,
    policy_topic: Annotated[
        str | None,
        _option("policy-topic", "NAME", "spiralwatch.policy, or ADVICE.policy with --advice-topic."),
    ] = None,
    group: Annotated[str, _option("group", "NAME", "The workers' group.")] = KafkaSettings.base_group,
    partitions: Annotated[
        int, _option("partitions", "N", "For new topics, unless the events topic exists.", min=1, max=10_000)
    ] = DEFAULT_PARTITIONS,
    replication: Annotated[
        int | None,
        _option("replication", "N", "For new topics: 3 unless there are fewer brokers.", min=1, max=100),
    ] = None,
    min_insync_replicas: Annotated[
        int | None,
        _option("min-insync-replicas", "N", "For new topics: 2 with three copies, else 1.", min=1, max=100),
    ] = None,
    compression: Annotated[
        str | None,
        _option("compression", "NAME", "none, gzip, snappy, lz4 or zstd. By default, only workers compress."),
    ] = None,
    max_request_bytes: Annotated[
        int | None,
        _option("max-request-bytes", "N", "Write no more at once, and refuse larger events.", min=1),
    ] = None,
    security_protocol: Annotated[
        str | None,
        _secure(
            "security-protocol",
            "NAME",
            "PLAINTEXT, SSL, SASL_SSL or SASL_PLAINTEXT. A login means SASL_SSL, and a TLS file SSL.",
        ),
    ] = None,
    tls_ca: Annotated[
        str | None, _secure("tls-ca", "FILE", "Trust these authorities (PEM), not the system's.")
    ] = None,
    tls_cert: Annotated[str | None, _secure("tls-cert", "FILE", "A client certificate (PEM).")] = None,
    tls_key: Annotated[str | None, _secure("tls-key", "FILE", "Its key, if in another file.")] = None,
    tls_key_password_file: Annotated[
        str | None, _secure("tls-key-password-file", "FILE", "Or set SPIRALWATCH_TLS_KEY_PASSWORD.")
    ] = None,
    sasl_mechanism: Annotated[
        str | None,
        _secure("sasl-mechanism", "NAME", "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."),
    ] = None,
    sasl_username: Annotated[str | None, _secure("sasl-username", "NAME", "Who logs in.")] = None,
    sasl_password_file: Annotated[
        str | None, _secure("sasl-password-file", "FILE", "Or set SPIRALWATCH_SASL_PASSWORD.")
    ] = None,
    oauth_token_url: Annotated[
        str | None, _secure("oauth-token-url", "URL", "The issuer's token endpoint.")
    ] = None,
    oauth_client_id: Annotated[
        str | None, _secure("oauth-client-id", "NAME", "Who asks it for tokens.")
    ] = None,
    oauth_client_secret_file: Annotated[
        str | None, _secure("oauth-client-secret-file", "FILE", "Or set SPIRALWATCH_OAUTH_CLIENT_SECRET.")
    ] = None,
    oauth_scope: Annotated[str | None, _secure("oauth-scope", "SCOPES", "With spaces between.")] = None,
    oauth_ca: Annotated[str | None, _secure("oauth-ca", "FILE", "As --tls-ca, for the issuer.")] = None,
    oauth_token_file: Annotated[
        str | None, _secure("oauth-token-file", "FILE", "In place of an issuer. Read at each login.")
    ] = None,
    sasl_extensions: Annotated[
        str | None, _secure("sasl-extensions", "PAIRS", "NAME=VALUE, with commas. Sent with the token.")
    ] = None,
    aws_region: Annotated[
        str | None, _secure("aws-region", "NAME", "Else that in the broker's name, or AWS_REGION.")
    ] = None,
) -> None:
    """Only the signature is used. Each name is an override of `KafkaSettings.from_environment`."""


def _settings_for(options: _KafkaOptions, values: dict[str, Any]) -> KafkaSettings | None:
    if not values["broker"] and options.without_broker == "fail":
        fail(NO_BROKER)
    if not values["broker"] and options.without_broker == "none":
        return None
    try:
        settings = KafkaSettings.from_environment(**values | {"broker": values["broker"] or ""})
    except InvalidSettings as error:
        fail(str(error))
    return replace(settings, role=options.roles[0])


def _check_read_access(settings: KafkaSettings, roles: tuple[Role, ...]) -> None:
    """Kafka hides a topic from whoever may not read it, so a reader would take it for missing."""
    for role in roles:
        if role in _READING_ROLES:
            import asyncio

            from spiralwatch.kafka.topics import require_access

            asyncio.run(require_access(replace(settings, role=role)))


def _with_settings(command: Command, options: _KafkaOptions) -> Command:
    flags = inspect.signature(_flags).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        settings = _settings_for(options, {name: arguments.pop(name) for name in flags})
        try:
            if settings and settings.broker:
                _check_read_access(settings, options.roles)
            command(kafka=settings, **arguments)
        except KafkaProblem as problem:
            fail(str(problem), KAFKA_PROBLEM)

    # Typer builds the command line from these two.
    parameters = [*(parameter for name, parameter in own.items() if name != "kafka"), *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
