import json
import subprocess
import sys
from base64 import b64encode

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.formats.spans import NotOtlp, translate_export
from spiralwatch.formats.spans.otlp_proto import read_otlp
from spiralwatch.formats.spans.translate import Translation
from tests.support.traces import START, TOOL, TRACE, export, recorded, span

CHAT = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 30, "gen_ai.usage.output_tokens": 12}


def test_events_take_their_ids_times_and_order_from_the_spans():
    first, second = translate_export(export(span(2, TOOL, traceId=TRACE.upper()), span(1, TOOL))).events
    assert (first.event_id, second.event_id) == (f"{TRACE}-{1:016x}", f"{TRACE}-{2:016x}")
    assert (first.time.timestamp(), first.duration_ms) == (1_700_000_001.25, 250)


def test_tempo_gives_the_same_events():
    tempo = span(1, TOOL, traceId=b64encode(bytes.fromhex(TRACE)).decode(), startTimeUnixNano=START + 10**9)
    resource = export()["resourceSpans"][0]["resource"]
    document = {"batches": [{"resource": resource, "instrumentationLibrarySpans": [{"spans": [tempo]}]}]}
    assert translate_export(document).events == translate_export(export(span(1, TOOL))).events


def test_a_real_run_reads_the_same_in_both_encodings():
    raw = recorded("s", ["a", "broken"])
    read = read_otlp(raw)
    assert read == read_otlp(json.dumps(MessageToDict(TracesData.FromString(raw))).encode())
    good, bad = (event for event in read.events if event.type == "tool_action")
    assert (good.session_id, good.agent, good.args, good.result) == (
        "s",
        "builder",
        {"target": "a"},
        "built a",
    )
    assert (good.success, bad.success, read.rejected) == (None, False, [])


def test_protobuf_that_starts_like_json_is_read():
    raw = TracesData(resource_spans=[{"schema_url": "x" * 121}]).SerializeToString()
    assert raw.startswith(b"\n{")
    assert read_otlp(raw) == Translation()


def test_a_model_call_that_is_reported_twice_counts_once():
    [spent] = translate_export(export(span(1, CHAT, parentSpanId=f"{2:016x}"), span(2, CHAT))).events
    assert (spent.role, spent.input_tokens, spent.output_tokens) == ("system", 30, 12)


def test_calls_that_overlap_or_follow_one_model_call_are_a_batch():
    def batches(*spans):
        events = translate_export(export(*spans)).events
        return [event.batch_id and int(event.batch_id[-1]) for event in events if event.type == "tool_action"]

    overlapping = span(2, TOOL, startTimeUnixNano=START)
    assert batches(span(1, TOOL), overlapping, span(3, TOOL)) == [1, 1, None]
    assert batches(span(1, CHAT), span(2, TOOL), span(3, TOOL), span(4, CHAT), span(5, TOOL)) == [1, 1, None]


@pytest.mark.parametrize(
    "bad",
    [
        "text",
        span(2, TOOL, spanId="zz"),
        span(2, TOOL, traceId="0" * 32),
        span(2, TOOL, endTimeUnixNano="9" * 30),
        span(2, TOOL) | {"attributes": {"a": 1}},
        span(2, TOOL | {"gen_ai.agent.name": "x" * 300}),
    ],
)
def test_a_bad_span_is_reported_and_the_rest_are_read(bad):
    read = translate_export(export(span(1, TOOL), bad, span(3, TOOL)))
    assert (len(read.events), len(read.rejected)) == (2, 1)


@pytest.mark.parametrize(
    "raw",
    [
        b"[]",
        b"{",
        b'{"spans": []}',
        b'{"resourceLogs": [{"scopeLogs": 1}]}',
        b'{"resourceSpans": [1]}',
        b"\n\x05ab",
        pytest.param(b'{"a":' * 10**5, id="deep"),
    ],
)
def test_what_is_no_export_is_never_an_empty_success(raw):
    with pytest.raises(NotOtlp):
        read_otlp(raw)


def test_reading_json_loads_no_protobuf():
    script = "import sys, spiralwatch.formats.spans; sys.exit('google.protobuf' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
