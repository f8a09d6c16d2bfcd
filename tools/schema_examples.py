"""Example records. Signals are whatever the real core says about the simulated fleet."""

import json
from typing import Any

from spiralwatch.core import Engine, InMemorySessions, Session
from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.model.codec import InvalidEvent, decode_event, encode_event, encode_signal, parse_event
from spiralwatch.model.dead_letter import DeadLetter, Origin
from spiralwatch.model.live_policy import PolicyChange
from spiralwatch.model.policy import Policy
from spiralwatch.model.status import Heartbeat

Examples = dict[str, dict[str, Any]]

# Events of the types that no simulated agent sends.
_FURTHER_EVENTS = [
    {"type": "tool_action", "session_id": "run-42", "event_id": "e1", "tool": "bash", "args": "make"},
    {"type": "control", "session_id": "run-42", "event_id": "e2", "command": "halt", "by": "on-call"},
]


def events_and_signals() -> tuple[Examples, Examples]:
    """The first event and the first signal of each type, by type."""
    events: Examples = {}
    signals: Examples = {}
    fleet = InMemorySessions(Engine(Policy()))
    for event in [*SimulatedFleet(), *map(parse_event, _FURTHER_EVENTS)]:
        events.setdefault(event.type, json.loads(encode_event(event)))
        for signal in fleet.apply(event).signals:
            signals.setdefault(signal.type, json.loads(encode_signal(signal)))
    return events, signals


def status_records() -> Examples:
    """What the status topic holds: the status of a session that was halted, and a heartbeat."""
    engine, session = Engine(), Session("run-42")
    verdicts = [engine.apply(session, parse_event(fields)) for fields in _FURTHER_EVENTS]
    return {
        "status": engine.status(session, verdicts[-1]).model_dump(mode="json"),
        "heartbeat": Heartbeat(delay_seconds=0).model_dump(mode="json"),
    }


def policy_change() -> dict[str, Any]:
    settings = {"mode": "enforce"}
    fields = {"action": "apply", "by": "on-call", "time": "2026-03-02T09:00:00Z", "settings": settings}
    change = PolicyChange.model_validate(fields | {"digest": Policy.model_validate(settings).digest})
    return change.model_dump(mode="json")


def dead_letter() -> dict[str, Any]:
    record = '{"type": "iteration", "session_id": "run-42", "iteration": 3, "checklist_score": 80}'
    try:
        decode_event(record.encode())
    except InvalidEvent as error:
        origin = Origin(topic="agent.events", partition=4, offset=1207)
        letter = DeadLetter(
            origin=origin, reason=error.reason, field=error.field, message=str(error), excerpt=record
        )
        return letter.model_dump(mode="json")
    raise AssertionError("the example of a bad record was accepted")
