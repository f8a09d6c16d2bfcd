"""`spiralwatch control`: an operator's answer to a session, or to all of an agent's open episodes."""

import asyncio
import sys
import uuid
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from spiralwatch.cli.common import fail, warn
from spiralwatch.cli.kafka_options import kafka_options
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.model.events import Event
    from spiralwatch.model.signals import Alert

app = typer.Typer()


@app.command()
@kafka_options
def control(
    kafka: KafkaSettings,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[SESSION] COMMAND",
            help="A session's id, unless --agent is given. Then continue, accept, skip or halt; "
            "or, for one session, a command such as deeper or approve.",
        ),
    ],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Answer all of this agent's open episodes.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be sent, and stop.")] = False,
    stage: Annotated[str | None, typer.Option(help="The stage that a pipeline's command is about.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who is answering.")] = None,
) -> None:
    """Answer an escalation, or halt a session."""
    from spiralwatch.model.events import ANSWERS, Command
    from spiralwatch.views.signals import plural

    if len(words) != (2 if agent is None else 1):
        fail("give SESSION COMMAND, or --agent NAME COMMAND, as in `spiralwatch control run-42 halt`")
    command = words[-1]
    if agent is None:
        if words[0] in ANSWERS and command not in get_args(Command):
            fail(f"the session comes first: give SESSION {words[0]}")
        sessions, whom = words[:1], f"session {printable(words[0])}"
    else:
        if command not in ANSWERS:
            fail(f"{command!r} does not answer an episode; with --agent, give one of {', '.join(ANSWERS)}")
        sessions = _list_spiralling(kafka, agent)
        if not sessions:
            typer.echo(f"The agent {printable(agent)} has no open episodes. Nothing was sent.")
            return
        whom = f"{plural(len(sessions), 'session')} of {printable(agent)}"
    events = [_event(session, command, stage, by) for session in sessions]
    if not dry_run:
        asyncio.run(_send(kafka, events))
    typer.echo(f"{'Would send' if dry_run else 'Sent'} {command} to {whom}.")
    if not dry_run and sys.stderr.isatty():
        warn("it takes effect once a worker applies it, which `spiralwatch tail --from-beginning` shows")


def _list_spiralling(kafka: KafkaSettings, agent: str) -> list[str]:
    """A session may have two open episodes, and one answer serves both."""
    latest = {alert.session_id: alert for alert in asyncio.run(_open_episodes(kafka, agent))}
    for session, alert in sorted(latest.items()):
        patterns = ", ".join(match.pattern for match in alert.patterns)
        typer.echo(printable(f"{session}  {alert.severity}  {patterns}"))
    return sorted(latest)


async def _open_episodes(kafka: KafkaSettings, agent: str) -> list["Alert"]:
    from spiralwatch.kafka.alert_log import open_alert_log, open_episodes
    from spiralwatch.kafka.topics import require_access

    await require_access(replace(kafka, role=Role.READER))
    async with open_alert_log(kafka, warn) as log:
        if not await log.attach():
            raise KafkaProblem(f"the topic {kafka.topics.alerts} does not exist; check --namespace")
        return await open_episodes(log, agent)


def _event(session: str, command: str, stage: str | None, by: str | None) -> "Event":
    from spiralwatch.model.codec import InvalidEvent, parse_event

    fields = {"type": "control", "session_id": session, "command": command, "stage": stage, "by": by}
    try:
        return parse_event(fields | {"event_id": str(uuid.uuid4()), "time": datetime.now(UTC)})
    except InvalidEvent as error:
        fail(str(error))


async def _send(kafka: KafkaSettings, events: list["Event"]) -> None:
    from spiralwatch.kafka.sender import EventSender

    async with EventSender(kafka) as sender:
        for event in events:
            await sender.send(event)
