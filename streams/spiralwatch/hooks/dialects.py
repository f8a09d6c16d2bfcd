"""What each coding agent calls things."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from spiralwatch.formats.coding_agents import (
    Call,
    Outcome,
    codex_call,
    codex_outcome,
    gemini_outcome,
    opencode_outcome,
)
from spiralwatch.formats.transcripts.values import fields_of, name_of, words_of
from spiralwatch.hooks.wire import NOTES

Payload = Mapping[str, Any]

_A_PERSONS_REFUSALS = ("The user doesn't want to", "[Request interrupted by user")
# To replace an error is to lose its type, and a long one may have been shortened on its way here.
_ERRORS_THAT_GEMINI_ACTS_ON = ("no_space_left", "sandbox_expansion_required", "stop_execution")
_LONGEST_ERROR = 8000


class Moment(Enum):
    BEFORE_TOOL = auto()
    AFTER_TOOL = auto()
    AFTER_BATCH = auto()
    BEFORE_MODEL = auto()
    PROMPT = auto()
    TURN_END = auto()
    COMPACTED = auto()
    SUBAGENT_END = auto()
    SESSION_END = auto()


def _as_given(call: Payload) -> Call:
    return Call(call["tool_name"], call.get("tool_input"))


@dataclass(frozen=True)
class Dialect:
    name: str
    moments: Mapping[str, Moment]
    outcome: Callable[[Payload], Outcome]
    """Of the call that a hook is about."""
    listed_outcome: Callable[[Payload], Outcome | None]
    """Of one in `tool_calls` that no hook has reported. None if it does not count."""
    listed_call: Callable[[Payload], Call] = _as_given
    last_words: str = "last_assistant_message"
    no_words: str = ""
    """What stands for an empty reply."""
    prompts_with_feedback: bool = False
    """Whether the feedback of a hook that sends the agent back to work is reported as a prompt."""
    stops_before_tool: bool = True
    """If not, it takes a denial there, or a warning."""
    bare_error: Callable[[Payload], str] = lambda _: ""
    """The error of a call that has run, if the model gets no context with it and a hook may replace it."""


def _claude_code_outcome(payload: Payload) -> Outcome:
    if payload["hook_event_name"] == "PostToolUseFailure":
        return Outcome(payload.get("error"), False)
    return Outcome(payload.get("tool_response"), True)


def _claude_code_refusal(call: Payload) -> Outcome | None:
    """Every call that ran has had a hook of its own."""
    words = words_of(call.get("tool_response"))
    return None if any(refusal in words for refusal in _A_PERSONS_REFUSALS) else Outcome(words, False)


def _codex_outcome(payload: Payload) -> Outcome:
    """Codex gives a command's bare output. Its exit code is in the notes, if `forward` could find it."""
    if payload.get("tool_name") != "Bash":
        return codex_outcome(payload.get("tool_response"))
    return Outcome(payload.get("tool_response"), fields_of(payload.get(NOTES)).get("success"))


def _codex_refusal(call: Payload) -> Outcome | None:
    outcome = codex_outcome(call.get("tool_response"))
    return outcome if outcome.success is False else None


def _codex_call(call: Payload) -> Call:
    return codex_call(call["tool_name"], call.get("tool_input"), name_of(call.get("namespace")))


def _gemini_outcome(payload: Payload) -> Outcome:
    response = payload.get("tool_response")
    if not isinstance(response, dict):
        return Outcome(response, None)
    return gemini_outcome(payload.get("tool_name"), response.get("llmContent"), response.get("error"))


def _gemini_error(payload: Payload) -> str:
    error = fields_of(fields_of(payload.get("tool_response")).get("error"))
    words = words_of(error.get("message"))
    return "" if error.get("type") in _ERRORS_THAT_GEMINI_ACTS_ON or len(words) > _LONGEST_ERROR else words


def _opencode_outcome(call: Payload) -> Outcome:
    return opencode_outcome(call.get("tool_name"), call.get("tool_response"))


_SHARED_MOMENTS = {
    "PreToolUse": Moment.BEFORE_TOOL,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolBatch": Moment.AFTER_BATCH,
    "UserPromptSubmit": Moment.PROMPT,
    "Stop": Moment.TURN_END,
    "PostCompact": Moment.COMPACTED,  # PreCompact also runs for one that then fails or is blocked.
    "SubagentStop": Moment.SUBAGENT_END,
    "SessionEnd": Moment.SESSION_END,
}
# PreCompress runs before every model request, so it tells of no compaction.
_GEMINI_MOMENTS = {
    "BeforeTool": Moment.BEFORE_TOOL,
    "AfterTool": Moment.AFTER_TOOL,
    "BeforeModel": Moment.BEFORE_MODEL,
    "BeforeAgent": Moment.PROMPT,
    "AfterAgent": Moment.TURN_END,
    "SessionEnd": Moment.SESSION_END,
}

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            "claude-code",
            _SHARED_MOMENTS | {"PostToolUseFailure": Moment.AFTER_TOOL},
            _claude_code_outcome,
            _claude_code_refusal,
        ),
        Dialect(
            "codex",
            _SHARED_MOMENTS | {"PreModelRequest": Moment.BEFORE_MODEL},
            _codex_outcome,
            _codex_refusal,
            _codex_call,
            stops_before_tool=False,
        ),
        Dialect(
            "gemini-cli",
            _GEMINI_MOMENTS,
            _gemini_outcome,
            _gemini_outcome,
            last_words="prompt_response",
            no_words="[no response text]",
            prompts_with_feedback=True,
            bare_error=_gemini_error,
        ),
        Dialect("opencode", _SHARED_MOMENTS, _opencode_outcome, _opencode_outcome),
    )
}
