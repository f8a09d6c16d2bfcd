"""Reads one call of a hook.

Events take the server's time. A call that is denied counts as a wasted step. Another hook's feedback becomes
a `system` message, so that it does not empty the window.
"""

import uuid
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from spiralwatch.formats.call_ids import call_event_id, unique_id
from spiralwatch.formats.transcripts.harness import speaker
from spiralwatch.formats.transcripts.values import Fields, fields_of, name_of, objects_in, sum_of
from spiralwatch.hooks.delegations import BRIEF, PARENT_AGENT
from spiralwatch.hooks.dialects import Dialect, Moment, Payload
from spiralwatch.hooks.turns import IS_FEEDBACK
from spiralwatch.hooks.wire import NOTES
from spiralwatch.model.api import MAX_BATCH_EVENTS
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import MAX_LABELS, Event
from spiralwatch.text.secrets import Masker

# Claude Code submits a prompt of its own when a background task ends.
_AUTOMATIC_PROMPT = "<task-notification>"
_CONTINUATION: Fields = {"type": "message", "role": "system", "text": "A Stop hook kept the agent going."}
_DENIED: Fields = {"success": False, "stopped": True}
_TOKENS = ("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")
_SWITCH = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)


@dataclass(frozen=True)
class Context:
    """What whoever started the agent says of the run."""

    session: str = ""
    agent: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    unattended: bool = False
    links: Mapping[str, str] = field(default_factory=dict)
    """Of the top session. A subagent is in the group by its parent, and is no run of the task."""

    @classmethod
    def parse(
        cls, session: str, agent: str, labels: str, unattended: str, group: str, parent: str, task: str
    ) -> Self:
        """From the text of the variables. One that is empty is not set."""
        pairs = [entry.partition("=") for entry in labels.split(",") if entry.strip()]
        if not all(name.strip() and equals for name, equals, _ in pairs):
            raise InvalidEvent("invalid_field", "write NAME=VALUE,NAME=VALUE", "SPIRALWATCH_LABELS")
        if unattended and unattended.lower() not in _SWITCH:
            raise InvalidEvent("invalid_field", "write 1 or 0", "SPIRALWATCH_UNATTENDED")
        named = {name.strip(): value.strip() for name, _, value in pairs}
        given = {"group_id": group, "parent_session_id": parent, "task_id": task}
        links = {name: value for name, value in given.items() if value}
        return cls(session, agent, named, _SWITCH.get(unattended.lower(), bool(session)), links)


@dataclass(frozen=True)
class HookCall:
    dialect: Dialect
    name: str
    moment: Moment | None
    """None for a hook that tells us nothing, such as one that a newer version adds."""
    session_id: str
    ancestors: list[str]
    """Of a subagent: the top session and, if that is another, its parent."""
    events: list[Event]
    """What no hook told of at the time, and then what this one is about."""
    listed: set[str]
    """The event ids of its `tool_calls`, reported before or not."""
    if_denied: Event | None
    """The call that is about to run, as it counts if the reply denies it."""
    bare_error: str
    """See `Dialect`. It only goes back to the agent, and into no event."""

    @property
    def is_from_a_person(self) -> bool:
        return any(event.type == "message" and event.role == "user" for event in self.events)


def read_call(
    dialect: Dialect,
    payload: Payload,
    context: Context,
    mask: Masker,
    now: datetime,
    reported: Container[tuple[str, str]] = (),
) -> HookCall:
    """`reported` has the session and event id of each call that has counted. May raise `InvalidEvent`."""
    name, native_id = _required(payload, "hook_event_name"), _required(payload, "session_id")
    moment = dialect.moments.get(name)
    session_id, labels, links = context.session or native_id, dict(context.labels), context.links
    ancestors: list[str] = []
    if subagent := payload.get("agent_id"):
        top, asker = session_id, name_of(payload.get(PARENT_AGENT))
        session_id, ancestors = f"{top}/{subagent}", [top, f"{top}/{asker}"] if asker else [top]
        links = {"parent_session_id": ancestors[-1]}
        family = {"parent": top, "subagent": str(payload.get("agent_type") or subagent)}
        labels |= family if len(labels | family) <= MAX_LABELS else {}
    agent, model = context.agent or dialect.name, name_of(payload.get("model")) or None
    stamps = {"session_id": session_id, "time": now, "agent": agent, "labels": mask(labels) or None, **links}

    def event(fields: Fields, source: Payload) -> Event:
        return parse_event(
            {key: mask(value) for key, value in fields.items()}
            | {"model": model}
            | _usage(source)
            | stamps
            | {"event_id": _event_id(native_id, source)}
        )

    if len(calls := objects_in(payload.get("tool_calls"))) > MAX_BATCH_EVENTS:
        raise InvalidEvent("too_large", f"holds over {MAX_BATCH_EVENTS:,} calls", "tool_calls")
    listed = {_event_id(native_id, call): call for call in calls if moment}
    # An agent that reports a subagent's prompt does so first.
    brief = payload.get(BRIEF) if subagent and moment is not Moment.PROMPT else None
    events = [event({"type": "message", "role": "system", "text": brief}, {})] if brief else []
    events += [
        event(fields, call)
        for event_id, call in listed.items()
        if (session_id, event_id) not in reported and (fields := _listed_fields(dialect, call))
    ]
    if moment is Moment.TURN_END and payload.get("stop_hook_active") and not dialect.prompts_with_feedback:
        events.append(event(_CONTINUATION, {}))
    if fields := _fields(dialect, moment, payload, context):
        events.append(event(fields, payload))
    if_denied = event(_action(payload, _DENIED), payload) if moment is Moment.BEFORE_TOOL else None
    bare_error = dialect.bare_error(payload) if moment is Moment.AFTER_TOOL else ""
    return HookCall(dialect, name, moment, session_id, ancestors, events, set(listed), if_denied, bare_error)


def _fields(dialect: Dialect, moment: Moment | None, payload: Payload, context: Context) -> Fields | None:
    in_subagent = bool(payload.get("agent_id"))
    match moment:
        case Moment.AFTER_TOOL if not payload.get("is_interrupt"):
            return _action(payload, dialect.outcome(payload)._asdict())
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


def _listed_fields(dialect: Dialect, call: Payload) -> Fields | None:
    if call.get("is_interrupt") or not (outcome := dialect.listed_outcome(call)):
        return None
    return _action(call, outcome._asdict()) | dialect.listed_call(call)._asdict()


def _action(call: Payload, outcome: Fields) -> Fields:
    return {
        "type": "tool_action",
        "tool": _required(call, "tool_name"),
        "args": call.get("tool_input"),
        "duration_ms": call.get("duration_ms"),
        "batch_id": _notes(call).get("batch_id"),
        **outcome,
    }


def _notes(payload: Payload) -> Fields:
    return fields_of(payload.get(NOTES))


def _usage(payload: Payload) -> Fields:
    """A count that makes no sense is left out, or the whole hook would be refused for it."""
    usage = fields_of(_notes(payload).get("usage"))
    fields: Fields = {key: round(sum_of(usage, key)) for key in _TOKENS if key in usage}
    known = {"model": name_of(usage.get("model")), "cost_usd": sum_of(usage, "cost_usd")}
    return fields | {key: value for key, value in known.items() if value}


def _is_automatic(payload: Payload, prompt: str) -> bool:
    is_marked = payload.get(IS_FEEDBACK) or _notes(payload).get("is_automatic")
    return bool(is_marked) or prompt.startswith(_AUTOMATIC_PROMPT) or speaker(prompt) == "system"


def _event_id(native_session: str, call: Payload) -> str:
    """A call counts once, however many hooks report it. Passes of a loop may reuse call ids."""
    # Codex applies a patch that is sent through its shell as a call within that call.
    if not (call_id := call.get("parent_tool_use_id") or call.get("tool_use_id")):
        return uuid.uuid4().hex
    # Some providers number calls from 0 in every reply, so the plug-in says which reply came before.
    if not unique_id(call_id) and (follows := _notes(call).get("follows")):
        call_id = (call_id, follows)
    return call_event_id(native_session, call_id)


def _required(payload: Payload, name: str) -> str:
    value = payload.get(name)
    if not value or not isinstance(value, str):
        raise InvalidEvent("invalid_field", "required, as text; send the hook's input unchanged", name)
    return value
