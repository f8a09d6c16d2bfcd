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
from spiralwatch.cli.help_pages import KAFKA, KAFKA_SECURITY, KAFKA_TOPICS
from spiralwatch.kafka.errors import InvalidSettings, KafkaProblem
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import (
    DEFAULT_PARTITIONS,
    MIN_REQUEST_BYTES,
    NO_BROKER,
    KafkaSettings,
    TopicNames,
)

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


def _option(name: str, metavar: str, text: str, panel: str = KAFKA_TOPICS, **limits: Any) -> Any:
    return setting(name, metavar, text, rich_help_panel=panel, **limits)


_secure = functools.partial(_option, panel=KAFKA_SECURITY)


def _flags(
    *,
    broker: Annotated[
        str | None,
        _option("broker", "HOST:PORT", "A Kafka broker, or several with commas between them.", KAFKA),
    ] = None,
    namespace: Annotated[
        str | None,
        _option(
            "namespace",
            "NAME",
            "A prefix for every topic and the consumer group: staging gives staging.agent.events.",
            KAFKA,
        ),
    ] = None,
    events_topic: Annotated[
        str, _option("events-topic", "NAME", "The topic of agents' events, keyed by session.")
    ] = TopicNames.events,
    intake_topics: Annotated[
        str,
        _option(
            "intake-topics",
            "NAMES",
            "Topics whose events workers forward to the events topic, with commas between them. '' "
            "means none.",
        ),
    ] = ",".join(TopicNames.intake),
    otlp_topics: Annotated[
        str | None,
        _option(
            "otlp-topics",
            "NAMES",
            "Topics of OpenTelemetry spans or logs, with commas between them, such as otlp_spans,otlp_logs.",
        ),
    ] = None,
    alerts_topic: Annotated[str, _option("alerts-topic", "NAME", "The topic of alerts.")] = TopicNames.alerts,
    advice_topic: Annotated[
        str, _option("advice-topic", "NAME", "The topic of every other signal.")
    ] = TopicNames.advice,
    dead_letters_topic: Annotated[
        str, _option("dead-letters-topic", "NAME", "The topic that says which records were refused, and why.")
    ] = TopicNames.dead_letters,
    state_topic: Annotated[
        str, _option("state-topic", "NAME", "The topic in which workers keep the state of sessions.")
    ] = TopicNames.state,
    status_topic: Annotated[
        str | None,
        _option(
            "status-topic",
            "NAME",
            "The topic of each session's status. Default: spiralwatch.status or, with --advice-topic "
            "NAME, NAME.status.",
        ),
    ] = None,
    policy_topic: Annotated[
        str | None,
        _option(
            "policy-topic",
            "NAME",
            "The topic of applied policies and mutes. Default: spiralwatch.policy or, with "
            "--advice-topic NAME, NAME.policy.",
        ),
    ] = None,
    group: Annotated[
        str, _option("group", "NAME", "The workers' consumer group.")
    ] = KafkaSettings.base_group,
    partitions: Annotated[
        int,
        _option(
            "partitions",
            "N",
            "Partitions of each new topic, unless the events topic exists already. No more workers "
            "than this can be busy.",
            min=1,
            max=10_000,
        ),
    ] = DEFAULT_PARTITIONS,
    replication: Annotated[
        int | None,
        _option(
            "replication",
            "N",
            "Copies of each new topic: by default 3, or the number of brokers if that is fewer.",
            min=1,
            max=100,
        ),
    ] = None,
    min_insync_replicas: Annotated[
        int | None,
        _option(
            "min-insync-replicas",
            "N",
            "Copies that must have a write, in each new topic: by default 2 with three copies or "
            "more, else 1.",
            min=1,
            max=100,
        ),
    ] = None,
    compression: Annotated[
        str | None,
        _option(
            "compression",
            "NAME",
            "none, gzip, snappy, lz4 or zstd, for all that this process writes. By default workers "
            "use snappy, and zstd for state, and other commands use none.",
        ),
    ] = None,
    max_request_bytes: Annotated[
        int | None,
        _option(
            "max-request-bytes",
            "N",
            f"The largest write to a broker: at least {MIN_REQUEST_BYTES}. An event must be 5120 bytes "
            "under it, before compression. Default: no limit.",
            min=1,
        ),
    ] = None,
    security_protocol: Annotated[
        str | None,
        _secure(
            "security-protocol",
            "NAME",
            "PLAINTEXT, SSL, SASL_SSL or SASL_PLAINTEXT. Default: SASL_SSL with a login, SSL with a "
            "TLS file, else PLAINTEXT. The broker's certificate and host name are always verified.",
        ),
    ] = None,
    tls_ca: Annotated[
        str | None, _secure("tls-ca", "FILE", "A PEM file of authorities to trust, in place of the system's.")
    ] = None,
    tls_cert: Annotated[
        str | None, _secure("tls-cert", "FILE", "The client's certificate, as PEM, for mutual TLS.")
    ] = None,
    tls_key: Annotated[
        str | None,
        _secure("tls-key", "FILE", "The client's key, as PEM, if it is not in the certificate's file."),
    ] = None,
    tls_key_password_file: Annotated[
        str | None,
        _secure(
            "tls-key-password-file",
            "FILE",
            "A file with the password of an encrypted key. Or put the password in "
            "SPIRALWATCH_TLS_KEY_PASSWORD.",
        ),
    ] = None,
    sasl_mechanism: Annotated[
        str | None,
        _secure(
            "sasl-mechanism",
            "NAME",
            "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM. A setting that the "
            "mechanism would ignore is refused.",
        ),
    ] = None,
    sasl_username: Annotated[str | None, _secure("sasl-username", "NAME", "The user who logs in.")] = None,
    sasl_password_file: Annotated[
        str | None,
        _secure(
            "sasl-password-file",
            "FILE",
            "A file with the user's password. Or put the password in SPIRALWATCH_SASL_PASSWORD.",
        ),
    ] = None,
    oauth_token_url: Annotated[
        str | None,
        _secure(
            "oauth-token-url",
            "URL",
            "The issuer's endpoint for the client credentials grant. It must be https:// unless it is "
            "on loopback. No redirect is followed. HTTPS_PROXY is honoured.",
        ),
    ] = None,
    oauth_client_id: Annotated[
        str | None, _secure("oauth-client-id", "NAME", "The client that asks the issuer for tokens.")
    ] = None,
    oauth_client_secret_file: Annotated[
        str | None,
        _secure(
            "oauth-client-secret-file",
            "FILE",
            "A file with the client's secret. Or put the secret in SPIRALWATCH_OAUTH_CLIENT_SECRET.",
        ),
    ] = None,
    oauth_scope: Annotated[
        str | None, _secure("oauth-scope", "SCOPES", "The scopes to ask for, with spaces between them.")
    ] = None,
    oauth_ca: Annotated[
        str | None,
        _secure(
            "oauth-ca", "FILE", "A PEM file of authorities to trust for the issuer, in place of the system's."
        ),
    ] = None,
    oauth_token_file: Annotated[
        str | None,
        _secure(
            "oauth-token-file",
            "FILE",
            "In place of an issuer: a file with one token, which something else rotates. It is read "
            "at each login.",
        ),
    ] = None,
    sasl_extensions: Annotated[
        str | None,
        _secure(
            "sasl-extensions",
            "PAIRS",
            "NAME=VALUE pairs with commas between them, sent to the broker with the token.",
        ),
    ] = None,
    aws_region: Annotated[
        str | None,
        _secure(
            "aws-region",
            "NAME",
            "The region for AWS_MSK_IAM. Default: the one in the broker's name, or else AWS_REGION.",
        ),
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

    return with_parameters(run, [*(one for name, one in own.items() if name != "kafka"), *flags.values()])


def with_parameters(command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Typer builds the command line from these two attributes."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
