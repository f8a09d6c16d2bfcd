"""What each coding agent calls things."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

Payload = Mapping[str, Any]
Outcome = tuple[Any, bool | None]
"""A call's result, and whether it succeeded if the agent says."""

_PROCESS_IDS = re.compile(r"\n(?:Process Group PGID|Background PIDs): [^\n]*+")
_EXIT_CODE = re.compile(r"^Exit Code: (-?\d++)$", re.MULTILINE)


class Moment(Enum):
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    PROMPT = auto()
    TURN_END = auto()
    COMPACTED = auto()
    SUBAGENT_END = auto()
    SESSION_END = auto()


@dataclass(frozen=True)
class Dialect:
    name: str
    moments: Mapping[str, Moment]
    outcome: Callable[[Payload], Outcome]
    last_words: str = "last_assistant_message"
    no_words: str = ""
    """What stands for an empty reply."""
    prompts_with_feedback: bool = False
    """Whether the feedback of a hook that sends the agent back to work is reported as a prompt."""


def _claude_code_outcome(payload: Payload) -> Outcome:
    if payload["hook_event_name"] == "PostToolUseFailure":
        return payload.get("error"), False
    return payload.get("tool_response"), True


def _codex_outcome(payload: Payload) -> Outcome:
    """Codex marks no failure, so it is left to be inferred from the output."""
    return payload.get("tool_response"), None


def _gemini_outcome(payload: Payload) -> Outcome:
    response = payload.get("tool_response")
    if not isinstance(response, dict):
        return response, None
    result, error = response.get("llmContent"), response.get("error")
    if error:
        return result or error, False
    if payload.get("tool_name") != "run_shell_command" or not isinstance(result, str):
        return result, True
    # A command that fails is no `error`, and each result ends with new process ids.
    exit_codes = _EXIT_CODE.findall(result)
    return _PROCESS_IDS.sub("", result), not exit_codes or exit_codes[-1] == "0"


_SHARED_MOMENTS = {
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "UserPromptSubmit": Moment.PROMPT,
    "Stop": Moment.TURN_END,
    "PostCompact": Moment.COMPACTED,  # PreCompact also runs for one that then fails or is blocked.
    "SubagentStop": Moment.SUBAGENT_END,
    "SessionEnd": Moment.SESSION_END,
}
# PreCompress runs before every model request, so it tells of no compaction.
_GEMINI_MOMENTS = {
    "AfterTool": Moment.AFTER_TOOL,
    "BeforeAgent": Moment.PROMPT,
    "AfterAgent": Moment.TURN_END,
    "SessionEnd": Moment.SESSION_END,
}

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            "claude-code", _SHARED_MOMENTS | {"PostToolUseFailure": Moment.AFTER_TOOL}, _claude_code_outcome
        ),
        Dialect("codex", _SHARED_MOMENTS, _codex_outcome),
        Dialect(
            "gemini-cli",
            _GEMINI_MOMENTS,
            _gemini_outcome,
            last_words="prompt_response",
            no_words="[no response text]",
            prompts_with_feedback=True,
        ),
    )
}
