"""Each program exports straight to a real `serve`, with the settings that the docs give."""

import pytest

from tests.live.emitters import EMITTERS, LOOP
from tests.live.scripted_model import INPUT_TOKENS, OUTPUT_TOKENS, ScriptedModel
from tests.support.servers import AGENT_TOKEN, Server
from tests.support.tools import wait_until
from tests.support.workers import metric_in

FAULTS = ("no module named yaml", "unexpected indent", "division by zero", "key is missing", "3 is not 4")
# One command fails five times here too, but each time after a fix and in a new way.
HEALTHY = [
    command
    for script in (*(f"echo Error: {fault} >&2; exit 1" for fault in FAULTS), "echo passed")
    for command in (f"echo '{script}' > check.sh", "sh check.sh")
]


@pytest.mark.parametrize("emitter", EMITTERS)
def test_healthy_work_raises_nothing_and_a_loop_one_alert_at_its_fifth_call(emitter, sandbox, tmp_path):
    def think(number):
        """At a real model's pace, Claude Code's logs and spans keep order, and opencode exports each call."""
        headers = {name.lower(): value for name, value in model.requests[0].headers.items()}
        if session_id := headers.get("x-claude-code-session-id") or headers.get("x-session-id"):
            wait_until(lambda: server.status(session_id)["spent"]["steps"] >= number - 1, "the calls so far")

    with Server(tmp_path / "serve", tokens=True) as server, ScriptedModel([*HEALTHY, *LOOP], think) as model:
        assert sandbox.run(*EMITTERS[emitter](sandbox, model.url, server.url, AGENT_TOKEN)).returncode == 0

        [alert] = server.alerts()
        assert (alert["type"], alert["step"]) == ("spiral_warning", len(HEALTHY) + 5)
        status = server.status(alert["session_id"])
        page = server.request("/metrics").text
        taken = metric_in(page, "spiralwatch_events_total")
        taken -= metric_in(page, "spiralwatch_redeliveries_total")
        assert taken == status["events"], "some events went to another session"
        spent = status["spent"]
        assert spent["steps"] == len(HEALTHY) + len(LOOP)
        # Nothing ties LiteLLM's first request to its run.
        replies = len(model.requests) + len(model.side_requests) - (emitter == "litellm")
        # opencode exits without a last export.
        heard = (replies - 1, replies) if emitter == "opencode" else (replies,)
        assert spent["tokens"] / (INPUT_TOKENS + OUTPUT_TOKENS) in heard
        assert all(source["events"] for source in server.request("/v1/sources").json["sources"])
