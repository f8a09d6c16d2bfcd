"""Bodies that are small to send and large once parsed, alone and many at once."""

import asyncio
import gzip
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.server import body_limits, memory_pool
from spiralwatch.server.refusal import Refusal
from tests.support.servers import Server

MIB = 1024 * 1024
ZIPPED = {"Content-Encoding": "gzip"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def many(item, count):
    return b"[%b%b]" % ((item + b",") * (count - 1), item)


def field(number, content):
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2, *length, size]) + content


def hook(response):
    return (
        b'{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "t", "tool_response": %b}'
        % response
    )


def peak_mib(server):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_very_many_tiny_values_are_refused_in_little_memory(tmp_path):
    objects = many(b"{}", 2 * MIB)
    spans = b'{"resourceSpans": [{"scopeSpans": [{"spans": %b}]}]}'
    labels = json.dumps({"owner": "a", "step": {}, "labels": dict.fromkeys(range(200_000), 0)}).encode()
    cases = [
        *[("/v1/events", gzip.compress(many(b"0", 4 * MIB - 1)), ZIPPED, "10,000 events")] * 8,
        ("/v1/sessions/s/control", gzip.compress(b'{"by": %b}' % objects), ZIPPED, "1,000,000 values"),
        ("/v1/traces", spans % objects, {}, "1,000,000 values"),
        ("/v1/traces", spans % many(b"{}", 100_001), {}, "100,000 records"),
        ("/v1/traces", field(1, field(2, b"\x12\0" * MIB)), PROTOBUF, "100,000 records"),
        ("/v1/hooks/claude-code", hook(objects), {}, "1,000,000 values"),
        ("/v1/hooks/claude-code", hook(objects).decode().encode("utf-16"), {}, "1,000,000 values"),
        ("/v1/gateway/replies", b'{"stored_calls": %b}' % objects, {}, "1,000,000 values"),
        ("/v1/gateway/requests", labels, {}, "1,024 entries"),
    ]
    with Server(tmp_path) as server, ThreadPoolExecutor(len(cases)) as threads:
        before = peak_mib(server)
        replies = threads.map(lambda case: server.request(case[0], case[1], headers=case[2]), cases)
        for reply, (*_, limit) in zip(replies, cases, strict=True):
            assert f"over {limit}" in reply.text
        assert peak_mib(server) - before < 150


def test_a_step_or_a_hook_may_hold_only_so_many_calls(server, name):
    calls = [{}] * 10_001
    step = {"messages": [{"role": "assistant", "tool_calls": calls}], "opening": "a"}
    for path, body in (
        ("/v1/gateway/requests", {"owner": name, "step": step}),
        ("/v1/hooks/opencode", {"hook_event_name": "PostToolBatch", "session_id": name, "tool_calls": calls}),
    ):
        reply = server.request(path, body)
        assert reply.status == 400
        assert "over 10,000 calls" in reply.text


def test_a_batch_with_many_commas_keeps_every_item(server, name):
    event = {"type": "tool_action", "session_id": name, "tool": "t", "result": "a," * 150_000}
    receipt = server.request("/v1/events", [event, None, event]).json
    assert (receipt["accepted"], [bad["index"] for bad in receipt["rejected"]]) == (2, [1])


def test_punctuation_in_a_tools_output_is_not_counted(server):
    table = json.dumps('"\\,[{' * 400_000).encode()
    assert server.request("/v1/hooks/claude-code", hook(table)).status == 200


texts = st.text('\\",[{a')
documents = st.recursive(texts, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8)


def inner_values(value):
    if isinstance(value, str):
        return 0
    items = value.values() if isinstance(value, dict) else value
    return max(1, len(items)) + sum(map(inner_values, items))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(documents, st.integers(1, 7))
def test_values_are_counted_wherever_the_chunks_end(document, size):
    data = json.dumps(document).encode()
    chunks = [data[start : start + size] for start in range(0, len(data), size)]
    assert body_limits.json_values(chunks) == inner_values(document)


def test_protobuf_is_counted_by_its_messages(monkeypatch):
    export = TracesData()
    scope = export.resource_spans.add().scope_spans.add(scope={"name": "x"})
    for _ in range(10):
        attribute = {"key": "\x12\0" * 100, "value": {"int_value": -1}}
        scope.spans.add(start_time_unix_nano=1, flags=1, kind=2, attributes=[attribute])
    data = export.SerializeToString()

    def check(records, values, data=data):
        monkeypatch.setattr(body_limits, "MOST_RECORDS", records)
        monkeypatch.setattr(body_limits, "MOST_VALUES", values)
        body_limits.check_protobuf_export(data, TracesData.DESCRIPTOR)

    check(10, 33)
    with pytest.raises(Refusal, match="over 9 records"):
        check(9, 33)
    with pytest.raises(Refusal, match="over 32 values"):
        check(10, 32)
    with pytest.raises(Refusal, match="damaged"):  # a group, which would hide what follows it
        check(10, 33, b"\x7b\x7c" + data)


async def test_large_requests_take_turns_and_small_ones_pass_them(monkeypatch):
    monkeypatch.setattr(memory_pool, "WAIT_SECONDS", 0.01)
    shared = memory_pool.MemoryPool()

    async def enter(need):
        async with shared.taken(need):
            return True

    async with shared.taken(1024 * MIB):
        assert await asyncio.gather(enter(1000), enter(10 * MIB)) == [True, True]
        with pytest.raises(Refusal, match="busy") as refused:
            await enter(20 * MIB)
    assert refused.value.status == 503
    assert await enter(1024 * MIB)
