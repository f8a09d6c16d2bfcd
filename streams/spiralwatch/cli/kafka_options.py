"""The flags and variables of every command that talks to Kafka.

    @app.command()
    @kafka_options
    def example(kafka: KafkaSettings, other: OtherOption = False) -> None: ...

The command's `kafka` parameter becomes the parameters of `_read_settings`. A KafkaProblem that
the command raises is printed as one line.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from spiralwatch.cli.common import fail
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import DEFAULT_PARTITIONS, InvalidSettings, KafkaSettings, TopicNames

KAFKA_PROBLEM = 1

Command = Callable[..., None]


def kafka_options(command: Command) -> Command:
    """Pass `kafka`, a KafkaSettings. --broker is required."""
    return _with_settings(command, broker_required=True)


def optional_kafka_options(command: Command) -> Command:
    """Pass `kafka`, a KafkaSettings, or None when there is no --broker."""
    return _with_settings(command, broker_required=False)


def _option(name: str, metavar: str, text: str, **limits: Any) -> Any:
    variable = "SPIRALWATCH_" + name.upper().replace("-", "_")
    return typer.Option(
        f"--{name}", envvar=variable, metavar=metavar, help=text, rich_help_panel="Kafka", **limits
    )


def _read_settings(
    *,
    broker: Annotated[str | None, _option("broker", "HOST:PORT", "One or more, with commas.")] = None,
    namespace: Annotated[
        str | None, _option("namespace", "NAME", "Put NAME. before every topic and the group.")
    ] = None,
    events_topic: Annotated[str, _option("events-topic", "NAME", "Agents' events.")] = TopicNames.events,
    intake_topics: Annotated[
        str, _option("intake-topics", "NAMES", "Topics forwarded to the events topic, with commas.")
    ] = ",".join(TopicNames.intake),
    alerts_topic: Annotated[str, _option("alerts-topic", "NAME", "Alerts.")] = TopicNames.alerts,
    advice_topic: Annotated[str, _option("advice-topic", "NAME", "Other signals.")] = TopicNames.advice,
    dead_letters_topic: Annotated[
        str, _option("dead-letters-topic", "NAME", "Refused records.")
    ] = TopicNames.dead_letters,
    state_topic: Annotated[str, _option("state-topic", "NAME", "Session state.")] = TopicNames.state,
    group: Annotated[str, _option("group", "NAME", "The workers' group.")] = KafkaSettings.base_group,
    partitions: Annotated[
        int, _option("partitions", "N", "For new topics, unless the events topic exists.", min=1, max=10_000)
    ] = DEFAULT_PARTITIONS,
    replication: Annotated[
        int | None,
        _option("replication", "N", "For new topics: 3 unless there are fewer brokers.", min=1, max=100),
    ] = None,
) -> KafkaSettings | None:
    if not broker:
        return None
    return KafkaSettings(
        broker=broker,
        namespace=namespace or "",
        base_topics=TopicNames(
            events=events_topic,
            intake=tuple(name.strip() for name in intake_topics.split(",") if name.strip()),
            alerts=alerts_topic,
            advice=advice_topic,
            dead_letters=dead_letters_topic,
            state=state_topic,
        ),
        base_group=group,
        partitions=partitions,
        replication=replication,
    )


def _with_settings(command: Command, *, broker_required: bool) -> Command:
    flags = inspect.signature(_read_settings).parameters
    own = inspect.signature(command, eval_str=True).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            settings = _read_settings(**{name: arguments.pop(name) for name in flags})
        except InvalidSettings as error:
            fail(str(error))
        if settings is None and broker_required:
            fail("name a Kafka broker with --broker HOST:PORT or SPIRALWATCH_BROKER")
        try:
            command(kafka=settings, **arguments)
        except KafkaProblem as problem:
            fail(str(problem), KAFKA_PROBLEM)

    # Typer builds the command line from these two.
    parameters = [*(parameter for name, parameter in own.items() if name != "kafka"), *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
