"""`spiralwatch control`: an operator's answer to a session."""

import asyncio
import uuid
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import fail
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.model.events import Event

app = typer.Typer()


@app.command()
@kafka_options
def control(
    kafka: KafkaSettings,
    session: Annotated[str, typer.Argument(metavar="SESSION", help="The session's id.")],
    command: Annotated[
        str,
        typer.Argument(
            metavar="COMMAND",
            help="continue, accept, skip or halt; or one such as deeper or approve.",
        ),
    ],
    stage: Annotated[str | None, typer.Option(help="The stage that a pipeline's command is about.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who is answering.")] = None,
) -> None:
    """Answer an escalation, or halt a session."""
    from spiralwatch.model.codec import InvalidEvent, parse_event

    fields = {"type": "control", "session_id": session, "command": command, "stage": stage, "by": by}
    try:
        event = parse_event(fields | {"event_id": str(uuid.uuid4()), "time": datetime.now(UTC)})
    except InvalidEvent as error:
        fail(str(error))
    asyncio.run(_send(kafka, event))
    typer.echo(f"Sent {command} to session {printable(session)}.")


async def _send(kafka: KafkaSettings, event: "Event") -> None:
    from spiralwatch.kafka.sender import EventSender

    async with EventSender(kafka) as sender:
        await sender.send(event)
