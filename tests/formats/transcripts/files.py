import json
from pathlib import Path

from spiralwatch.core import Engine, InMemorySessions
from spiralwatch.formats import BadRecord, read_events
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import Alert

RECORDINGS = Path(__file__).parent / "recordings"


def records_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2), encoding="utf-8")
    return path


def read(*paths):
    items = list(read_events(paths))
    assert [item for item in items if isinstance(item, BadRecord)] == []
    return items


def alerts_of(events):
    sessions = InMemorySessions(Engine(Policy()))
    return [
        signal for event in events for signal in sessions.apply(event).signals if isinstance(signal, Alert)
    ]


def calls(events):
    return [event for event in events if getattr(event, "type", None) == "tool_action"]


def outcomes(events):
    return [(call.tool, call.args, call.result, call.success) for call in calls(events)]


def roles(events):
    return [event.role for event in events if event.type == "message" and event.text]


def total(events, field):
    return sum(getattr(event, field, None) or 0 for event in events)


def claude(kind, content, message=None, **fields):
    return {"type": kind, "sessionId": "s", "message": {"content": content, **(message or {})}, **fields}


def use(call_id, command="ls", reply="m", **fields):
    block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
    return claude("assistant", [block], {"id": reply, "usage": {"input_tokens": 7}}, **fields)


def result(call_id, content="ok", is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": is_error}
    return claude("user", [block], **fields)


def atif_step(call_id, command="ls", content="ok", **fields):
    return {
        "step_id": 1,
        "source": "agent",
        "message": "",
        "tool_calls": [{"tool_call_id": call_id, "function_name": "Bash", "arguments": {"command": command}}],
        "observation": {"results": [{"source_call_id": call_id, "content": content}]},
        **fields,
    }


def atif(*steps, **fields):
    return {"schema_version": "ATIF-v1.6", "agent": {"name": "coder"}, **fields, "steps": list(steps)}
