"""`spiralwatch run`: start an unattended agent, and end it on a stop."""

import os
from typing import Annotated

import typer

from spiralwatch.cli.common import PolicyOption, fail, policy_or_fail, server_or_fail, setting, warn
from spiralwatch.http_client import TOKEN_VARIABLE

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    context: typer.Context,
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="The agent's command line.")],
    enforce: Annotated[
        bool,
        typer.Option(
            "--enforce",
            help="End the agent when its verdict is force_complete. This works with --url too, but an "
            "agent in observe mode is stopped only by a halt.",
        ),
    ] = False,
    session: Annotated[
        str | None,
        setting(
            "session",
            "ID",
            "The session's id. One that you name stays open on the --url server, so several runs are "
            "judged as one. Default: a new id, which ends with the run.",
        ),
    ] = None,
    task_id: Annotated[
        str | None,
        setting(
            "task-id",
            "ID",
            "The same for every run of one task. With --url, a task that keeps being restarted raises "
            "an alert.",
        ),
    ] = None,
    group_id: Annotated[
        str | None, setting("group-id", "ID", "The same for all sessions that work together.")
    ] = None,
    parent_session_id: Annotated[
        str | None,
        setting(
            "parent-session-id",
            "ID",
            "The session that started this one. Default: that of an outer `spiralwatch run`.",
        ),
    ] = None,
    url: Annotated[
        str | None,
        setting(
            "url",
            "URL",
            f"The server to use. An agent's token is read from {TOKEN_VARIABLE}. Default: the run "
            "starts its own server, with --policy and --port.",
        ),
    ] = None,
    policy: PolicyOption = None,
    port: Annotated[
        int,
        typer.Option(
            "--port",
            metavar="PORT",
            min=0,
            max=65535,
            help="The port of the run's own server and console. 0 picks a free one.",
        ),
    ] = 0,
    otlp: Annotated[
        bool, typer.Option("--otlp", help="Point the agent's OpenTelemetry exporters at the server.")
    ] = False,
    grace: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            max=3600,
            help="On a stop, how long the agent has between SIGTERM and SIGKILL.",
        ),
    ] = 5,
) -> None:
    """Run an unattended agent, and end it and all that it started when it must stop.

    It must stop when an operator halts it or, with --enforce, when it loops on after its warnings. The
    agent reports through hooks, a guard or OpenTelemetry; its output is not read. It is given
    SPIRALWATCH_URL and SPIRALWATCH_SESSION. SPIRALWATCH_AGENT names its kind. Each ID is up to 256
    printable ASCII characters.

    Examples:
      spiralwatch run --enforce -- claude -p 'fix the build'
      spiralwatch run --url http://127.0.0.1:8700 --task-id deps -- ./upgrade.sh

    Exit codes:
      2      A flag or the policy is wrong, or the server refused the token.
             The agent was not started.
      3      The agent was stopped, or was not started because a stop stands.
      126    The command cannot be started.
      127    The command was not found.
      other  The agent's own. If a signal ended it, `run` dies by the same one.
    """
    if os.name != "posix":
        fail("`run` needs process groups and signals; on Windows, use it under WSL")
    from spiralwatch.supervisor import RunError
    from spiralwatch.supervisor.process import die_by
    from spiralwatch.supervisor.run import Run, supervise

    if not command[0]:
        fail("the command is empty; give it after --, as in `spiralwatch run -- codex exec TASK`")
    if not grace >= 0:
        fail("--grace must be a number of seconds")
    links = _own_ids(
        context, session=session, task_id=task_id, group_id=group_id, parent_session_id=parent_session_id
    )
    session = links.pop("session", None)
    if url and (policy or port):
        warn("with --url, that server holds the policy, so --policy and --port are not used")
    rules = policy_or_fail(None if url else policy)
    settings = Run(
        command=command,
        session_id=session,
        links=links,
        server=server_or_fail(url) if url else None,
        policy=rules.model_copy(update={"mode": "enforce"}) if enforce else rules,
        port=port,
        enforce=enforce,
        otlp=otlp,
        grace=grace,
    )
    try:
        code = supervise(settings)
    except RunError as error:
        fail(str(error))
    if code < 0:
        die_by(-code)
        code = 128 - code  # A container's first process outlives a signal from itself.
    raise typer.Exit(code)


def _own_ids(context: typer.Context, **given: str | None) -> dict[str, str]:
    """The variables that an outer run has set are about its own session, which may be this one's parent."""
    from spiralwatch.model.groups import is_address
    from spiralwatch.supervisor.environment import outer_run

    outer, ids = outer_run(), {}
    for name, text in given.items():
        value, source = (text or "").strip(), context.get_parameter_source(name)
        # Hooks send it in a header, which holds only ASCII safely.
        if not (len(value) <= 256 and value.isascii() and value.isprintable()):
            fail(f"--{name.replace('_', '-')} must be up to 256 printable ASCII characters")
        if value and not (source and source.name == "ENVIRONMENT" and value == outer.get(name)):
            ids[name] = value
    if is_address(ids.get("session", "")):
        fail("--session is a group's address; to join a group, give --group-id")
    if not ids and given["session"]:  # with no id of its own, it is one more iteration of the outer session
        return outer
    if outer.get("session") not in (None, ids.get("session")):
        ids.setdefault("parent_session_id", outer["session"])
    return ids
