from spiralwatch.gateway.wire import REQUESTS_PATH
from spiralwatch.model.api import MAX_SOURCES
from spiralwatch.server.sources import Sources
from tests.server.events import failing


def sources(server, name):
    return {
        each["way"]: each for each in server.request("/v1/sources").json["sources"] if each["name"] == name
    }


def test_each_way_in_is_listed_with_its_agent(server, name):
    events = [event | {"agent": name} for event in failing(name)]
    server.send(events)
    step = {"messages": [{"role": "user", "content": "Go."}] * 2}
    headers = {"x-session-id": name, "spiralwatch-agent": name}
    server.request(REQUESTS_PATH, {"owner": "key", "headers": headers, "step": step})
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": name, "prompt": "Go."}
    server.request("/v1/hooks/codex", prompt, headers={"Spiralwatch-Agent": name})
    found = sources(server, name)
    counts = {way: source["events"] for way, source in found.items()}
    assert counts == {"hook": 1, "gateway": 2, "events": len(events)}
    assert list(found) == ["hook", "gateway", "events"]
    assert all(source["last_event"] == source["last_heard"] for source in found.values())


def test_a_sender_that_yields_no_event_is_listed_by_its_program(server, name):
    program = {"User-Agent": f"{name}/2.0 (linux)"}
    server.request("/v1/traces", {"resourceSpans": []}, headers=program)
    server.request("/v1/events", {"type": "nonsense"}, headers=program)
    found = sources(server, name)
    assert {way: source["last_event"] for way, source in found.items()} == {"otlp": None, "events": None}


def test_an_empty_request_does_not_hide_the_last_event():
    record = Sources()
    record.note("otlp", "planner", 3)
    record.note("otlp", "planner", 0)
    [source] = record.listed().sources
    assert source.events == 3
    assert source.last_event <= source.last_heard


def test_the_longest_silent_is_forgotten():
    record = Sources()
    for name in ["first", "second", "first", *map(str, range(MAX_SOURCES - 1))]:
        record.note("events", name, 1)
    names = [source.name for source in record.listed().sources]
    assert (len(names), names[-1]) == (MAX_SOURCES, "first")
