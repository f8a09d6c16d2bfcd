"""From the spans of one export to events. No span waits for its parent, which a stuck run never exports."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from spiralwatch.formats.spans.conventions import (
    Call,
    agent_of,
    call_in,
    is_model_call,
    session_of,
    tokens_of,
)
from spiralwatch.formats.spans.span import Span
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import Event

_EPOCH = datetime.fromtimestamp(0, UTC)


class Translation(NamedTuple):
    events: list[Event]
    rejected: list[InvalidEvent]
    """One for each span that should have become an event, and could not."""

    def complaint(self) -> InvalidEvent:
        """All the rejections in one line."""
        first, others = self.rejected[0], len(self.rejected) - 1
        return InvalidEvent(first.reason, f"{first}; and {others:,} more spans" if others else str(first))


def translate(spans: Iterable[Span]) -> Translation:
    """The same spans always give the same events in the same order, as a worker's replay needs."""
    ordered = sorted(spans, key=lambda span: (span.end_ns or span.start_ns, span.start_ns))
    calls = [call_in(span) for span in ordered]
    batches = _batches(ordered, calls)
    # A framework and the client under it may each report the same model call.
    wrappers = {(span.trace_id, span.parent_id) for span in ordered if _spends_tokens(span)}
    translation = Translation([], [])
    for span, call in zip(ordered, calls, strict=True):
        if call:
            fields = _action(span, call) | {"batch_id": batches.get(_identity(span))}
        elif _spends_tokens(span) and (span.trace_id, span.span_id) not in wrappers:
            fields = {"type": "message", "role": "system", "tokens": tokens_of(span)}
        else:
            continue
        try:
            translation.events.append(_event(span, fields))
        except InvalidEvent as refusal:
            named = f"span {span.span_id}" if span.span_id else "a span"
            translation.rejected.append(InvalidEvent(refusal.reason, f"{named}: {refusal}"))
    return translation


def _action(span: Span, call: Call) -> dict[str, Any]:
    return {
        "type": "tool_action",
        "tool": call.tool,
        "args": call.args,
        "result": call.result,
        # A good status only says that nothing was raised. The result may still tell of a failure.
        "success": False if call.failed else None,
        "duration_ms": (span.end_ns - span.start_ns) / 1e6 if 0 < span.start_ns <= span.end_ns else None,
    }


def _event(span: Span, fields: dict[str, Any]) -> Event:
    if not span.trace_id or not span.span_id:
        raise InvalidEvent("invalid_field", "needs a trace id of 16 bytes and a span id of 8, in hex if JSON")
    nanoseconds = span.end_ns or span.start_ns
    common = {
        "session_id": session_of(span),
        "event_id": _identity(span),
        "time": (_EPOCH + timedelta(microseconds=nanoseconds // 1000)).isoformat() if nanoseconds else None,
        "agent": agent_of(span),
        "labels": {"trace_id": span.trace_id},
    }
    return parse_event(common | fields)


def _batches(spans: Sequence[Span], calls: Sequence[Call | None]) -> dict[str, str]:
    """Sibling calls were issued together if they overlap, or follow the same model call."""
    leaders: dict[str, str] = {}
    latest: dict[tuple[str, str], tuple[Span, Span]] = {}
    for span, call in zip(spans, calls, strict=True):
        family = span.trace_id, span.parent_id
        if call:
            leader, previous = latest.get(family, (span, span))
            if not is_model_call(leader) and span.start_ns >= previous.end_ns:
                leader = span
            latest[family] = leader, span
            leaders[_identity(span)] = _identity(leader)
        elif is_model_call(span):
            latest[family] = span, span
    sizes = Counter(leaders.values())
    return {member: leader for member, leader in leaders.items() if sizes[leader] > 1}


def _spends_tokens(span: Span) -> bool:
    return is_model_call(span) and tokens_of(span) > 0


def _identity(span: Span) -> str:
    return f"{span.trace_id}-{span.span_id}"
