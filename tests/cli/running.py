"""Runs the command as a user would: in a process of its own."""

import json
import subprocess
import sys

import typer

from spiralwatch.cli.app import build_app

COMMAND = [sys.executable, "-m", "spiralwatch"]


def spiralwatch(*arguments, stdin=""):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8", timeout=120
    )


def commands(group=None, path=()):
    """Every command that can be run, by its full name."""
    found = {}
    for name, command in (group or typer.main.get_command(build_app())).commands.items():
        is_group = hasattr(command, "commands")
        found |= commands(command, (*path, name)) if is_group else {" ".join((*path, name)): command}
    return found


def loop(steps, session_id="stuck", **fields):
    """JSON Lines of one failing call, made again and again."""
    call = {"tool": "bash", "args": {"command": "make"}, "result": "no rule", "success": False}
    return (json.dumps({"type": "tool_action", "session_id": session_id} | call | fields) + "\n") * steps
