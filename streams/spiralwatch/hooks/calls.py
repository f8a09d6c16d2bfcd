"""Reads one call of a hook."""

import hashlib
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Self

from spiralwatch.formats.transcripts.harness import speaker
from spiralwatch.hooks.dialects import Dialect, Moment, Payload
from spiralwatch.hooks.turns import IS_FEEDBACK
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import MAX_LABELS, Event
from spiralwatch.text.secrets import Masker

# Claude Code submits a prompt of its own when a background task ends.
_AUTOMATIC_PROMPT = "<task-notification>"
_CONTINUATION = {"type": "message", "role": "system", "text": "A Stop hook kept the agent going."}
_SWITCH = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)


@dataclass(frozen=True)
class Context:
    """What whoever started the agent says of the run."""

    session: str = ""
    agent: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    unattended: bool = False

    @classmethod
    def parse(cls, session: str, agent: str, labels: str, unattended: str) -> Self:
        """From the text of the variables. One that is empty is not set."""
        pairs = [entry.partition("=") for entry in labels.split(",") if entry.strip()]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise InvalidEvent("invalid_field", "write NAME=VALUE,NAME=VALUE", "SPIRALWATCH_LABELS")
        if unattended and unattended.lower() not in _SWITCH:
            raise InvalidEvent("invalid_field", "write 1 or 0", "SPIRALWATCH_UNATTENDED")
        named = {name.strip(): value.strip() for name, _, value in pairs}
        return cls(session, agent, named, _SWITCH.get(unattended.lower(), bool(session)))


@dataclass(frozen=True)
class HookCall:
    name: str
    moment: Moment | None
    """None for a hook that tells us nothing, such as one that a newer version adds."""
    session_id: str
    parent_id: str | None
    event: Event | None
    continuation: Event | None = None
    """What set this turn going, if no hook told of it at the time. It goes before `event`."""


def read_call(dialect: Dialect, payload: Payload, context: Context, mask: Masker, now: datetime) -> HookCall:
    """Raises `InvalidEvent` if the payload is not a hook's."""
    name, native_id = _required(payload, "hook_event_name"), _required(payload, "session_id")
    moment = dialect.moments.get(name)
    session_id, parent_id, labels = context.session or native_id, None, dict(context.labels)
    if subagent := payload.get("agent_id"):
        session_id, parent_id = f"{session_id}/{subagent}", session_id
        family = {"parent": parent_id, "subagent": str(payload.get("agent_type") or subagent)}
        labels |= family if len(labels | family) <= MAX_LABELS else {}
    if (fields := _fields(dialect, moment, payload, context)) is None:
        return HookCall(name, moment, session_id, parent_id, None)
    agent = context.agent or dialect.name
    stamps = {"session_id": session_id, "time": now, "agent": agent, "labels": mask(labels) or None}
    event = parse_event(
        {key: mask(value) for key, value in fields.items()}
        | stamps
        | {"event_id": _event_id(native_id, payload.get("tool_use_id"))}
    )
    continuation = None
    if moment is Moment.TURN_END and payload.get("stop_hook_active") and not dialect.prompts_with_feedback:
        continuation = parse_event(_CONTINUATION | stamps | {"event_id": uuid.uuid4().hex})
    return HookCall(name, moment, event.session_id, parent_id, event, continuation)


def _fields(
    dialect: Dialect, moment: Moment | None, payload: Payload, context: Context
) -> dict[str, Any] | None:
    in_subagent = bool(payload.get("agent_id"))
    match moment:
        case Moment.AFTER_TOOL if not payload.get("is_interrupt"):
            result, success = dialect.outcome(payload)
            return {
                "type": "tool_action",
                "tool": _required(payload, "tool_name"),
                "args": payload.get("tool_input"),
                "result": result,
                "success": success,
                "duration_ms": payload.get("duration_ms"),
            }
        case Moment.PROMPT:
            text = payload.get("prompt")
            automatic = context.unattended or in_subagent or _is_automatic(payload, str(text))
            return {"type": "message", "role": "system" if automatic else "user", "text": text}
        case Moment.TURN_END:
            text = payload.get(dialect.last_words) or ""
            return {"type": "message", "role": "assistant", "text": "" if text == dialect.no_words else text}
        case Moment.COMPACTED:
            summary = payload.get("compact_summary") or None
            return {"type": "message", "role": "system", "text": summary, "compaction": True}
        case Moment.SUBAGENT_END if in_subagent:
            return {"type": "session_end"}
        # A named session is shared by the passes of a loop, and outlives each of them.
        case Moment.SESSION_END if not context.session:
            return {"type": "session_end", "outcome": payload.get("reason")}
    return None


def _is_automatic(payload: Payload, prompt: str) -> bool:
    return (
        bool(payload.get(IS_FEEDBACK)) or prompt.startswith(_AUTOMATIC_PROMPT) or speaker(prompt) == "system"
    )


def _event_id(native_session: str, call_id: object) -> str:
    """A call counts once when two settings files both report it. Passes of a loop may reuse call ids."""
    if not call_id:
        return uuid.uuid4().hex
    return hashlib.blake2b(ascii((native_session, call_id)).encode(), digest_size=16).hexdigest()


def _required(payload: Payload, name: str) -> str:
    value = payload.get(name)
    if not value or not isinstance(value, str):
        raise InvalidEvent("invalid_field", "required, as text; send the hook's input unchanged", name)
    return value
