"""Answers a hook. Codex refuses a reply with a key that it does not know, so each holds the least it can."""

from typing import Any

from spiralwatch.hooks.calls import HookCall
from spiralwatch.hooks.dialects import Moment
from spiralwatch.model.events import Message
from spiralwatch.model.status import SessionVerdict

# Text at the end of a turn would set the agent going again.
ANSWERED = (Moment.BEFORE_TOOL, Moment.AFTER_TOOL, Moment.PROMPT)
_MOST_CHARACTERS = 10_000  # of added context, in Claude Code


def reply_to(call: HookCall, verdict: SessionVerdict) -> dict[str, Any]:
    if call.moment not in ANSWERED:
        return {}
    # While workers lag, the verdict on a person's prompt is still that of the spiral which the prompt ends.
    if isinstance(call.event, Message) and call.event.role == "user" and not is_halt(verdict):
        return {}
    if call.moment is Moment.BEFORE_TOOL:
        denial = {"permissionDecision": "deny", "permissionDecisionReason": words_for(verdict)}
        return _specific(call, denial) if verdict.should_stop else {}
    if verdict.should_stop:
        return {"continue": False, "stopReason": words_for(verdict)}
    return _specific(call, {"additionalContext": words_for(verdict)}) if verdict.warning else {}


def is_halt(verdict: SessionVerdict) -> bool:
    return verdict.should_stop and verdict.action == "halt"


def _specific(call: HookCall, fields: dict[str, str]) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": call.name, **fields}}


def words_for(verdict: SessionVerdict) -> str:
    why_stop = verdict.recommendation.rationale if verdict.should_stop and verdict.recommendation else None
    sentences = dict.fromkeys(filter(None, (verdict.warning, why_stop or verdict.suggestion)))
    return f"spiralwatch: {' '.join(sentences)}"[:_MOST_CHARACTERS]
