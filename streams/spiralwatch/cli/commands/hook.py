"""`spiralwatch hook`: watch a coding agent through its hooks."""

import json
from typing import Annotated

import typer

from spiralwatch.cli.common import fail
from spiralwatch.hooks import install as installer
from spiralwatch.hooks.agents import AGENTS, CodingAgent
from spiralwatch.http_client import DEFAULT_URL, URL_VARIABLE
from spiralwatch.text.terminal import printable

app = typer.Typer()
hook_app = typer.Typer(no_args_is_help=True, help="Watch Claude Code, Codex or Gemini CLI through its hooks.")
app.add_typer(hook_app, name="hook")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help=f"One of {', '.join(AGENTS)}.")]
ProjectOption = Annotated[
    bool, typer.Option("--project", help="Change the current folder's settings, not the user's.")
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", envvar=URL_VARIABLE, metavar="URL", help=f"The server, if not at {DEFAULT_URL}."),
]


@hook_app.command()
def install(name: NameArgument, project: ProjectOption = False, url: UrlOption = None) -> None:
    """Add the hooks to the agent's settings, keeping all else that is there."""
    agent = _agent(name)
    path = agent.settings_path(project=project)
    try:
        changed = installer.install(agent, path, url)
    except ValueError as error:
        fail(str(error))
    typer.echo(f"{'Installed' if changed else 'Already installed'} in {printable(str(path))}")
    typer.echo(f"{agent.next_step} Keep `spiralwatch serve` running at {url or DEFAULT_URL}")


@hook_app.command()
def uninstall(name: NameArgument, project: ProjectOption = False) -> None:
    """Take the hooks out of the agent's settings."""
    agent = _agent(name)
    path = agent.settings_path(project=project)
    try:
        changed = installer.uninstall(agent, path)
    except ValueError as error:
        fail(str(error))
    typer.echo(f"{'Removed from' if changed else 'Not installed in'} {printable(str(path))}")


@hook_app.command()
def show(name: NameArgument, url: UrlOption = None) -> None:
    """Print the settings that `install` would add."""
    try:
        typer.echo(json.dumps({"hooks": installer.wanted_hooks(_agent(name), url)}, indent=2))
    except ValueError as error:
        fail(str(error))


@hook_app.command()
def forward(name: NameArgument, url: UrlOption = None) -> None:
    """Send a hook's input from stdin to the server, and print the reply. Always exits with 0."""
    from spiralwatch.hooks.forward import forward as run

    run([name, "--url", url] if url else [name])


def _agent(name: str) -> CodingAgent:
    return AGENTS.get(name) or fail(f"{name} is not a known agent; use one of {', '.join(AGENTS)}")
