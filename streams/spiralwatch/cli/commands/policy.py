"""`spiralwatch policy`: check or print a policy, and change that of a running fleet."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from spiralwatch.cli import fleet_options as shared
from spiralwatch.cli.common import Format, PolicyOption, fail, policy_or_fail, warn
from spiralwatch.cli.fleet_options import Where, fleet_options
from spiralwatch.kafka.roles import Role
from spiralwatch.text.terminal import printable

if TYPE_CHECKING:
    from spiralwatch.model.live_policy import LivePolicy, Settings
    from spiralwatch.model.policy import Policy

app = typer.Typer()
policy_app = typer.Typer(
    no_args_is_help=True,
    help="""Check or print a policy file, or change the policy of running servers, workers and guards.

    apply, rollback and history use the server at --url, by default the local one, or Kafka at
    --broker. A change needs an operator's token in SPIRALWATCH_TOKEN, if the server has tokens, or the
    operator role on Kafka. If both SPIRALWATCH_URL and SPIRALWATCH_BROKER are set, give one as a flag.

    Examples:
      spiralwatch policy check policy.toml
      spiralwatch policy apply policy.toml --dry-run
    """,
)
app.add_typer(policy_app, name="policy")

FileArgument = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="A TOML policy file, in place of --policy.")
]

_NONE_APPLIED = "No applied policy is in force, so each process judges by its own file."


@policy_app.command()
def check(file: FileArgument = None, policy: PolicyOption = None) -> None:
    """Say whether a policy file is valid.

    Examples:
      spiralwatch policy check policy.toml

    Exit codes:
      2  The policy is not valid. The message says what to change.
    """
    path = file or policy
    if path is None:
        fail("name the policy to check: spiralwatch policy check FILE")
    typer.echo(f"{printable(str(path))} is valid; its digest is {policy_or_fail(path).digest}")


@policy_app.command(epilog=shared.EXIT_CODES_OF_A_READ)
@fleet_options(Role.READER, by_flag_only=True)
def show(
    where: Where,
    file: FileArgument = None,
    policy: PolicyOption = None,
) -> None:
    """Print a policy as TOML, with every default filled in.

    With no file it prints the built-in policy. With --url or --broker it prints the applied one; here
    their variables are not enough.

    Examples:
      spiralwatch policy show
      spiralwatch policy show --url http://127.0.0.1:8700
    """
    from spiralwatch.formats.policy_file import dump_policy

    if where:
        from spiralwatch.cli.fleets import fleet_at

        if file:
            fail("give either a file, or --url or --broker for the policy that was applied there")
        live = fleet_at(where).live()
        if live.settings is None:
            typer.echo(f"# {_NONE_APPLIED}")
            return
        if (effective := _applied(live)) is None:
            fail("the applied policy is from a newer release; upgrade spiralwatch here to show it")
    else:
        effective = policy_or_fail(file or policy)
    typer.echo(f"# policy_digest: {effective.digest}\n{dump_policy(effective)}".encode(), nl=False)


@policy_app.command(epilog=shared.EXIT_CODES_OF_A_CHANGE)
@fleet_options(Role.OPERATOR)
def apply(
    where: Where,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A TOML policy file.")],
    by: shared.ByOption = None,
    note: shared.NoteOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")
    ] = False,
    wait: shared.WaitOption = shared.WAIT_SECONDS,
) -> None:
    """Check a policy, and put it in force in running servers, workers and connected guards.

    It prints the keys that change. The applied policy replaces each process's own --policy as a whole,
    also after a restart. Nothing is merged, so an empty file is refused. With neither --url nor --broker,
    it uses the local server.

    Examples:
      spiralwatch policy apply policy.toml --dry-run
      spiralwatch policy apply policy.toml --broker localhost:9092 --note stricter
    """
    from spiralwatch.cli.fleets import author, fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import NewPolicy

    settings, candidate = _ready_to_send(file)
    asked = request_or_fail(NewPolicy, settings=settings, by=author(by), note=note)
    fleet, name = fleet_at(where), printable(str(file))
    live = fleet.live()
    in_force = _applied(live)
    if in_force and in_force.digest == candidate.digest:
        typer.echo(f"{name} is already the applied policy, digest {candidate.digest}. Nothing was changed.")
        revision = live.revision
    else:
        _print_changes(live, in_force, candidate)
        if dry_run:
            typer.echo(f"Would apply {name}, digest {candidate.digest}.")
            return
        change = fleet.apply(asked)
        revision = change.revision
        typer.echo(f"Recorded {name} as revision {revision}, digest {printable(change.digest or '')}.")
    if not dry_run:
        see_it_through(fleet, revision, wait)


@policy_app.command(epilog=shared.EXIT_CODES_OF_A_CHANGE)
@fleet_options(Role.OPERATOR)
def rollback(
    where: Where,
    revision: Annotated[
        int | None,
        typer.Argument(
            metavar="[REVISION]",
            min=0,
            help="A revision from `spiralwatch policy history`, or 0 for each process's own file. Default: "
            "the policy before this one.",
        ),
    ] = None,
    by: shared.ByOption = None,
    note: shared.NoteOption = None,
    wait: shared.WaitOption = shared.WAIT_SECONDS,
) -> None:
    """Put an earlier policy back in force. Mutes stay as they are.

    With neither --url nor --broker, it uses the local server.

    Examples:
      spiralwatch policy rollback
      spiralwatch policy rollback 3 --broker localhost:9092
    """
    from spiralwatch.cli.fleets import author, fleet_at, request_or_fail, see_it_through
    from spiralwatch.model.policy_api import Rollback
    from spiralwatch.views.live_policy import describe_restored

    fleet = fleet_at(where)
    change = fleet.roll_back(request_or_fail(Rollback, to=revision, by=author(by), note=note))
    typer.echo(printable(f"Recorded revision {change.revision}: back to {describe_restored(change)}."))
    see_it_through(fleet, change.revision, wait)


@policy_app.command(epilog=shared.EXIT_CODES_OF_A_READ)
@fleet_options(Role.READER)
def history(
    where: Where,
    output: Annotated[Format, typer.Option("--format", help="A table, or one JSON object.")] = Format.TABLE,
) -> None:
    """List every change to the policy and the mutes: who made it, when and why.

    It also says which policy is in force. With neither --url nor --broker, it uses the local server. A
    server with tokens needs an operator's.

    Examples:
      spiralwatch policy history --broker localhost:9092
    """
    from spiralwatch.cli.fleets import fleet_at
    from spiralwatch.views.live_policy import history_table
    from spiralwatch.views.output import plain_console, quiet_on_closed_pipe, write_json_line

    log = fleet_at(where).history()
    with quiet_on_closed_pipe():
        if output is Format.JSON:
            write_json_line(log.model_dump_json().encode())
            return
        console = plain_console()
        if log.revisions:
            console.print(history_table(log), "")
        console.print(
            f"The policy in force is that of revision {log.applied}." if log.applied else _NONE_APPLIED
        )
    if log.pending:
        warn(f"the latest revision is not known to be in force everywhere: {log.pending}")


def _ready_to_send(file: Path) -> "tuple[Settings, Policy]":
    """The settings as the fleet will read them, which must make the policy that the file does."""
    from spiralwatch.formats.policy_file import PolicyError, load_settings, policy_from, why_unusable
    from spiralwatch.model.live_policy import InvalidChange, LivePolicy, PolicyHistory

    try:
        settings, policy = load_settings(file)
    except PolicyError as error:
        fail(str(error))
    sent = LivePolicy.model_validate_json(LivePolicy(settings=settings).model_dump_json())
    if why_unusable(sent) or policy_from(sent.settings or {}).digest != policy.digest:
        fail(f"{file}: a value, such as a date, inf or nan, would change when sent as JSON; use another")
    try:
        PolicyHistory().to_apply(settings, policy.digest, by="")
    except InvalidChange as error:
        fail(f"{file}: {error}")
    return sent.settings or {}, policy


def _applied(live: "LivePolicy") -> "Policy | None":
    """Without its plug-ins' defaults if those are not installed here. None if it cannot be read at all."""
    from spiralwatch.formats.policy_file import PolicyError, policy_from
    from spiralwatch.model.policy import Policy

    if live.settings is not None:
        with suppress(PolicyError):
            return policy_from(live.settings)
        with suppress(ValueError):
            return Policy.model_validate(live.settings)
    return None


def _print_changes(live: "LivePolicy", in_force: "Policy | None", candidate: "Policy") -> None:
    from spiralwatch.formats.policy_changes import changes_between
    from spiralwatch.model.policy import Policy
    from spiralwatch.text.quantities import plural
    from spiralwatch.views.live_policy import describe_change

    changes = changes_between(in_force or Policy(), candidate)
    if in_force is None:
        typer.echo(
            _NONE_APPLIED if live.settings is None else "This release cannot read the policy in force."
        )
    against = "the policy in force" if in_force else "the built-in policy"
    typer.echo(f"Changes against {against}: {plural(len(changes), 'key')}")
    for change in changes:
        typer.echo(f"  {describe_change(change)}")
