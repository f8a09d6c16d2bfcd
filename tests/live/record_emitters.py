"""`python -m tests.live.record_emitters [NAME...]` writes the recordings that CI reads.

Each is the run's exports, one a line, cut down to the attributes that spiralwatch reads.
"""

import gzip
import json
import re
import sys
import tempfile
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from spiralwatch.formats.spans import otlp_json
from tests.live.emitters import EMITTERS, LOOP
from tests.live.isolation import isolate
from tests.live.programs import Sandbox
from tests.live.scripted_model import ScriptedModel
from tests.support.traces import RECORDINGS

# Also the records that are passed over for telling of a call twice. The rest are of a program's insides.
_ABOUT_CALLS = re.compile(
    r"claude_code\.(?:tool|llm|api|user)|codex\.(?:tool_result|user)|response\.completed|gemini_cli\.(?:tool|api_res)"
    r'|"(?:\w*tool_calls?|llm_call|ai\.[\w.]+|chat|litellm_request)"|langfuse|execute_tool|generate_content|invoke_'
)
_FIELDS = (
    *("name", "kind", "traceId", "spanId", "parentSpanId", "status", "attributes", "events", "body"),
    *("startTimeUnixNano", "endTimeUnixNano", "timeUnixNano", "observedTimeUnixNano"),
)
_GEMINI_FIELDS = ("status", "request", "response", "callId", "name", "args", "responseParts")


class _Receiver(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = b"".join(self._chunks())
        body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        if message := {"traces": TracesData, "logs": LogsData}.get(self.path.rpartition("/")[2]):
            is_json = "json" in self.headers["Content-Type"]
            export = json.loads(body) if is_json else MessageToDict(message.FromString(body))
            self.server.exports.append(export)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def _chunks(self):
        if length := self.headers["Content-Length"]:
            yield self.rfile.read(int(length))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size + 2)[:-2]


def exports_of(emitter):
    receiver = ThreadingHTTPServer(("127.0.0.1", 0), _Receiver)
    receiver.exports = []
    threading.Thread(target=receiver.serve_forever, daemon=True).start()
    with receiver, tempfile.TemporaryDirectory() as folder, ScriptedModel(["echo hello", *LOOP]) as model:
        sandbox, endpoint = Sandbox(folder), f"http://127.0.0.1:{receiver.server_port}"
        sandbox.run(*EMITTERS[emitter](sandbox, model.url, endpoint, "unused")).check_returncode()
        receiver.shutdown()
    return receiver.exports


def cut(export):
    """None if nothing is left."""
    [(resources, groups)] = export.items()
    scopes, records = ("scopeSpans", "spans") if resources == "resourceSpans" else ("scopeLogs", "logRecords")
    _drop_unread_attributes(export)
    kept = [
        _plain(record)
        for group in groups
        for scope in group[scopes]
        for record in scope[records]
        if _ABOUT_CALLS.search(json.dumps(record))
    ]
    resource = {"attributes": groups[0]["resource"].get("attributes", [])}
    return {resources: [{"resource": resource, scopes: [{records: kept}]}]} if kept else None


def _drop_unread_attributes(export):
    decode, tables = otlp_json._attributes, []

    class Watched(dict):
        def __init__(self, parent, name="attributes"):
            super().__init__(decode(parent, name))
            self.parent, self.read = parent, set()
            tables.append(self)

        def get(self, key):
            self.read.add(key)
            return super().get(key)

        def __contains__(self, key):
            return self.get(key) is not None

    with mock.patch.object(otlp_json, "_attributes", Watched):
        otlp_json.translate_export(export)
    for table in tables:
        table.parent["attributes"] = [
            pair for pair in table.parent.get("attributes", []) if pair["key"] in table.read
        ]


def _plain(record):
    record = {name: record[name] for name in _FIELDS if record.get(name)}
    for name in ("traceId", "spanId", "parentSpanId"):
        if record.get(name, "").endswith("="):
            record[name] = b64decode(record[name]).hex()
    if not record.get("body", {}).get("stringValue", "").startswith("claude_code."):
        record.pop("body", None)
    if events := [event for event in record.pop("events", []) if event["attributes"]]:
        record["events"] = events
    if record.get("name") in (
        "tool_call",
        "schedule_tool_calls",
    ):  # Gemini CLI's hold its tools' descriptions
        for value in (pair["value"] for pair in record["attributes"] if pair["key"].endswith(".messages")):
            value["stringValue"] = json.dumps(_gemini_fields(json.loads(value["stringValue"])))
    return record


def _gemini_fields(value):
    if isinstance(value, list):
        return list(map(_gemini_fields, value))
    return {
        name: _gemini_fields(value[name]) if name in ("request", "response") else value[name]
        for name in _GEMINI_FIELDS
        if name in value
    }


if __name__ == "__main__":
    isolate()
    for emitter in sys.argv[1:] or EMITTERS:
        lines = [
            json.dumps(export, separators=(",", ":")) for export in map(cut, exports_of(emitter)) if export
        ]
        (RECORDINGS / f"{emitter}.jsonl").write_text("".join(f"{line}\n" for line in lines))
