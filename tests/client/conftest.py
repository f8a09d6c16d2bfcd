"""A stand-in for the server, with faults on cue."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        events = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests += 1
        self.server.awake.wait(60)
        if (status := self.server.status) != 200:
            return self.reply(status, {"error": "not now"})
        self.server.events += events
        bad = {"reason": "not_allowed", "field": None, "message": "no"}
        rejected = [{"index": n, **bad} for n, event in enumerate(events) if event.get("tool") == "bad"]
        return self.reply(200, {"accepted": len(events) - len(rejected), "rejected": rejected})

    def do_GET(self):
        policy = self.server.policy
        if self.path.endswith("/v1/policy"):
            self.server.policy_requests += 1
            return self.reply(200, policy)
        revision = {"policy_revision": policy["revision"]} if policy else {}  # as an earlier release has it
        return self.reply(200, {"session_id": "s", "answers": [], **revision})

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def stub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/{uuid4().hex}"
        server.handle_error = lambda *_: None  # a client may have left while it hung
        server.events, server.requests, server.status, server.awake = [], 0, 200, threading.Event()
        server.policy, server.policy_requests = None, 0
        server.awake.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.awake.set()
        server.shutdown()
