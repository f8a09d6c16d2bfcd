"""The Compose stack but for Grafana, on real processes."""

import json
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from spiralwatch.notify.payloads import for_alertmanager
from tests.deploy.files import PANELS
from tests.deploy.stack import Stack
from tests.notify.stuck import critical, notice_of

GRAFANA_VARIABLES = {"$__rate_interval": "1m", "$__range": "3600s", "$agent": ".*", "$label": "team"}


@pytest.fixture
def receiver():
    """Stands in for Slack and PagerDuty."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_stack_fills_every_panel_and_reports_a_critical_spiral(services, own_broker, receiver, tmp_path):
    def send(*events):
        token = services["serve"]["environment"]["SPIRALWATCH_AGENT_TOKENS"].partition(":")[2]
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        body = json.dumps([{"session_id": "stuck", "agent": "<!channel>", **event} for event in events])
        stack.request("serve:8700", "/v1/events", body.encode(), headers)

    def in_chat(title, text):
        messages = [body["attachments"][0] for path, body in receiver.posts if path == "/chat"]
        return any(message["title"].startswith(title) and text in message["text"] for message in messages)

    with Stack(services, tmp_path) as stack:
        workers = [f"worker-{number}" for number in range(services["worker"]["deploy"]["replicas"])]
        stack.start_alertmanager(f"http://127.0.0.1:{receiver.server_port}")
        stack.start_prometheus(workers)
        stack.start_kafka(own_broker)
        for worker in workers:
            stack.start_ours("worker", worker)
        stack.wait_until(lambda: stack.query("sum(spiralwatch_ready)") == [2], "two workers")
        stack.start_ours("serve")
        stack.start_ours("notify")
        stack.wait_until(lambda: stack.query("sum(spiralwatch_ready)") == [4], "every service")

        send(
            *[{"type": "tool_action", "tool": "bash", "args": "make", "result": "error", "success": False}]
            * 15
        )
        demo = stack.start_ours("demo")
        stack.wait_until(lambda: in_chat("SpiralwatchCriticalSpiral", "&lt;!channel&gt;"), "the rule's alert")
        stack.wait_until(
            lambda: in_chat("SpiralwatchSessionSpiral", "&lt;!channel&gt;"), "the session's alert"
        )

        assert demo.wait(120) == 0
        stack.wait_until(lambda: stack.query("sum(spiralwatch_wasted_cost_usd_total) > 0"), "waste")
        stack.wait_until(lambda: stack.query("spiralwatch_history_label_cost_usd > 0"), "the history")
        stack.wait_until(
            lambda: stack.query('spiralwatch_history_episodes{outcome="recovered"} > 0'), "a recovery"
        )
        for panel in PANELS:
            for target in panel["targets"]:
                query = target["expr"]
                for variable, value in GRAFANA_VARIABLES.items():
                    query = query.replace(variable, value)
                values = stack.query(query)
                assert values, f"{panel['title']} has no data for {query}"
                assert panel["type"] != "bargauge" or max(values) > 0, panel["title"]
        assert stack.query("count(sum by (instance) (spiralwatch_events_total) > 0)") == [2]
        assert {path for path, _ in receiver.posts} == {"/chat"}


def test_the_chat_does_not_call_an_expired_spiral_resolved(services, receiver, tmp_path):
    opened = notice_of(critical("quiet"))
    with Stack(services, tmp_path) as stack:
        stack.start_alertmanager(f"http://127.0.0.1:{receiver.server_port}")
        stack.wait_until(lambda: stack.request("alertmanager:9093", "/-/ready"), "Alertmanager")
        for notice in (opened, replace(opened, occasion="expired")):
            receiver.posts.clear()
            body = json.dumps([for_alertmanager(notice, None, time.time())]).encode()
            stack.request("alertmanager:9093", "/api/v2/alerts", body, {"Content-Type": "application/json"})
            [message] = stack.wait_until(lambda: receiver.posts, "the message")[0][1]["attachments"]
            assert message["color"] == ("danger" if notice.firing else "warning")
    assert message["text"].startswith("expired: Expired: session quiet")
    assert "resolved" not in json.dumps(message).lower()


def test_a_down_pipeline_reaches_the_pager(services, receiver, tmp_path):
    alert = {
        "labels": {"alertname": "SpiralwatchPipelineDown", "severity": "page"},
        "annotations": {"summary": "No worker is ready."},
    }
    with Stack(services, tmp_path) as stack:
        stack.start_alertmanager(f"http://127.0.0.1:{receiver.server_port}")
        stack.wait_until(lambda: stack.request("alertmanager:9093", "/-/ready"), "Alertmanager")
        body = json.dumps([alert]).encode()
        stack.request("alertmanager:9093", "/api/v2/alerts", body, {"Content-Type": "application/json"})
        path, page = stack.wait_until(lambda: receiver.posts, "the page")[0]
    assert (path, page["payload"]["summary"]) == ("/pager", "SpiralwatchPipelineDown: No worker is ready.")
