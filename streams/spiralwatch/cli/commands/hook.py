"""`spiralwatch hook`: watch a coding agent through its hooks."""

from typing import Annotated

import typer

from spiralwatch.cli.common import fail
from spiralwatch.hooks import install as installer
from spiralwatch.hooks.agents import AGENTS, CodingAgent
from spiralwatch.http_client import DEFAULT_URL, URL_VARIABLE
from spiralwatch.text.terminal import printable

app = typer.Typer()
hook_app = typer.Typer(
    no_args_is_help=True,
    help="""Watch Claude Code, Codex, Gemini CLI or opencode through its hooks.

    The hooks send each tool call to a server, so keep `spiralwatch serve` running.

    Examples:
      spiralwatch hook install claude-code
    """,
)
app.add_typer(hook_app, name="hook")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help=f"The coding agent: {', '.join(AGENTS)}.")]
ProjectOption = Annotated[
    bool, typer.Option("--project", help="Change the settings under the current folder, not the user's.")
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", envvar=URL_VARIABLE, metavar="URL", help="The server.", show_default=DEFAULT_URL),
]
CommandOption = Annotated[
    bool,
    typer.Option(
        "--command",
        help="Give Claude Code command hooks in place of HTTP hooks. They are slower, but can reach a "
        "private address other than loopback.",
    ),
]


@hook_app.command()
def install(
    name: NameArgument = "",
    project: ProjectOption = False,
    url: UrlOption = None,
    command: CommandOption = False,
) -> None:
    """Add the hooks to the agent's settings, keeping all else that is there.

    A settings file that is not plain JSON, or has a key twice, is left as it is. For one with comments,
    paste in what `spiralwatch hook show` prints. `spiralwatch hook forward --help` lists the variables
    that the hooks read.

    Examples:
      spiralwatch hook install claude-code
      spiralwatch hook install codex --project
    """
    agent = _agent(name, command)
    path = agent.settings_path(project=project)
    try:
        changed = installer.install(agent, path, url, command=command)
    except ValueError as error:
        fail(str(error))
    typer.echo(f"{'Installed' if changed else 'Already installed'} in {printable(str(path))}")
    typer.echo(f"{agent.next_step} Keep `spiralwatch serve` running at {url or DEFAULT_URL}")
    typer.echo('By default the agent is only warned. To stop it too, serve a policy with mode = "enforce".')
    typer.echo("`spiralwatch doctor` checks that the hooks reach the server.")
    if url and agent.has_http_hooks and not command:
        _warn_of_private_address(url)


@hook_app.command()
def uninstall(name: NameArgument = "", project: ProjectOption = False) -> None:
    """Take the hooks out of the agent's settings.

    Examples:
      spiralwatch hook uninstall claude-code --project
    """
    agent = _agent(name)
    path = agent.settings_path(project=project)
    try:
        changed = installer.uninstall(agent, path)
    except ValueError as error:
        fail(str(error))
    typer.echo(f"{'Removed from' if changed else 'Not installed in'} {printable(str(path))}")


@hook_app.command()
def show(name: NameArgument = "", url: UrlOption = None, command: CommandOption = False) -> None:
    """Print the settings or the plug-in that `install` would add.

    Examples:
      spiralwatch hook show gemini-cli
    """
    try:
        typer.echo(installer.show(_agent(name, command), url, command=command), nl=False)
    except ValueError as error:
        fail(str(error))


@hook_app.command()
def forward(name: NameArgument, url: UrlOption = None) -> None:
    """Send a hook's input to the server, and print the reply. Installed hooks call this.

    It reads standard input. After 1.4 seconds it gives up, and says why on standard error.

    Variables, to set where the agent runs:
      SPIRALWATCH_TOKEN              An agent's token for the server.
      SPIRALWATCH_SESSION            The session, in place of the agent's own id.
      SPIRALWATCH_AGENT              The kind of agent. Default: NAME.
      SPIRALWATCH_LABELS             Labels, such as team=build,run=7.
      SPIRALWATCH_UNATTENDED         1 if no person writes the prompts, else 0.
                                     Default: 1 when a session is named.
      SPIRALWATCH_GROUP_ID           The group that the session works in.
      SPIRALWATCH_PARENT_SESSION_ID  The session that started this one.
      SPIRALWATCH_TASK_ID            The task that the session is a run of.

    Examples:
      spiralwatch hook forward codex < hook-input.json

    Exit codes:
      0  Always, so that a fault here never blocks the agent.
    """
    from spiralwatch.hooks.forward import forward as run

    run([name, "--url", url] if url else [name])


def _agent(name: str, command: bool = False) -> CodingAgent:
    if not name:  # Typer's own complaint would not list them.
        fail(f"name the coding agent: one of {', '.join(AGENTS)}")
    agent = AGENTS.get(name) or fail(f"{name} is not a known agent; use one of {', '.join(AGENTS)}")
    if command and agent.takes_plug_in:
        fail(f"{name} has no command hooks; leave out --command")
    return agent


def _warn_of_private_address(url: str) -> None:
    if (is_private := installer.is_private(url)) is not False:
        typer.echo(
            "Claude Code refuses HTTP hooks to a private address other than loopback. "
            f"{'This is one, so' if is_private else 'If this name stands for one,'} nothing is watched "
            "until you install again with --command.",
            err=True,
        )
