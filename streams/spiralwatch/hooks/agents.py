"""Where each coding agent keeps its hooks, and what ours look like there."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spiralwatch.hooks.wire import CONTEXT_HEADERS, hook_path, hook_url
from spiralwatch.http_client import DEFAULT_URL, TOKEN_VARIABLE

Json = dict[str, Any]

_TIMEOUT_SECONDS = 2


@dataclass(frozen=True)
class CodingAgent:
    name: str
    folder: str
    file: str
    events: tuple[str, ...]
    folder_variable: str = ""
    home_variable: str = ""
    has_http_hooks: bool = False
    timeout: int = _TIMEOUT_SECONDS
    """In the agent's own unit."""
    next_step: str = "It takes effect in new sessions."

    def settings_path(self, *, project: bool) -> Path:
        if project:
            return Path.cwd() / self.folder / self.file
        home = Path(os.environ.get(self.home_variable) or Path.home())
        return Path(os.environ.get(self.folder_variable) or home / self.folder).expanduser() / self.file

    def handler(self, server: str | None) -> Json:
        """It names the variable that holds the token, never the token."""
        url = hook_url(server or DEFAULT_URL, self.name)
        if self.has_http_hooks:
            headers = {header: f"${variable}" for variable, header in CONTEXT_HEADERS.items()}
            return {
                "type": "http",
                "url": url,
                "timeout": self.timeout,
                "headers": {"Authorization": f"Bearer ${TOKEN_VARIABLE}", **headers},
                "allowedEnvVars": [TOKEN_VARIABLE, *CONTEXT_HEADERS],
            }
        # Without -P, Python would import from the project that the agent is working on.
        words = [sys.executable, "-P", "-m", "spiralwatch", "hook", "forward", self.name]
        words += ["--url", server] if server else []
        command = subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
        return {"type": "command", "command": command, "timeout": self.timeout}

    def is_ours(self, handler: object) -> bool:
        """Whichever server or Python it was installed for."""
        if not isinstance(handler, dict):
            return False
        forwards = rf"\bspiralwatch(?:\.exe)?['\"]? hook forward {self.name}(?: --url[ =]\S+)?$"
        return str(handler.get("url")).endswith(hook_path(self.name)) or bool(
            re.search(forwards, str(handler.get("command")))
        )


_TURN_EVENTS = ("UserPromptSubmit", "Stop", "PostCompact", "SubagentStop", "SessionEnd")

AGENTS = {
    agent.name: agent
    for agent in (
        CodingAgent(
            "claude-code",
            ".claude",
            "settings.json",
            ("PostToolUse", "PostToolUseFailure", *_TURN_EVENTS),
            folder_variable="CLAUDE_CONFIG_DIR",
            has_http_hooks=True,
        ),
        CodingAgent(
            "codex",
            ".codex",
            "hooks.json",
            # A stop after a call reaches Codex's model as feedback, so later calls are denied as well.
            ("PreToolUse", "PostToolUse", *_TURN_EVENTS),
            folder_variable="CODEX_HOME",
            next_step="Codex skips new hooks until you trust them with /hooks.",
        ),
        CodingAgent(
            "gemini-cli",
            ".gemini",
            "settings.json",
            ("AfterTool", "BeforeAgent", "AfterAgent", "SessionEnd"),
            home_variable="GEMINI_CLI_HOME",
            timeout=_TIMEOUT_SECONDS * 1000,
        ),
    )
}
