"""Records tests/hooks/recordings again, cut down to what we read: `python -m tests.live.record_hooks`.

Each line is a hook's input as the agent gave it, with what its transcript had gained by then, or else a halt.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from spiralwatch.hooks.wire import REVISION, REVISION_HEADER
from tests.live.hooked import FORBIDDEN, INVALID, hooked
from tests.live.isolation import isolate
from tests.live.programs import CODING_AGENTS, Sandbox
from tests.live.scripted_model import ScriptedModel
from tests.support.servers import Server

RECORDINGS = Path(__file__).parents[1] / "hooks" / "recordings"
STEPS = [FORBIDDEN, INVALID, "echo hello", *["false"] * 7]
HALT_AT = 9

_WHOLE = {"tool_input", "tool_response", "spiralwatch", "args", "usage", "tokens", "response"}
_FIELDS = """
    hook_event_name session_id model timestamp prompt prompt_response last_assistant_message stop_hook_active
    reason tool_calls tool_name tool_use_id error is_interrupt duration_ms
    type payload call_id name arguments output item id exit_code content toolCalls status result
    functionResponse
"""
_KEPT = _WHOLE | set(_FIELDS.split())
_RECORDS = ("gemini", "user", "token_usage_record", "task_started", "function_call", "function_call_output")
_PROSE = re.compile(r"(?s) (Available tools|Did you mean).*|(?<=The user has specified a rule).*")


def cut(value, is_whole=False):
    if isinstance(value, dict):
        return {key: cut(value[key], is_whole or key in _WHOLE) for key in value if is_whole or key in _KEPT}
    if isinstance(value, list):
        return [cut(item, is_whole) for item in value]
    return _PROSE.sub("", value) if isinstance(value, str) else value


def is_read(record):
    item = record.get("payload", {})
    return "exit_code" in item.get("item", {}) or (item.get("type") or record.get("type")) in _RECORDS


def record(agent, folder, server):
    sandbox, lines, transcript = Sandbox(folder), [], []

    def note(payload):
        if agent not in ("codex", "gemini-cli"):
            return {"input": cut(payload)}
        added = ("tool_calls", "spiralwatch", *(["tool_use_id"] if agent == "gemini-cli" else []))
        path = Path(payload["transcript_path"])
        gained = path.read_text().split("\n")[len(transcript) : -1] if path.exists() else []
        transcript.extend(gained)
        given = {key: value for key, value in payload.items() if key not in added}
        return {"input": cut(given), "transcript": cut(list(filter(is_read, map(json.loads, gained))))}

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            lines.append(note(payload))
            reply = server.request(self.path, payload, headers={REVISION_HEADER: REVISION})
            self.send_response(reply.status)
            self.end_headers()
            self.wfile.write(reply.text.encode())

    def before_reply(number):
        if number == HALT_AT:
            lines.append({"halt": True})
            server.control(lines[0]["input"]["session_id"], "halt")

    with HTTPServer(("127.0.0.1", 0), Relay) as relay, ScriptedModel(STEPS, before_reply) as model:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        sandbox.run(*hooked(sandbox, agent, model.url, f"http://127.0.0.1:{relay.server_port}"))
        relay.shutdown()
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (RECORDINGS / f"{agent}.jsonl").write_text(text.replace(str(folder), ""))


if __name__ == "__main__":
    isolate()
    with TemporaryDirectory() as folder, Server(folder) as server:
        for agent in CODING_AGENTS:
            record(agent, Path(folder, agent), server)
