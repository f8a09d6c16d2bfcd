"""`spiralwatch control`: an operator's answer to a session, a group, or all of an agent's open episodes."""

import asyncio
import shlex
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, NoReturn, cast, get_args

import typer

from spiralwatch.cli.common import fail, is_a_flag, login_name, setting, warn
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
_MAY_BE_DROPPED = (
    "It is dropped if the session is unknown or has ended by then; "
    "send it with --force to keep it for the next run"
)
_MEANT = {"stop": "halt", "kill": "halt", "abort": "halt", "cancel": "halt", "resume": "continue"}

app = typer.Typer()


@app.command()
@optional_kafka_options
def control(
    context: typer.Context,
    kafka: KafkaSettings | None,
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[SESSION] ANSWER",
            help="A session's id or a group's address, unless --agent or --group-id is given. Then one of "
            "the answers above. One session also takes the commands of exploration and planning, such "
            "as deeper or approve.",
        ),
    ],
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Answer each of this agent's sessions that has an open episode. It needs --broker.",
        ),
    ] = None,
    group_id: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Answer the sessions with this group_id, later ones included."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be sent and to whom, and send nothing.")
    ] = False,
    stage: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The stage of the plan that a planning command is about."),
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who is answering.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    episode: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="With false_alarm, the episode that is meant. Default: the open ones, or else the latest "
            "alert.",
        ),
    ] = None,
    url: Annotated[
        str | None,
        setting(
            "url",
            "URL",
            f"A server, in place of --broker. An operator's token is read from {TOKEN_VARIABLE}. A "
            "broker wins over the variable.",
        ),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, help="With --broker, how long to wait for a worker to apply the answer."
        ),
    ] = 10,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="If the session is unknown or has ended when the answer reaches it, keep the answer for "
            "its next run. Otherwise it is dropped.",
        ),
    ] = False,
) -> None:
    """Answer a session, a group or all of an agent's open episodes, and wait until the answer holds.

    Name a server with --url, or Kafka with --broker.

    Answers:
      continue      Go on. Open episodes clear, budgets restart and a halt is
                    lifted. The level stays.
      accept, skip  This item of work is over. Budgets and the level start afresh.
      halt          Stop the agent, until a continue.
      false_alarm   The alert was wrong. It clears, and its waste leaves reports.
                    This lifts no halt, and cannot be undone.

    Examples:
      spiralwatch control run-42 halt --url http://127.0.0.1:8700
      spiralwatch control run-42 false_alarm --note polls --broker localhost:9092
      spiralwatch control --agent coder halt --dry-run --broker localhost:9092

    Exit codes:
      0  The answer was applied. With --wait 0, or no right to read statuses, it
         only reached Kafka, and standard error says so.
      1  The server or Kafka could not be reached, or no worker applied the answer
         in time. In that case it waits in Kafka until one does, and is then
         dropped if the session is unknown or has ended, unless --force was given.
      3  The answer was refused, or the session is unknown or has ended. A continue
         to such a session exits with 0.
    """
    from spiralwatch.model.events import FALSE_ALARM
    from spiralwatch.text.quantities import plural
    from spiralwatch.views.signals import describe_subject

    session, command = _session_and_command(words, agent, group_id)
    fleet = _fleet(context, kafka, url)
    if episode is not None and (command != FALSE_ALARM or session is None):
        fail("--episode goes with one session's false_alarm; give SESSION false_alarm, or leave it out")
    if session is not None:
        sessions, whom = [session], describe_subject(session, noun="session ")
    elif isinstance(fleet, str):
        fail("--agent needs --broker; through a server, name one session or group")
    elif sessions := _list_looping(fleet, agent or ""):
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
        typer.echo(f"It takes effect once a worker applies it{_risk(events[0])}.", err=True)
        return
    typer.echo(printable(f"Applied; now {', '.join(sorted(phases))}."), err=True)
    if command == FALSE_ALARM:
        _offer_mutes(fleet, events)


def _risk(event: "Control") -> str:
    """A sentence to add about an answer that no worker has come to yet."""
    return f". {_MAY_BE_DROPPED}" if event.if_running and event.command != "false_alarm" else ""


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
            "give SESSION ANSWER, --agent NAME ANSWER or --group-id ID ANSWER, "
            "as in `spiralwatch control run-42 halt`"
        )
    answers = (*ANSWERS, FALSE_ALARM)
    first, command = (FALSE_ALARM if word == "false-alarm" else word for word in (words[0], words[-1]))
    if agent is None and command not in get_args(Command):
        if first in answers:
            fail(f"the session comes first: spiralwatch control {shlex.quote(words[-1])} {first}")
        typed = command.lower()
        close = [_MEANT[typed]] if typed in _MEANT else get_close_matches(typed, get_args(Command), n=1)
        guess = f" (did you mean {close[0]}?)" if close else ""
        fail(f"{command!r:.60} is not an answer{guess}; give one of {', '.join(answers)}")
    if group_id:
        return group_id if is_address(group_id) else address_of("group", group_id), command
    if agent is not None:
        if command not in answers:
            fail(f"{command!r} does not answer an episode; with --agent, give one of {', '.join(answers)}")
        return None, command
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
        fail(f"no worker has applied {event.command} yet; {_STILL_WAITING}{_risk(event)}", KAFKA_PROBLEM)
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
        fate = _STILL_WAITING + _risk(events[0])
        fail(f"no worker has applied {command} to {whom} in {wait:g} s; {fate}", KAFKA_PROBLEM)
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
    fail(f"{event.session_id}: {why}; check the id, or give --force to answer its next run", code)


def _list_looping(kafka: KafkaSettings, agent: str) -> list[str]:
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
