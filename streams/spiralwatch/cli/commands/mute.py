"""`spiralwatch mute`: stop findings that are known to be false, for a while."""

from datetime import UTC, datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli.common import Format, fail, label_pairs_or_fail, moment_or_fail, warn
from spiralwatch.cli.fleet_options import (
    WAIT_SECONDS,
    ByOption,
    NoteOption,
    UrlOption,
    WaitOption,
    author,
    fleet_options,
)
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings

if TYPE_CHECKING:
    from spiralwatch.cli.fleets import Fleet

app = typer.Typer()
mute_app = typer.Typer(no_args_is_help=True, help="Mute false alarms in a running fleet, for a while.")
app.add_typer(mute_app, name="mute")


@mute_app.command()
@fleet_options(Role.OPERATOR)
def add(
    context: typer.Context,
    kafka: KafkaSettings | None,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever finds the mute later.")],
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's sessions.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Only sessions with this label. May be repeated."),
    ] = None,
    pattern: Annotated[str | None, typer.Option(metavar="NAME", help="Only this pattern.")] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only calls of this tool.")] = None,
    text: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Only calls with this in their arguments.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="How long it lasts, such as 2h or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="When it ends, in UTC.")] = None,
    url: UrlOption = None,
    by: ByOption = None,
    wait: WaitOption = WAIT_SECONDS,
) -> None:
    """Drop the findings that match all of the flags given: no alert, and no warning to the agent."""
    from spiralwatch.cli.fleets import fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import NewMute
    from spiralwatch.views.live_policy import describe_matchers, describe_moment

    if (duration is None) == (until is None):
        fail("a mute needs one end: give --for, as in --for 7d, or --until DATE")
    end = moment_or_fail("--for" if until is None else "--until", duration or until or "", ahead=True)
    if any("*" in name for name in (agent or "", tool or "", *(label or ()))):
        warn("a mute has no wildcards, so this one matches only a name that has the * in it")
    fleet = fleet_at(url, kafka)
    matchers = {"agent": agent, "labels": label_pairs_or_fail(label or []), "tool": tool, "text": text}
    matchers["pattern"] = None if pattern is None else _known_pattern(pattern, fleet)
    change = fleet.mute(request_or_fail(NewMute, **matchers, until=end, reason=reason, by=author(by)))
    if mute := change.mute:
        typer.echo(
            f"Recorded mute {mute.id}: {describe_matchers(mute)}, until {describe_moment(mute.until)}."
        )
    see_it_through(fleet, change.revision, wait)


@mute_app.command("list")
@fleet_options(Role.READER)
def list_mutes(
    context: typer.Context,
    kafka: KafkaSettings | None,
    url: UrlOption = None,
    output: Annotated[Format, typer.Option("--format", help="For people, or for programs.")] = Format.TABLE,
) -> None:
    """List the mutes that are in force, the newest first."""
    from spiralwatch.cli.fleets import fleet_at
    from spiralwatch.model.policy_api import Mutes
    from spiralwatch.views.live_policy import mutes_table
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line

    mutes = fleet_at(url, kafka).live().mutes_at(datetime.now(UTC))[::-1]
    with quiet_on_closed_pipe():
        if output is Format.JSON:
            write_json_line(Mutes(mutes=mutes).model_dump_json().encode())
        else:
            plain_console().print(mutes_table(mutes) if mutes else "No mute is in force.")


@mute_app.command()
@fleet_options(Role.OPERATOR)
def lift(
    context: typer.Context,
    kafka: KafkaSettings | None,
    mute_id: Annotated[str, typer.Argument(metavar="ID", help="As `mute list` shows it.")],
    url: UrlOption = None,
    by: ByOption = None,
    note: NoteOption = None,
    wait: WaitOption = WAIT_SECONDS,
) -> None:
    """End a mute before its time."""
    from spiralwatch.cli.fleets import fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import Signed
    from spiralwatch.views.live_policy import describe_matchers

    if not (mute_id := mute_id.strip().lower()).isalnum():
        fail("that is no mute's id; `spiralwatch mute list` shows them")
    fleet = fleet_at(url, kafka)
    change = fleet.lift(mute_id, request_or_fail(Signed, by=author(by), note=note))
    if mute := change.mute:
        typer.echo(f"Recorded the end of mute {mute_id}: {describe_matchers(mute)}.")
    see_it_through(fleet, change.revision, wait)


def _known_pattern(given: str, fleet: "Fleet") -> str:
    """A mute on a name that nothing reports would look as if it worked."""
    from spiralwatch.detectors.plug_ins import installed
    from spiralwatch.model.thresholds import BUILT_IN_PATTERNS

    name = given.strip().upper().replace("-", "_")
    known = [*(pattern for pattern in BUILT_IN_PATTERNS if pattern.isupper()), *installed().names]
    if name not in known:
        known += (fleet.live().settings or {}).get("detectors", ())
    if given in BUILT_IN_PATTERNS and not given.isupper():
        fail(f"--pattern: {given} is advice and raises no alert; a profile's `disabled` switches it off")
    if name not in known:
        close = get_close_matches(name, known, n=1)
        hint = f"did you mean {close[0]}?" if close else "`spiralwatch explain` lists them"
        fail(f"--pattern: {given!r:.70} is neither built in nor a plug-in that is known here; {hint}")
    return name
