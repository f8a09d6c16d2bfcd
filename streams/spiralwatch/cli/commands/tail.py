"""`spiralwatch tail`: signals as they are published."""

import asyncio
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from spiralwatch.model.signals import Signal

app = typer.Typer()


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"


@app.command()
@kafka_options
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
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_follow(kafka, from_beginning, _renderer(output)))
    except BrokenPipeError:
        # `head` has seen enough. Python flushes once more at exit, and must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _renderer(output: Format) -> Callable[["Signal"], str]:
    from rich.console import Console

    from spiralwatch.cli.signal_view import render_signal

    console = Console(soft_wrap=True)

    def as_text(signal: "Signal") -> str:
        with console.capture() as captured:
            console.print(render_signal(signal))
        return captured.get()

    def as_json(signal: "Signal") -> str:
        # Escaping all but ASCII keeps control and direction characters off the terminal.
        return json.dumps(signal.model_dump(mode="json"), separators=(",", ":")) + "\n"

    return as_json if output is Format.JSONL else as_text


async def _follow(kafka: KafkaSettings, from_beginning: bool, render: Callable[["Signal"], str]) -> None:
    from spiralwatch.kafka.signal_reader import SignalReader

    async with SignalReader(kafka, from_beginning=from_beginning, notify=warn) as reader:
        warn(f"following {kafka.topics.alerts} and {kafka.topics.advice}; Ctrl-C stops")
        while True:
            sys.stdout.writelines(map(render, await reader.poll()))
            sys.stdout.flush()
