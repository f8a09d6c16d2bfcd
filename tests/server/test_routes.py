import gzip
import json

import pytest
from jsonschema import Draft202012Validator

from spiralwatch.model.api import MAX_BATCH_EVENTS, MAX_BODY_BYTES, session_path
from tests.server.events import failing
from tests.support.servers import AGENT_TOKEN

GZIP = {"Content-Encoding": "gzip"}
FORMS = {
    "array": lambda events: json.dumps(events, indent=2).encode(),
    "lines": lambda events: "\n".join(map(json.dumps, events)).encode(),
    "windows": lambda events: "".join(f"{json.dumps(event)}\r\n\r\n" for event in events).encode("utf-16"),
}


def test_every_looping_step_is_warned_and_a_retry_gets_the_same_answer(server, name):
    name = f"team/{name} {{ü}} 100%2F?"
    verdicts = [server.send(event, token=AGENT_TOKEN) for event in failing(name, 6)]
    assert [bool(verdict["warning"]) for verdict in verdicts] == [False] * 4 + [True] * 2
    assert verdicts[-1]["event_id"] == "e6"
    assert server.send(failing(name, first=6)) == server.verdict(name) == verdicts[-1]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_a_batch_names_its_bad_events_and_keeps_the_good(server, name, form, zipped):
    events = failing(name, 5)
    events[1:1] = [{"type": "tool_action", "session_id": name}, 7]
    body = FORMS[form](events)
    reply = server.request(
        "/v1/events", gzip.compress(body) if zipped else body, headers=GZIP if zipped else {}
    )
    assert (reply.status, reply.json["accepted"]) == (200, 5)
    named = [(bad["index"], bad["reason"], bad["field"]) for bad in reply.json["rejected"]]
    assert named == [(1, "invalid_field", "tool"), (2, "not_json", None)]
    assert server.verdict(name)["action"] == "constrain"


def test_a_line_cut_short_costs_only_itself(server, name):
    first, second = (json.dumps(event) for event in failing(name, 2))
    receipt = server.request("/v1/events", f"{first[:30]}\n{second}".encode()).json
    assert (receipt["accepted"], [bad["index"] for bad in receipt["rejected"]]) == (1, [0])


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        pytest.param(b"", {}, 400, id="empty"),
        pytest.param(b"{}", {}, 400, id="none kept"),
        pytest.param(b"[" * 100_000, {}, 400, id="deep"),
        pytest.param(b"{}", GZIP, 400, id="not gzip"),
        pytest.param(b" " * (MAX_BODY_BYTES + 1), {}, 413, id="large"),
        pytest.param(gzip.compress(b" " * (MAX_BODY_BYTES + 1)), GZIP, 413, id="large unzipped"),
        pytest.param(b"{}\n" * (MAX_BATCH_EVENTS + 1), {}, 413, id="many"),
        pytest.param(b"{}", {"Content-Type": "text/plain"}, 415, id="what a form can send"),
    ],
)
def test_refused_bodies(server, body, headers, status):
    assert server.request("/v1/events", body, headers=headers).status == status


def test_observe_tells_nothing_but_a_halt_and_enforce_stops(server, name):
    told = server.send(failing(name, 30, agent="watched"))
    assert (told["warning"], told["level"], told["patterns"], told["should_stop"]) == (None, 0, [], False)
    assert server.alerts(f"session_id={name}")
    assert server.control(name, "halt")["should_stop"]
    assert server.send(failing(f"{name}-2", 30, agent="bound"))["should_stop"]
    assert not server.send(failing(f"{name}-3", 30))["should_stop"]


def test_answers_come_in_order_and_end_with_the_run(server, name):
    server.control(name, "halt", force=True)
    assert server.send(failing(name))["action"] == "halt"
    assert not server.control(name, "continue")["halted"]
    reply = server.request(f"{session_path(name)}/answers", token=AGENT_TOKEN)
    assert [answer["action"] for answer in reply.json["answers"]] == ["halt", "continue"]
    server.send({"type": "session_end", "session_id": name})
    assert server.answers(name) == []
    assert server.request(f"{session_path(name)}/control", {"command": "dance"}).status == 400


def test_alerts_are_filtered_and_paged(server, name):
    server.send(failing(f"{name}-a", 12, agent=name) + failing(f"{name}-b", 5, agent=name))
    server.control(f"{name}-b", "skip")

    def types(query):
        return [alert["type"].removeprefix("spiral_") for alert in server.alerts(f"agent={name}&{query}")]

    assert types("limit=1") == ["warning", "critical", "warning", "cleared"]
    assert types("open=true") == types("type=spiral_critical") == ["critical"]
    assert types(f"pattern=REPEATED_ACTION&session_id={name}-b") == ["warning"]
    assert types("pattern=CYCLE") == []
    assert server.request("/v1/alerts?sesion=x").status == 400


def next_event(stream):
    fields = {}
    while "data" not in fields:
        field, _, value = stream.readline().decode().partition(": ")
        fields[field] = value.strip()
    return fields["id"], json.loads(fields["data"])["type"]


def test_the_stream_is_live_and_resumes(server, name):
    path = f"/v1/alerts/stream?session_id={name}"
    with server.open(path) as stream:
        server.send(failing(name, 5))
        last_id, kind = next_event(stream)
    assert kind == "spiral_warning"
    server.control(name, "skip")
    with server.open(path, headers={"Last-Event-ID": last_id}) as stream:
        assert next_event(stream)[1] == "spiral_cleared"


def test_real_answers_fit_the_openapi_document(server, name):
    document = server.request("/openapi.json", token=None).json
    calls = {
        "/v1/events": ("?verdict=true", [*failing(name, 5), {}]),
        "/v1/sessions/{id}/control": ("", {"command": "halt"}),
        "/v1/sessions/{id}/verdict": ("", None),
        "/v1/sessions/{id}/answers": ("", None),
        "/v1/alerts": ("", None),
        "/v1/sessions": ("", None),
        "/v1/sessions/{id}": ("", None),
    }
    for path, (query, body) in calls.items():
        operation = document["paths"][path]["post" if body else "get"]
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        answer = server.request(path.format(id=name) + query, body).json
        Draft202012Validator(schema | {"components": document["components"]}).validate(answer)
