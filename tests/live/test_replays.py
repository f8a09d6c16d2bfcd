"""A run gives the same alerts live, through its hooks, and in a replay of each transcript that it leaves."""

import re

import pytest

from spiralwatch.formats import read_events
from tests.formats.transcripts.files import alerts_of, roles
from tests.live.programs import CODING_AGENTS, opencode_export
from tests.live.scripted_model import Call, ScriptedModel
from tests.support.servers import Server

EDIT_AND_CHECK = [
    step for word in ["one", "two", "three", "four"] for step in (f"echo {word} >> a.txt", "cat a.txt")
]
# Each with the steps of its alerts. A loop runs on past its warning, which is then in the transcript.
SCRIPTS = {
    "failing": (["cat nosuch"] * 11, [5, 10]),
    "silent": (["exit 1"] * 11, [5, 10]),
    "succeeding": (["echo hello"] * 11, [5, 10]),
    "healthy": (["cat a.txt", *EDIT_AND_CHECK], []),
}
FOLDERS = {
    "claude-code": ".claude/projects",
    "codex": ".codex/sessions",
    "gemini-cli": ".gemini/tmp",
    "opencode": ".local/share/opencode",
}


def gist(alerts):
    return [
        (
            alert["type"],
            alert["step"],
            [
                (match["pattern"], match["evidence"].get("tool"), match["evidence"].get("failed"))
                for match in alert["patterns"]
            ],
        )
        for alert in alerts
    ]


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("agent", CODING_AGENTS)
def test_each_transcript_gives_the_alerts_of_the_live_run(agent, script, sandbox, tmp_path):
    assert_replays_agree(agent, *SCRIPTS[script], sandbox, tmp_path)


def test_a_warning_in_gemini_clis_error_does_not_hide_the_loop_from_a_replay(sandbox, tmp_path):
    steps = [Call("read_file", {"file_path": "missing.txt"})] * 11
    assert_replays_agree("gemini-cli", steps, [5, 10], sandbox, tmp_path)


def assert_replays_agree(agent, steps, alert_steps, sandbox, tmp_path):
    with ScriptedModel(steps) as model, Server(tmp_path) as server:
        command = CODING_AGENTS[agent](sandbox, model.url)
        assert sandbox.run("spiralwatch", "hook", "install", agent, f"--url={server.url}").returncode == 0
        printed = sandbox.run(*command).stdout
        live = gist(alert for alert in server.alerts() if alert["type"] != "spiral_cleared")
    assert len(model.requests) == len(steps) + 1
    assert [step for _, step, _ in live] == alert_steps
    assert model.requests[-1].holds("spiralwatch: ") == bool(alert_steps)

    sandbox.write("printed.jsonl", printed)
    transcripts = [sandbox.home / FOLDERS[agent], sandbox.home / "printed.jsonl"]
    if agent == "opencode":
        transcripts.append(opencode_export(sandbox, re.search(r"ses_\w+", printed)[0]))
    for transcript in transcripts:
        notes = []
        events = list(read_events([transcript], on_note=notes.append))
        assert gist(alert.model_dump() for alert in alerts_of(events)) == live, transcript.name
        assert roles(events).count("user") <= 1, transcript.name
        assert not notes
