"""`spiralwatch send`: files of events into Kafka."""

import asyncio
from typing import Annotated

import typer

from spiralwatch.cli.background import read_in_background
from spiralwatch.cli.common import BAD_INPUT, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.settings import KafkaSettings

app = typer.Typer()


@app.command()
@kafka_options
def send(
    kafka: KafkaSettings,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Events, transcripts or folders of them; - is standard input."
        ),
    ],
) -> None:
    """Send files of events to Kafka. Bad lines are named, the rest are sent, and the exit code is 2."""
    from spiralwatch.views.signals import plural

    sent, refused = asyncio.run(_send(kafka, files))
    typer.echo(f"Sent {plural(sent, 'event')} to {kafka.topics.events}.")
    if refused:
        warn(f"{plural(refused, 'problem')} in the input")
        raise typer.Exit(BAD_INPUT)


async def _send(kafka: KafkaSettings, files: list[str]) -> tuple[int, int]:
    from spiralwatch.formats import BadRecord, read_events
    from spiralwatch.kafka.sender import EventSender
    from spiralwatch.model.codec import InvalidEvent

    refused = 0
    async with EventSender(kafka) as sender:
        async for item in read_in_background(read_events(files, on_note=warn)):
            if isinstance(item, BadRecord):
                warn(str(item))
                refused += 1
                continue
            try:
                await sender.send(item)
            except InvalidEvent as error:
                warn(f"session {item.session_id}: {error}")
                refused += 1
    return sender.acknowledged, refused
