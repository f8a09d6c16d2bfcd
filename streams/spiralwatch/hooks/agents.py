"""Where each coding agent keeps its hooks, and what ours look like there."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spiralwatch.hooks.wire import CONTEXT_HEADERS, REVISION, REVISION_HEADER, hook_path, hook_url
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE

Json = dict[str, Any]

_TIMEOUT_SECONDS = 2


@dataclass(frozen=True)
class CodingAgent:
    name: str
    folder: str
    file: str
    events: tuple[str, ...] = ()
    """Empty for an agent that takes a plug-in instead."""
    folder_variable: str = ""
    home_variable: str = ""
    follows_xdg: bool = False
    has_http_hooks: bool = False
    allows_comments: bool = False
    timeout: int = _TIMEOUT_SECONDS
    """In the agent's own unit."""
    next_step: str = "It takes effect in new sessions."

    @property
    def program(self) -> str:
        """What a user types to start it."""
        return self.name.partition("-")[0]

    @property
    def takes_plug_in(self) -> bool:
        return not self.events

    def settings_path(self, *, project: bool) -> Path:
        if project:
            return Path.cwd() / self.folder / self.file
        if self.follows_xdg:
            return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / self.name / self.file
        home = Path(os.environ.get(self.home_variable) or Path.home())
        return Path(os.environ.get(self.folder_variable) or home / self.folder).expanduser() / self.file

    def handler(self, server: str | None, *, command: bool = False) -> Json:
        """It names the variable that holds the token, never the token."""
        url = hook_url(server or DEFAULT_URL, self.name)
        if self.has_http_hooks and not command:
            headers = {header: f"${variable}" for variable, header in CONTEXT_HEADERS.items()}
            return {
                "type": "http",
                "url": url,
                "timeout": self.timeout,
                "headers": {
                    "Authorization": f"Bearer ${TOKEN_VARIABLE}",
                    **headers,
                    REVISION_HEADER: REVISION,
                },
                "allowedEnvVars": [TOKEN_VARIABLE, *CONTEXT_HEADERS],
            }
        # Without -P, Python would import from the project that the agent is working on.
        words = [sys.executable, "-P", "-m", "spiralwatch", "hook", "forward", self.name]
        words += ["--url", server] if server else []
        line = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        return {"type": "command", "command": line, "timeout": self.timeout}

    def is_ours(self, handler: object) -> bool:
        """Whichever server or Python it was installed for."""
        return isinstance(handler, dict) and (
            str(handler.get("url")).endswith(hook_path(self.name)) or bool(self._forwarding(handler))
        )

    def server_of(self, handler: Json) -> str | None:
        """Of a handler that is ours. None if it goes by the variable."""
        if command := self._forwarding(handler):
            return command["server"] and command["server"].strip("'\"")
        return str(handler["url"]).removesuffix(hook_path(self.name))

    def _forwarding(self, handler: Json) -> re.Match[str] | None:
        forwards = rf"\bspiralwatch(?:\.exe)?['\"]? hook forward {self.name}(?: --url[ =](?P<server>\S+))?$"
        return re.search(forwards, str(handler.get("command")))


_TURN_EVENTS = ("UserPromptSubmit", "Stop", "PostCompact", "SubagentStop", "SessionEnd")

AGENTS = {
    agent.name: agent
    for agent in (
        CodingAgent(
            "claude-code",
            ".claude",
            "settings.json",
            # A stop after a failed call is ignored, but not one after its batch.
            ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch", *_TURN_EVENTS),
            folder_variable="CLAUDE_CONFIG_DIR",
            has_http_hooks=True,
        ),
        CodingAgent(
            "codex",
            ".codex",
            "hooks.json",
            # A call that is not valid runs no hook but the one before the next request.
            ("PreToolUse", "PostToolUse", "PreModelRequest", *_TURN_EVENTS),
            folder_variable="CODEX_HOME",
            next_step="Codex skips new hooks until you trust them with /hooks. "
            "They can only deny its calls: to end a looping run, start it with `spiralwatch run`.",
        ),
        CodingAgent(
            "gemini-cli",
            ".gemini",
            "settings.json",
            ("BeforeTool", "AfterTool", "BeforeModel", "BeforeAgent", "AfterAgent", "SessionEnd"),
            home_variable="GEMINI_CLI_HOME",
            allows_comments=True,
            timeout=_TIMEOUT_SECONDS * 1000,
        ),
        CodingAgent("opencode", ".opencode", "plugins/spiralwatch.js", follows_xdg=True),
    )
}
