"""What each coding agent calls things."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from spiralwatch.formats.coding_agents import gemini_outcome

Payload = Mapping[str, Any]
Outcome = tuple[Any, bool | None]
"""A call's result, and whether it succeeded if the agent says."""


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
    return gemini_outcome(payload.get("tool_name"), response.get("llmContent"), response.get("error"))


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
