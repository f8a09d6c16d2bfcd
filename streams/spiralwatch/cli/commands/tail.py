"""`spiralwatch tail`: signals as they are published."""

import asyncio
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

import typer

from spiralwatch.cli.common import warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


@app.command()
@kafka_options.acting_as(Role.READER)
def tail(
    kafka: KafkaSettings,
    output: Annotated[
        Format, typer.Option("--format", help="For people, or one signal a line.")
    ] = Format.TEXT,
    from_beginning: Annotated[
        bool, typer.Option("--from-beginning", help="Start with the oldest signals that Kafka holds.")
    ] = False,
) -> None:
    """Follow alerts and advice until Ctrl-C."""
    from spiralwatch.views.output import quiet_on_closed_pipe

    with quiet_on_closed_pipe(), suppress(KeyboardInterrupt):
        asyncio.run(_follow(kafka, output, from_beginning))


async def _follow(kafka: KafkaSettings, output: Format, from_beginning: bool) -> None:
    from spiralwatch.kafka.signal_reader import SignalReader
    from spiralwatch.model.codec import encode_signal
    from spiralwatch.views.output import plain_console, write_json_line
    from spiralwatch.views.signals import render_signal

    console = plain_console()
    async with SignalReader(kafka, from_beginning=from_beginning, notify=warn) as reader:
        warn(f"following {kafka.topics.alerts} and {kafka.topics.advice}; Ctrl-C stops")
        async for signal in reader:
            if output is Format.JSONL:
                write_json_line(encode_signal(signal))
            else:
                console.print(render_signal(signal))
