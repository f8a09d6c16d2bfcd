"""`spiralwatch tail`: signals as they are published."""

import asyncio
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spiralwatch.cli.common import fail, label_pairs_or_fail, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from spiralwatch.views.signal_filter import SignalFilter

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


def _filter(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Filters")


@app.command()
@kafka_options.acting_as(Role.READER)
def tail(
    kafka: KafkaSettings,
    output: Annotated[
        Format, typer.Option("--format", help="Text for people, or each signal as a line of JSON.")
    ] = Format.TEXT,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", help="Start with the oldest signals that Kafka holds.")
    ] = False,
    agents: Annotated[list[str] | None, _filter("--agent", "NAME", "Only this agent's signals.")] = None,
    labels: Annotated[
        list[str] | None,
        _filter(
            "--label",
            "NAME=VALUE",
            "Only signals with this label. Labels with different names must all match.",
        ),
    ] = None,
    sessions: Annotated[
        list[str] | None,
        _filter("--session", "ID", "Only this session's signals or, given a group's address, that group's."),
    ] = None,
    patterns: Annotated[
        list[str] | None, _filter("--pattern", "NAME", "Only alerts that name this pattern.")
    ] = None,
    severities: Annotated[
        list[str] | None, _filter("--severity", "NAME", "Only alerts of this severity: warning or critical.")
    ] = None,
    types: Annotated[
        list[str] | None,
        _filter("--type", "NAME", "Only signals of this type, such as spiral_cleared or advice."),
    ] = None,
) -> None:
    """Follow alerts and advice on Kafka, until Ctrl-C.

    A signal must match every filter. Repeat a filter to allow more values. In a name or an id, * stands
    for any text.

    Examples:
      spiralwatch tail --broker localhost:9092
      spiralwatch tail --broker localhost:9092 --agent 'coder*' --severity critical

    Exit codes:
      1    Kafka could not be reached, or refused a request.
      141  The reader of standard output went away, as `head` does.
    """
    from spiralwatch.metrics.labels import SEVERITIES, SIGNAL_TYPES
    from spiralwatch.notify.matching import Match
    from spiralwatch.views.output import quiet_on_closed_pipe
    from spiralwatch.views.signal_filter import SignalFilter

    match = Match(
        agent=tuple(agents or ()),
        labels=_values_by_name(labels or []),
        pattern=tuple(patterns or ()),
        severity=_chosen("--severity", severities, SEVERITIES),
    )
    wanted = SignalFilter(match, tuple(sessions or ()), _chosen("--type", types, SIGNAL_TYPES))
    for doubt in match.doubts():
        warn(doubt)
    with quiet_on_closed_pipe(), suppress(KeyboardInterrupt):
        asyncio.run(_follow(kafka, output, from_beginning, wanted))


def _values_by_name(labels: list[str]) -> dict[str, tuple[str, ...]]:
    values: dict[str, tuple[str, ...]] = {}
    for label in labels:  # one at a time, since here a name may have several values
        [(name, value)] = label_pairs_or_fail([label]).items()
        values[name] = (*values.get(name, ()), value)
    return values


def _chosen(flag: str, given: list[str] | None, known: tuple[str, ...]) -> tuple[Any, ...]:
    from spiralwatch.formats.spellings import snake_case

    for text in given or ():
        if snake_case(text) not in known:
            fail(f"{flag} is one of {', '.join(known)}, and not {text!r:.70}")
    return tuple(map(snake_case, given or ()))


async def _follow(kafka: KafkaSettings, output: Format, from_beginning: bool, wanted: "SignalFilter") -> None:
    from spiralwatch.kafka.signal_reader import SignalReader
    from spiralwatch.model.codec import encode_signal
    from spiralwatch.views.output import plain_console, write_json_line
    from spiralwatch.views.signals import render_signal

    console = plain_console()
    async with SignalReader(kafka, from_beginning=from_beginning, notify=warn) as reader:
        start = "" if from_beginning else " from now on (--from-beginning shows earlier ones too)"
        warn(f"following {kafka.topics.alerts} and {kafka.topics.advice}{start}; Ctrl-C stops")
        async for signal in reader:
            if not wanted.shows(signal):
                continue
            if output is Format.JSONL:
                write_json_line(encode_signal(signal))
            else:
                console.print(render_signal(signal))
