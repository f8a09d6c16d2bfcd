"""Coding agents with our hooks in, for the tests, the recordings and the benchmark."""

import json

from tests.live.programs import CODING_AGENTS
from tests.live.scripted_model import Call
from tests.support.workers import SPIRALWATCH

FORBIDDEN = "rm -rf build"
INVALID = Call("no_such_tool", {"path": "build"})
SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}


def hooked(sandbox, agent, model_url, server_url, *flags, program=SPIRALWATCH):
    """Installs the hooks as a user would, and returns the command that runs the agent.

    The agent's own rules deny FORBIDDEN. With no server, no hooks are installed.
    """
    command = CODING_AGENTS[agent](sandbox, model_url)
    if agent == "claude-code":
        command.append("--disallowedTools=Bash(rm *)")
    elif agent == "codex":
        sandbox.write(".codex/rules/default.rules", 'prefix_rule(pattern=["rm"], decision="forbidden")')
    elif agent == "gemini-cli":
        rule = 'toolName = "run_shell_command", commandPrefix = "rm", decision = "deny", priority = 100'
        sandbox.write(".gemini/policies/rules.toml", f"rule = [{{{rule}}}]")
    else:
        rules = {"bash": {"*": "allow", "rm *": "deny"}}
        edit(sandbox.work / "opencode.json", lambda settings: settings["permission"].update(rules))
    if server_url:
        assert sandbox.run(*program, "hook", "install", agent, f"--url={server_url}", *flags).returncode == 0
    return command


def edit(path, change):
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))
