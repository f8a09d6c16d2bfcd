"""`spiralwatch mute`: stop findings that are known to be false, for a while."""

from datetime import UTC, datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli import fleet_options as shared
from spiralwatch.cli.common import Format, fail, label_pairs_or_fail, moment_or_fail, warn
from spiralwatch.cli.fleet_options import Where, fleet_options
from spiralwatch.kafka.roles import Role

if TYPE_CHECKING:
    from spiralwatch.cli.fleets import Fleet

app = typer.Typer()
mute_app = typer.Typer(
    no_args_is_help=True,
    help="""Silence a known false alarm for a while, in running servers, workers and connected guards.

    These commands use the server at --url, by default the local one, or Kafka at
    --broker. A change needs an operator's token in SPIRALWATCH_TOKEN, if the server has tokens, or the
    operator role on Kafka. If both SPIRALWATCH_URL and SPIRALWATCH_BROKER are set, give one as a flag.

    Examples:
      spiralwatch mute add --agent poller --for 7d --reason 'polls on purpose'
      spiralwatch mute list
    """,
)
app.add_typer(mute_app, name="mute")


@mute_app.command(epilog=shared.EXIT_CODES_OF_A_CHANGE)
@fleet_options(Role.OPERATOR)
def add(
    where: Where,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever finds the mute later.")],
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's sessions.")] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="Only sessions with this label. All that are given must match."
        ),
    ] = None,
    pattern: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Only this pattern, built in or of a plug-in. Default: all but BUDGET, HARD_LIMIT, "
            "CHECKPOINT_SKIPPED and QUALITY_FLOOR.",
        ),
    ] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only tool calls of this tool.")] = None,
    text: Annotated[
        str | None,
        typer.Option(
            "--text",
            metavar="TEXT",
            help="Only tool calls with this text anywhere in their arguments. With --tool, one tool call "
            "must match both.",
        ),
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", metavar="DURATION", help="How long it lasts, such as 2h or 7d.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="When it ends: a date, in UTC unless it names a zone.")
    ] = None,
    by: shared.ByOption = None,
    wait: shared.WaitOption = shared.WAIT_SECONDS,
) -> None:
    """Mute the findings that match all of the flags given: no alert, and no warning to the agent.

    Give --reason, an end (--for or --until), and at least one of --agent, --label, --pattern, --tool and
    --text. There are no wildcards. Advice cannot be muted. With neither --url nor --broker, it uses the
    local server.

    Examples:
      spiralwatch mute add --agent poller --for 7d --reason 'polls on purpose'
      spiralwatch mute add --tool wait --pattern CYCLE --for 2h --reason deploy
    """
    from spiralwatch.cli.fleets import author, fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import NewMute
    from spiralwatch.views.live_policy import describe_matchers, describe_moment

    if (duration is None) == (until is None):
        fail("a mute needs one end: give --for, as in --for 7d, or --until DATE")
    end = moment_or_fail("--for" if until is None else "--until", duration or until or "", ahead=True)
    if any("*" in name for name in (agent or "", tool or "", *(label or ()))):
        warn("a mute has no wildcards, so this one matches only a name that has the * in it")
    if all(given is None for given in (agent, pattern, tool, text)) and not label:
        fail("say what to mute: give at least one of --agent, --label, --pattern, --tool and --text")
    fleet = fleet_at(where)
    matchers = {"agent": agent, "labels": label_pairs_or_fail(label or []), "tool": tool, "text": text}
    matchers["pattern"] = None if pattern is None else _known_pattern(pattern, fleet)
    change = fleet.mute(request_or_fail(NewMute, **matchers, until=end, reason=reason, by=author(by)))
    if mute := change.mute:
        typer.echo(
            f"Recorded mute {mute.id}: {describe_matchers(mute)}, until {describe_moment(mute.until)}."
        )
    see_it_through(fleet, change.revision, wait)


@mute_app.command("list", epilog=shared.EXIT_CODES_OF_A_READ)
@fleet_options(Role.READER)
def list_mutes(
    where: Where,
    output: Annotated[Format, typer.Option("--format", help="A table, or one JSON object.")] = Format.TABLE,
) -> None:
    """List the mutes that are in force, the newest first.

    With neither --url nor --broker, it uses the local server.

    Examples:
      spiralwatch mute list --broker localhost:9092
    """
    from spiralwatch.cli.fleets import fleet_at
    from spiralwatch.model.policy_api import Mutes
    from spiralwatch.views.live_policy import mutes_table
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line

    mutes = fleet_at(where).live().mutes_at(datetime.now(UTC))[::-1]
    with quiet_on_closed_pipe():
        if output is Format.JSON:
            write_json_line(Mutes(mutes=mutes).model_dump_json().encode())
        else:
            plain_console().print(mutes_table(mutes) if mutes else "No mute is in force.")


@mute_app.command(epilog=shared.EXIT_CODES_OF_A_CHANGE)
@fleet_options(Role.OPERATOR)
def lift(
    where: Where,
    mute_id: Annotated[
        str, typer.Argument(metavar="ID", help="The mute's id, as `spiralwatch mute list` shows it.")
    ],
    by: shared.ByOption = None,
    note: shared.NoteOption = None,
    wait: shared.WaitOption = shared.WAIT_SECONDS,
) -> None:
    """End a mute before its time.

    With neither --url nor --broker, it uses the local server.

    Examples:
      spiralwatch mute lift 3f9a01c2 --note 'the tool is fixed'
    """
    from spiralwatch.cli.fleets import author, fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import Signed
    from spiralwatch.views.live_policy import describe_matchers

    if not (mute_id := mute_id.strip().lower()).isalnum():
        fail("that is no mute's id; `spiralwatch mute list` shows them")
    fleet = fleet_at(where)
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
