"""`spiralwatch control`: an operator's answer to a session, a group, or all of an agent's open episodes."""

import asyncio
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, NoReturn, cast, get_args

import typer

from spiralwatch.cli.common import fail, is_a_flag, setting, warn
from spiralwatch.cli.kafka_options import KAFKA_PROBLEM, optional_kafka_options
from spiralwatch.http_client import TOKEN_VARIABLE
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import NO_BROKER, KafkaSettings
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.model.api import SessionDetail
    from spiralwatch.model.events import Control
    from spiralwatch.model.signals import Alert
    from spiralwatch.model.status import SessionStatus

NOT_APPLIED = 3
_STILL_WAITING = "it waits in Kafka until one does, so check that workers run and keep up"

app = typer.Typer()


@app.command()
@optional_kafka_options
def control(
    context: typer.Context,
    kafka: KafkaSettings | None,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[SESSION] COMMAND",
            help="A session's id or a group's address, unless --agent or --group-id is given. "
            "Then continue, accept, skip, halt or false_alarm; "
            "or, for one session, a command such as deeper or approve.",
        ),
    ],
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="Answer all of this agent's open episodes.")
    ] = None,
    group_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Command the sessions with this group_id, later ones included."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be sent, and stop.")] = False,
    stage: Annotated[str | None, typer.Option(help="The stage that a pipeline's command is about.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who is answering.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    episode: Annotated[
        str | None, typer.Option(metavar="ID", help="The episode that was a false alarm, if not the latest.")
    ] = None,
    url: Annotated[
        str | None, setting("url", "URL", f"A server, in place of --broker. It takes {TOKEN_VARIABLE}.")
    ] = None,
    wait: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for a worker to apply it.")
    ] = 10,
    force: Annotated[
        bool, typer.Option("--force", help="If the id is unknown or has ended, command its next run.")
    ] = False,
) -> None:
    """Answer an escalation, take back a false alarm, or halt a session or a group. Waits until it holds."""
    from spiralwatch.cli.fleet_options import login_name
    from spiralwatch.model.events import FALSE_ALARM
    from spiralwatch.text.quantities import plural
    from spiralwatch.views.signals import describe_subject

    fleet = _fleet(context, kafka, url)
    session, command = _session_and_command(words, agent, group_id)
    if episode is not None and (command != FALSE_ALARM or session is None):
        fail("--episode goes with one session's false_alarm")
    if session is not None:
        sessions, whom = [session], describe_subject(session, noun="session ")
    elif isinstance(fleet, str):
        fail("--agent needs --broker; through a server, name one session or group")
    elif sessions := _list_spiralling(fleet, agent or ""):
        whom = f"{plural(len(sessions), 'session')} of {printable(agent or '')}"
    else:
        typer.echo(f"The agent {printable(agent or '')} has no open episodes. Nothing was sent.")
        return
    if command == FALSE_ALARM and by is None:  # It goes into the history, as a mute goes into its log.
        by = login_name()
    fields = {"command": command, "stage": stage, "by": by, "note": note, "episode_id": episode}
    events = [_event(session, fields | {"if_running": not force}) for session in sessions]
    if dry_run:
        typer.echo(f"Would send {command} to {whom}.")
        return
    phases = _send_to_server(fleet, events[0]) if isinstance(fleet, str) else _send(fleet, events, wait)
    typer.echo(f"Sent {command} to {whom}.")
    if phases is None:
        warn("it takes effect once a worker applies it, if the session is running")
        return
    warn(f"applied; now {', '.join(sorted(phases))}")
    if command == FALSE_ALARM:
        _offer_mutes(fleet, events)


def _fleet(context: typer.Context, kafka: KafkaSettings | None, url: str | None) -> KafkaSettings | str:
    """The broker wins over SPIRALWATCH_URL, which is often set for agents' sake."""
    if is_a_flag(context, "url"):
        if is_a_flag(context, "broker"):
            fail("give either --url or --broker, not both")
        return url or fail("--url is empty; give an address, or leave the flag out")
    return kafka or url or fail(f"{NO_BROKER}, or a server with --url")


def _session_and_command(words: list[str], agent: str | None, group_id: str | None) -> tuple[str | None, str]:
    """With --agent there is no session."""
    from spiralwatch.model.events import ANSWERS, FALSE_ALARM, Command
    from spiralwatch.model.groups import address_of, is_address

    if len(words) + (agent is not None) + (group_id is not None) != 2 or group_id == "":
        fail(
            "give SESSION COMMAND, --agent NAME COMMAND or --group-id ID COMMAND, "
            "as in `spiralwatch control run-42 halt`"
        )
    answers = (*ANSWERS, FALSE_ALARM)
    first, command = (FALSE_ALARM if word == "false-alarm" else word for word in (words[0], words[-1]))
    if group_id:
        return group_id if is_address(group_id) else address_of("group", group_id), command
    if agent is not None:
        if command not in answers:
            fail(f"{command!r} does not answer an episode; with --agent, give one of {', '.join(answers)}")
        return None, command
    if first in answers and command not in get_args(Command):
        fail(f"the session comes first: give SESSION {first}")
    return words[0], command


def _send(kafka: KafkaSettings, events: list["Control"], wait: float) -> set[str] | None:
    """The phases that the sessions are then in, if they can be known."""
    from spiralwatch.kafka.control import send_commands

    if (after := asyncio.run(send_commands(kafka, events, wait, warn))) is None:
        return None
    _check_outcome(events, after, wait)
    return {status.phase for status in after.values()}


def _send_to_server(url: str, event: "Control") -> set[str]:
    from spiralwatch.cli.calling import call_for
    from spiralwatch.model.api import CommandReceipt, session_path

    path = f"{session_path(event.session_id)}/control?force={not event.if_running}"
    before = _detail(url, event.session_id)
    is_running = before.phase not in ("unknown", "ended")
    if event.if_running and not is_running and event.command != "false_alarm":
        _fail_as_not_running(event, f"the session {'has ended' if before.phase == 'ended' else 'is unknown'}")
    receipt = call_for(CommandReceipt, url, "POST", path, event)
    if receipt.refusal:
        fail(f"{event.session_id}: {receipt.refusal}", NOT_APPLIED)
    if not receipt.applied:
        fail(f"no worker has applied {event.command} yet; {_STILL_WAITING}", KAFKA_PROBLEM)
    return {_detail(url, event.session_id).phase}


def _detail(url: str, session: str) -> "SessionDetail":
    from spiralwatch.cli.calling import call_for
    from spiralwatch.model.api import SessionDetail, session_path

    return call_for(SessionDetail, url, "GET", session_path(session))


def _offer_mutes(fleet: KafkaSettings | str, events: list["Control"]) -> None:
    from spiralwatch.views.mute_lines import mute_lines

    if isinstance(fleet, str):
        signals, place = _detail(fleet, events[0].session_id).history[::-1], ["--url", fleet]
    else:
        from spiralwatch.kafka.alert_log import recent_alerts

        place = ["--broker", fleet.broker, *(["--namespace", fleet.namespace] if fleet.namespace else [])]
        try:
            signals = asyncio.run(recent_alerts(fleet, warn))
        except KafkaProblem:  # The command itself has been applied.
            return
    if lines := list(mute_lines(events, signals, place)):
        typer.echo(
            "\n  ".join(["To keep it from coming back for a week (each flag narrows the mute):", *lines])
        )


def _check_outcome(events: list["Control"], after: dict[str, "SessionStatus"], wait: float) -> None:
    """Fail unless every session took the command. Of several, one that has just ended needs none."""
    command, sessions = events[0].command, [event.session_id for event in events]
    if late := [session for session in sessions if session not in after]:
        whom = f"{len(late)} of the {len(sessions)} sessions" if sessions[1:] else f"session {late[0]}"
        fail(f"no worker has applied {command} to {whom} in {wait:g} s; {_STILL_WAITING}", KAFKA_PROBLEM)
    for event in events:
        status = after[event.session_id]
        if not (why := status.why_not_applied(event)):
            continue
        if status.is_running or command == "false_alarm":
            fail(f"{event.session_id}: {why}", NOT_APPLIED)
        if len(events) == 1:
            _fail_as_not_running(event, why)


def _fail_as_not_running(event: "Control", why: str) -> NoReturn:
    code = 0 if event.command == "continue" else NOT_APPLIED  # there is no halt, which is what was wanted
    fail(f"{event.session_id}: {why}; --force commands its next run", code)


def _list_spiralling(kafka: KafkaSettings, agent: str) -> list[str]:
    """A session may have two open episodes, and one answer serves both."""
    from spiralwatch.kafka.control import looping_sessions

    if (statuses := asyncio.run(looping_sessions(kafka, agent, warn))) is not None:
        found = {status.session_id: (status.severity, status.patterns) for status in statuses}
    else:
        found = {
            alert.session_id: (alert.severity, [match.pattern for match in alert.patterns])
            for alert in asyncio.run(_open_episodes(kafka, agent))
        }
    for session, (severity, patterns) in sorted(found.items()):
        typer.echo(printable(f"{session}  {severity}  {', '.join(patterns)}"))
    return sorted(found)


async def _open_episodes(kafka: KafkaSettings, agent: str) -> list["Alert"]:
    from spiralwatch.kafka.alert_log import open_alert_log, open_episodes
    from spiralwatch.kafka.topics import require_access

    await require_access(replace(kafka, role=Role.READER))
    async with open_alert_log(kafka, warn) as log:
        if not await log.attach():
            raise KafkaProblem(f"the topic {kafka.topics.alerts} does not exist; check --namespace")
        return await open_episodes(log, agent)


def _event(session: str, command: Mapping[str, object]) -> "Control":
    from spiralwatch.model.codec import InvalidEvent, parse_event

    stamps = {"event_id": str(uuid.uuid4()), "time": datetime.now(UTC)}
    try:
        return cast("Control", parse_event({"type": "control", "session_id": session, **command, **stamps}))
    except InvalidEvent as error:
        fail(str(error))
