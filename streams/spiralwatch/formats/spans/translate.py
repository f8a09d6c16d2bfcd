"""From the records of one export to events. Nothing is kept for the next, which may go to another process."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from spiralwatch.formats.call_ids import call_event_id
from spiralwatch.formats.spans.agent_telemetry import agent_account
from spiralwatch.formats.spans.allowance import CALL_BYTES, Allowance
from spiralwatch.formats.spans.conventions import library_account
from spiralwatch.formats.spans.record import Record, Signal, context_in, is_unattended
from spiralwatch.formats.spans.reports import Account, Call, ModelCall, Report
from spiralwatch.formats.transcripts.values import digest, shortened
from spiralwatch.model.codec import InvalidEvent, parse_event
from spiralwatch.model.events import LINKS, MAX_IDENTIFIER, MAX_NAME, Event

_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(slots=True)
class Translation:
    events: list[Event] = field(default_factory=list)
    rejected: list[InvalidEvent] = field(default_factory=list)
    """One for each call that should have become an event, and could not."""
    passed_over: Counter[Signal] = field(default_factory=Counter)
    """The records that told of nothing that is watched, or of nothing new."""
    senders: Counter[str] = field(default_factory=Counter)
    """The events of each `service.name` in the export, be they none."""

    def complaint(self) -> InvalidEvent:
        """All the rejections in one line."""
        first, others = self.rejected[0], len(self.rejected) - 1
        return InvalidEvent(first.reason, f"{first}; and {others:,} more" if others else str(first))


class _Heard(NamedTuple):
    record: Record
    account: Account
    is_from_library: bool
    about: dict[str, Any]
    """The fields that place its events: the session, its links and its labels."""
    is_unattended: bool


def translate(
    records: Iterable[Record], allowance: Allowance, malformed: Iterable[InvalidEvent] = ()
) -> Translation:
    """The same records always give the same events in the same order, as a worker's replay needs."""
    ordered = sorted(records, key=lambda record: (record.end_ns or record.start_ns, record.start_ns))
    translation = Translation(
        rejected=list(malformed),
        passed_over=Counter(record.signal for record in ordered),
        senders=Counter({record.service: 0 for record in ordered}),
    )
    heard = list(_hear(ordered, allowance))
    batches = _batches(heard)
    # A framework and the client under it may each report the same model call.
    wrappers = {(record.trace_id, record.parent_id) for record, account, *_ in heard if _spends(account)}
    for place, one in enumerate(heard):
        record, account = one.record, one.account
        is_wrapper = bool(record.span_id) and (record.trace_id, record.span_id) in wrappers
        reports = [
            report
            for report in account.reports
            if not isinstance(report, ModelCall) or (_has_spent(report) and not is_wrapper)
        ]
        translation.passed_over[record.signal] -= bool(reports)
        for number, report in enumerate(reports):
            try:
                translation.events.append(_event(one, report, number, batches.get(place)))
                translation.senders[record.service] += 1
            except InvalidEvent as refusal:
                translation.rejected.append(InvalidEvent(refusal.reason, f"{_named(record)}: {refusal}"))
    return translation


def _hear(records: Sequence[Record], allowance: Allowance) -> Iterator[_Heard]:
    spans = {(record.trace_id, record.span_id): record for record in records if record.span_id}
    children = defaultdict(list)
    for span in spans.values():
        children[span.trace_id, span.parent_id].append(span)
    for record in records:
        # Of a span that came twice, only the first copy reads its children.
        own_children = children.pop((record.trace_id, record.span_id), []) if record.span_id else []
        account = agent_account(record, own_children, allowance)
        if is_from_library := account is None and record.signal == "traces":
            account = library_account(record, spans.get((record.trace_id, record.parent_id)), allowance)
        if account:
            allowance.charge(account.reports, CALL_BYTES)
            context = {**record.context, **context_in(record.attributes)}
            about = _about(record, account, context)
            allowance.charge_session(about["session_id"])
            yield _Heard(record, account, is_from_library, about, is_unattended(context))


def _about(record: Record, account: Account, context: dict[str, str]) -> dict[str, Any]:
    top = _cut(context.get("session") or account.session or record.trace_id)
    labels = (account.labels or {}) | ({"trace_id": record.trace_id} if record.trace_id else {})
    if not account.subagent:
        links = {name: context[name] for name in LINKS if name in context}
        return {"session_id": top, "labels": labels or None, **links}
    # It is in the group by its parent, and is no run of its parent's task.
    parent = _cut(f"{top}/{account.asker}") if account.asker else top
    session = _cut(f"{top}/{account.subagent}")
    return {"session_id": session, "labels": {"parent": top} | labels, "parent_session_id": parent}


def _cut(session_id: str) -> str:
    """An id that is too long is refused for each of the record's calls, so it is cut to just too long."""
    return session_id[: MAX_IDENTIFIER + 1]


def _event(heard: _Heard, report: Report, number: int, batch: str | None) -> Event:
    record, account = heard.record, heard.account
    if record.signal == "traces" and not (record.trace_id and record.span_id):
        raise InvalidEvent("invalid_field", "needs a trace id of 16 bytes and a span id of 8, in hex if JSON")
    nanoseconds = record.end_ns or record.start_ns
    try:
        if isinstance(report, Call | ModelCall) and report.id:
            # By the agent's own id for the session, as its hooks go, whatever the session is called.
            event_id = call_event_id(_cut(account.session or record.trace_id), report.id)
        else:
            event_id = _identity(record) + (f"-{number}" if number else "")
        fields = _fields(record, report, batch)
    except RecursionError:
        raise InvalidEvent("too_deep", "its content is nested too deeply") from None
    if heard.is_unattended and fields.get("role") == "user":
        fields["role"] = "system"
    common = {
        "event_id": event_id,
        "time": (_EPOCH + timedelta(microseconds=nanoseconds // 1000)).isoformat() if nanoseconds else None,
        "agent": account.agent and account.agent[: MAX_NAME + 1],
    }
    return parse_event(heard.about | common | fields)


def _fields(record: Record, report: Report, batch: str | None) -> dict[str, Any]:
    if isinstance(report, Call):
        is_own_span = 0 < record.start_ns <= record.end_ns and not report.batch
        return {
            "type": "tool_action",
            "tool": report.tool,
            "args": shortened(report.args),
            "result": shortened(report.result, is_result=True),
            "success": report.success,
            "batch_id": report.batch or batch,
            "duration_ms": (record.end_ns - record.start_ns) / 1e6 if is_own_span else report.duration_ms,
        }
    if isinstance(report, ModelCall):
        usage = {name: value or None for name, value in report._asdict().items() if name != "id"}
        return {"type": "message", "role": "system", **usage}
    return {"type": "message", "role": report.role, "text": shortened(report.text)}


def _batches(heard: Sequence[_Heard]) -> dict[int, str]:
    """By place. Sibling calls were issued together if they overlap, or follow the same model call."""
    leaders: dict[int, int] = {}
    latest: dict[tuple[str, str, str], tuple[int, int]] = {}
    for place, (record, account, is_from_library, *_) in enumerate(heard):
        family = account.session, account.subagent, record.parent_id
        match account.reports:
            case [Call() as call]:
                leader, previous = latest.get(family, (place, place))
                start_ns = record.start_ns or record.end_ns - round((call.duration_ms or 0) * 1e6)
                if leader in leaders and start_ns >= heard[previous].record.end_ns:
                    leader = place
                latest[family], leaders[place] = (leader, place), leader
            # A coding agent starts a tool while the reply still streams, so there the order says nothing.
            case [*_, ModelCall()] if is_from_library:
                latest[family] = place, place
    sizes = Counter(leaders.values())
    names = {leader: _identity(heard[leader].record) for leader, size in sizes.items() if size > 1}
    return {place: names[leader] for place, leader in leaders.items() if leader in names}


def _spends(account: Account) -> bool:
    return any(isinstance(report, ModelCall) and _has_spent(report) for report in account.reports)


def _has_spent(call: ModelCall) -> bool:
    return bool(call.input_tokens or call.output_tokens or call.cost_usd)


def _identity(record: Record) -> str:
    if record.signal == "traces":
        return f"{record.trace_id}-{record.span_id}"
    return digest(record.name, record.end_ns, record.attributes)


def _named(record: Record) -> str:
    if record.signal == "logs":
        return "a log record"
    return f"span {record.span_id}" if record.span_id else "a span"
