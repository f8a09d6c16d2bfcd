"""Runs the command as a user would: in a process of its own."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "spiralwatch"]


def spiralwatch(*arguments, stdin=""):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], input=stdin, capture_output=True, encoding="utf-8", timeout=120
    )


def loop(steps, session_id="stuck", **fields):
    """JSON Lines of one failing call, made again and again."""
    call = {"tool": "bash", "args": {"command": "make"}, "result": "no rule", "success": False}
    return (json.dumps({"type": "tool_action", "session_id": session_id} | call | fields) + "\n") * steps
