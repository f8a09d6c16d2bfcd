"""What the real agents sent: a forbidden call, an invalid one, a success, five silent failures and a halt."""

import json
from pathlib import Path

import pytest

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.transcript import add_findings
from spiralwatch.hooks.wire import REVISION, REVISION_HEADER


def recording(agent):
    text = (Path(__file__).parent / "recordings" / f"{agent}.jsonl").read_text()
    return [json.loads(line) for line in text.splitlines()]


def inputs(agent, transcript):
    """As `forward` would send them, and None for the halt."""
    for line in recording(agent):
        with transcript.open("a") as file:
            file.writelines(json.dumps(record) + "\n" for record in line.get("transcript", ()))
        yield line.get("input") and add_findings(agent, line["input"] | {"transcript_path": str(transcript)})


@pytest.mark.parametrize("agent", AGENTS)
def test_each_call_counts_once_and_the_agent_is_warned_and_stopped(server, agent, tmp_path):
    def send(payload):
        reply = server.request(f"/v1/hooks/{agent}", payload, headers={REVISION_HEADER: REVISION})
        assert reply.status == 200, reply.text
        return reply.json

    session, sent = recording(agent)[0]["input"]["session_id"], inputs(agent, tmp_path / "transcript.jsonl")
    [warning] = filter(None, map(send, iter(sent.__next__, None)))
    assert "failed in the same way 5 times" in warning["hookSpecificOutput"]["additionalContext"]
    [alert] = server.alerts(f"session_id={session}")
    assert [step["failed"] for step in alert["recent_steps"]] == [True, True, False, *[True] * 5]
    spent = server.status(session)["spent"]
    assert (spent["steps"], spent["tokens"]) == (8, 0 if agent == "claude-code" else 8 * 1050)

    server.control(session, "halt")
    denial, *_ = [send(payload) for payload in sent if payload["hook_event_name"] != "SessionEnd"]
    assert denial["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert denial.get("continue") is (None if agent == "codex" else False)
    assert server.status(session)["steps_after_halt"] == (2 if agent == "codex" else 1)


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
def test_the_refusals_of_an_earlier_turn_are_not_listed(agent, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    payload = next(payload for payload in inputs(agent, transcript) if payload.get("tool_calls"))
    with transcript.open("a") as file:
        file.write(json.dumps(recording(agent)[0]["transcript"][0]) + '\n{"half": "writ')
    assert add_findings(agent, payload)["tool_calls"] == []


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
@pytest.mark.parametrize(
    "content", [None, b"[1]\n", b'{"type": "gemini", "payload": {"type": "function_call"}}', b"[" * 100_000]
)
def test_a_transcript_that_is_not_understood_adds_nothing(agent, content, tmp_path):
    transcript = tmp_path / "transcript.jsonl"
    transcript.write_bytes(content) if content else transcript.mkdir()
    payload = {"hook_event_name": "Stop", "transcript_path": str(transcript)}
    assert add_findings(agent, payload) == payload
