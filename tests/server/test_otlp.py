import gzip
from base64 import b64encode
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import TestClient, TestServer
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from spiralwatch.formats.spans.record import SIGNALS
from spiralwatch.server.access import Tokens
from spiralwatch.server.app import build_app
from spiralwatch.server.backend import Changes, Unavailable
from tests.support.protobuf import as_protobuf
from tests.support.servers import AGENT_TOKEN
from tests.support.traces import (
    TOOL,
    export,
    failing_span,
    http_exporter,
    log,
    log_export,
    pairs,
    recorded,
    run_agent,
    span,
)

PROTOBUF = {"Content-Type": "application/x-protobuf"}


def sample(server, metric, **labels):
    families = text_string_to_metric_families(server.request("/metrics").text)
    [family] = (family for family in families if family.name == metric)
    return next(sample.value for sample in family.samples if sample.labels == labels)


def unknown(server, missing):
    return sample(server, "spiralwatch_unknown_content", missing=missing)


def test_a_stuck_agent_raises_an_alert_while_it_is_still_running(server, name):
    alerts = []
    run_agent(
        http_exporter(server, AGENT_TOKEN),
        name,
        ["broken"] * 6,
        before_the_end=lambda: alerts.extend(server.alerts(f"session_id={name}")),
    )
    assert (alerts[0]["type"], alerts[0]["agent"]) == ("spiral_warning", "builder")
    assert alerts[0]["wasted"]["tokens"] > 0


@pytest.mark.parametrize("content", [True, False])
def test_a_healthy_agent_raises_none_and_hidden_content_is_counted(server, name, content):
    before = unknown(server, "both")
    run_agent(http_exporter(server, AGENT_TOKEN), name, [*"abcdef", "broken", *"ghijk"], content=content)
    assert server.verdict(name)["event_id"]
    assert server.alerts(f"session_id={name}") == []
    assert unknown(server, "both") - before == (0 if content else 12)


def test_unknown_content_is_counted_on_the_events_route_too(server, name):
    before = unknown(server, "args"), unknown(server, "result")
    call = {"type": "tool_action", "session_id": name, "tool": "t"}
    hidden = {"args": '{"a": "[REDACTED]"}', "result": ""}
    server.send([call | hidden, call | {"args": {}}, call | {"args_hash": "1", "result_hash": "2"}])
    assert (unknown(server, "args"), unknown(server, "result")) == (before[0] + 1, before[1] + 1)


def test_json_that_is_sent_again_counts_once(server, name):
    for _ in range(3):
        reply = server.request("/v1/traces", export(failing_span(1, name), failing_span(2, name)))
        assert (reply.status, reply.json) == (200, {})
    assert server.verdict(name)["warning"] is None
    server.request("/v1/traces", export(*(failing_span(number, name) for number in (3, 4, 5))))
    assert server.verdict(name)["warning"]


def test_a_bad_span_is_a_partial_success(server, name):
    reply = server.request("/v1/traces", export(failing_span(1, name), span(2, TOOL, spanId="")))
    assert (reply.status, reply.json["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert server.verdict(name)["event_id"]

    data = TracesData.FromString(recorded(name, ["a"]))
    data.resource_spans[0].scope_spans[0].spans[1].span_id = b"short"
    with server.open("/v1/traces", data.SerializeToString(), headers=PROTOBUF) as response:
        partial = ExportTraceServiceResponse.FromString(response.read()).partial_success
    assert (partial.rejected_spans, "span id" in partial.error_message) == (1, True)


@pytest.mark.parametrize("encoding", ["json", "protobuf"])
def test_log_records_raise_an_alert(server, name, encoding):
    failure = {
        "event.name": "codex.tool_result",
        "conversation.id": name,
        "tool_name": "x",
        "success": "false",
    }
    logs = log_export(*(log(number, failure | {"arguments": "a", "output": "no"}) for number in range(5)))
    body, headers = (logs, {}) if encoding == "json" else (as_protobuf(logs), PROTOBUF)
    assert server.request("/v1/logs", body, token=AGENT_TOKEN, headers=headers).status == 200
    assert [alert["step"] for alert in server.alerts(f"session_id={name}")] == [5]


def test_a_log_record_of_no_session_is_a_partial_success(server):
    reply = server.request("/v1/logs", log_export(log(1, {"event.name": "codex.tool_result"})))
    assert reply.json["partialSuccess"]["rejectedLogRecords"] == "1"


@pytest.mark.parametrize(("secret", "status"), [(AGENT_TOKEN, 200), ("wrong", 401)])
def test_langfuse_has_its_path_and_its_secret_key_is_the_token(server, name, secret, status):
    basic = {"Authorization": f"Basic {b64encode(f'any:{secret}'.encode()).decode()}"}
    reply = server.request("/api/public/otel/v1/traces", export(failing_span(1, name)), headers=basic)
    assert (reply.status, server.status(name)["events"]) == (status, int(status == 200))


def test_what_is_passed_over_is_counted_and_its_sender_is_listed(server, name):
    def counts():
        return [sample(server, "spiralwatch_otlp_passed_over", otlp_signal=signal) for signal in SIGNALS]

    before = counts()
    group = {
        "resource": {"attributes": pairs({"service.name": name})},
        "scopeMetrics": [{"metrics": [{}] * 3}],
    }
    server.request("/v1/traces", export(span(1, {"http.request.method": "GET"}), service=name))
    server.request("/v1/traces", export(failing_span(1, name), service=f"{name}-heard"))
    server.request("/v1/logs", log_export(log(1, {}), log(2, {}), service=name))
    assert server.request("/v1/metrics", {"resourceMetrics": [group]}).json == {}
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [1, 2, 3]
    events = {source["name"]: source["events"] for source in server.request("/v1/sources").json["sources"]}
    assert (events[name], events[f"{name}-heard"]) == (0, 1)


def test_an_empty_export_succeeds(server):
    reply = server.request("/v1/traces", b"", headers=PROTOBUF)
    assert (reply.status, reply.text, reply.headers["Content-Type"]) == (200, "", PROTOBUF["Content-Type"])


@pytest.mark.parametrize(
    ("body", "encoding", "token", "status", "words"),
    [
        pytest.param(b"\xff\xff", "identity", AGENT_TOKEN, 400, "protobuf", id="damaged"),
        pytest.param(b"plain", "gzip", AGENT_TOKEN, 400, "gzip", id="not gzip"),
        pytest.param(b"", "identity", None, 401, "token", id="no token"),
        pytest.param(gzip.compress(bytes(9 * 2**20)), "gzip", AGENT_TOKEN, 413, "smaller", id="large"),
    ],
)
def test_a_refusal_is_a_status_in_the_encoding_of_the_request(server, body, encoding, token, status, words):
    with server.open("/v1/traces", body, token, PROTOBUF | {"Content-Encoding": encoding}) as response:
        assert (response.status, response.headers["Content-Type"]) == (status, PROTOBUF["Content-Type"])
        assert words in Status.FromString(response.read()).message


def test_other_types_and_other_json_are_refused(server):
    assert server.request("/v1/traces", b"{}", headers={"Content-Type": "text/plain"}).status == 415
    reply = server.request("/v1/traces", {"resourceLogs": []})
    assert (reply.status, "resourceSpans" in reply.json["message"]) == (400, True)


async def test_spans_that_are_not_durable_get_the_status_that_exporters_retry():
    class Down:
        problem = database = None
        changes = Changes()
        signals = SimpleNamespace(announce=lambda: None)

        async def submit(self, events, *, verdicts):
            raise Unavailable("Kafka is away")

    async with TestClient(TestServer(build_app(Down(), Tokens(), CollectorRegistry()))) as client:
        response = await client.post("/v1/traces", json=export(failing_span(1, "s")))
        assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert await response.json() == {"message": "Kafka is away"}
