"""Answers a hook. Codex refuses a reply with a key that it does not know, so each holds the least it can.

Beside a call that the agent itself refused, Gemini CLI takes no warning, and Codex takes it only at its next
valid call. Such a loop still raises its alert, and is stopped like any other.
"""

from typing import Any

from spiralwatch.formats.coding_agents import with_hook_context
from spiralwatch.hooks.calls import HookCall
from spiralwatch.hooks.dialects import Moment
from spiralwatch.model.status import SessionVerdict

UNANSWERED = (None, Moment.COMPACTED, Moment.SUBAGENT_END, Moment.SESSION_END)
_MOST_CHARACTERS = 10_000  # of added context, in Claude Code


def reply_to(call: HookCall, verdict: SessionVerdict) -> dict[str, Any]:
    if call.moment in UNANSWERED:
        return {}
    if _stops(call, verdict):
        return _stop(call, words_for(verdict))
    return _warning(call, words_for(verdict)) if verdict.warning and _warns(call, verdict) else {}


def is_halt(verdict: SessionVerdict) -> bool:
    return verdict.should_stop and verdict.action == "halt"


def outdated_notice(agent: str) -> str:
    return (
        f"The hooks of {agent} are out of date, so they may miss calls or fail to stop a loop. "
        f"Run `spiralwatch hook install {agent}` again, with the same options."
    )


def _stops(call: HookCall, verdict: SessionVerdict) -> bool:
    # While workers lag, the verdict just after a person's prompt is still that of the spiral which it ends.
    if call.is_from_a_person or (call.moment is Moment.BEFORE_MODEL and verdict.event_id not in call.listed):
        return is_halt(verdict)
    return verdict.should_stop


def _warns(call: HookCall, verdict: SessionVerdict) -> bool:
    """Once for each step, at the first hook that takes text. At a turn's end, text would start another."""
    match call.moment:
        case Moment.AFTER_TOOL | Moment.PROMPT:
            return not call.is_from_a_person
        case Moment.AFTER_BATCH:
            return bool(call.events)
        case Moment.BEFORE_TOOL:
            return not call.dialect.stops_before_tool and verdict.event_id in call.listed
    return False


def _warning(call: HookCall, words: str) -> dict[str, Any]:
    if call.bare_error:  # A block's reason takes the place of the error, so it holds both.
        return {"decision": "block", "reason": with_hook_context(call.bare_error, words)}
    return _specific(call, additionalContext=words)


def _stop(call: HookCall, words: str) -> dict[str, Any]:
    stop = {"continue": False, "stopReason": words}
    if call.moment is Moment.AFTER_TOOL:  # where some agents go on regardless
        return stop | _specific(call, additionalContext=words)
    stop["systemMessage"] = words  # Unattended, they do not print the reason.
    if call.moment is Moment.BEFORE_TOOL:
        denial = _specific(call, permissionDecision="deny", permissionDecisionReason=words)
        return stop | denial if call.dialect.stops_before_tool else denial
    return stop


def _specific(call: HookCall, **fields: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": call.name, **fields}}


def words_for(verdict: SessionVerdict) -> str:
    why_stop = verdict.recommendation.rationale if verdict.should_stop and verdict.recommendation else None
    sentences = dict.fromkeys(filter(None, (verdict.warning, why_stop or verdict.suggestion)))
    return f"spiralwatch: {' '.join(sentences)}"[:_MOST_CHARACTERS]
