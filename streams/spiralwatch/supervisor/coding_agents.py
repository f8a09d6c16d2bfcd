"""Coding agents whose installed hooks would not come to the run's server."""

import json
import os
from pathlib import Path

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.install import examine, is_private, show
from spiralwatch.http_client import is_same_server

_PLUG_INS = "CLAUDE_CODE_PLUGIN_DIRS"


def redirect_hooks(url: str, folder: Path) -> dict[str, str]:
    """Claude Code's HTTP hooks keep their address, so a plug-in in `folder` adds the same ones for `url`.

    A variable names it, and so reaches a Claude Code that a script starts. No settings file is changed.
    """
    agent = AGENTS["claude-code"]
    servers = [installation.server for installation in examine(agent)]
    if not servers or any(server is None or is_same_server(server, url) for server in servers):
        return {}
    plug_in = folder / "claude-code"
    files = {
        plug_in / ".claude-plugin/plugin.json": json.dumps({"name": "spiralwatch-run"}),
        plug_in / "hooks/hooks.json": show(agent, url, command=is_private(url) is not False),
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")
    return {_PLUG_INS: os.pathsep.join(filter(None, (os.environ.get(_PLUG_INS), str(plug_in))))}


def why_unheard(program: str, url: str) -> str:
    """The likeliest cause of a run with no events, and its cure."""
    agent = next((agent for agent in AGENTS.values() if agent.program == Path(program).name), None)
    if agent is None:
        return (
            "for a coding agent, run `spiralwatch hook install NAME`; for OpenTelemetry, give --otlp; "
            "or send events to SPIRALWATCH_URL as the session SPIRALWATCH_SESSION"
        )
    install = f"`spiralwatch hook install {agent.name}`"
    for installation in (installations := examine(agent)):
        if installation.problems:
            return ": ".join(installation.problems[0])
        if installation.server and not (agent.has_http_hooks or is_same_server(installation.server, url)):
            return f"its hooks name another server: give that as --url, or run {install} with no URL set"
    return "check that its hooks are switched on" if installations else f"run {install}"
