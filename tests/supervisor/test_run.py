"""When `run` stops its agent, and what it says."""

import json
import re
import socket
import uuid

import pytest
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from spiralwatch import Guard
from spiralwatch.hooks.agents import AGENTS
from spiralwatch.hooks.install import install
from tests.server.events import failing
from tests.supervisor.running import AGENT, AGENT_LINE
from tests.support.servers import AGENT_TOKEN, Server
from tests.support.tools import wait_until
from tests.support.workers import SPIRALWATCH


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("serve"), tokens=True) as server:
        yield server


@pytest.fixture
def on_server(start, server):
    """Starts a run with an agent's token alone."""
    return lambda *arguments, **variables: start(
        f"--url={server.url}", *arguments, SPIRALWATCH_TOKEN=AGENT_TOKEN, **variables
    )


def test_runs_at_once_keep_apart(start):
    looping = start("--enforce", "--", *AGENT, "fail:20", "await:never", "say:survived")
    advised = start("--", *AGENT, "fail:30", "await:../go", "say:survived")
    healthy = start("--enforce", "--", *AGENT, "read:30", "await:../go", "say:survived")
    runs = (looping, advised, healthy)
    names, urls = zip(*(run.announced() for run in runs), strict=True)
    looping.wait()
    (looping.folder.parent / "go").touch()
    assert [(run.wait(), run.stdout) for run in runs] == [(3, ""), (0, "survived\n"), (0, "survived\n")]
    assert len(set(names)) == len(set(urls)) == 3
    assert f"stopped the agent: force_complete of {names[0]}" in looping.stderr
    assert "wasted 20 steps, 2,000 tokens" in looping.stderr
    assert "wasted 30 steps, 3,000 tokens" in advised.stderr
    assert "no loop was seen" in healthy.stderr


def test_an_agent_that_obeys_by_itself_was_stopped_all_the_same(start, tmp_path):
    (policy := tmp_path / "policy.toml").write_text('mode = "enforce"')
    assert start(f"--policy={policy}", "--", "sh", "-c", f"trap '' TERM; {AGENT_LINE} obey").wait() == 3


def test_waste_is_told_after_the_agent_has_ended_its_session(on_server):
    run = on_server("--", *AGENT, "fail:7", "end")
    assert run.wait() == 0
    assert "wasted 7 steps" in run.stderr


def test_a_subagents_stop_ends_the_run_and_both_sessions(on_server, server):
    run = on_server("--enforce", "--", *AGENT, "read:2", "sub:helper", "fail:20", "await:never")
    name, _ = run.announced()
    assert run.wait() == 3
    assert f"{name}/helper wasted 20 steps" in run.stderr
    assert [server.status(each)["phase"] for each in (name, f"{name}/helper")] == ["ended", "ended"]


def test_a_halt_stops_a_silent_agent_and_holds_for_the_next_pass(on_server, server):
    name = f"team/{uuid.uuid4()} nightly"
    first = on_server("--", *AGENT, "say:working", "await:never", SPIRALWATCH_SESSION=name)
    first.has_said("working")
    server.control(name, "halt")
    assert first.wait() == 3
    second = on_server(f"--session={name}", "--", *AGENT, "say:working")
    assert (second.wait(), second.stdout) == (3, "")
    assert "answer `continue` at" in second.stderr
    server.control(name, "continue")
    assert on_server(f"--session={name}", "--", *AGENT, "read:1").wait() == 0


def test_a_pass_is_not_blamed_for_the_one_before(on_server, server):
    server.send(failing(name := uuid.uuid4().hex, 6))
    run = on_server(f"--session={name}", "--", *AGENT, "read:1")
    assert run.wait() == 0
    assert "wasted" not in run.stderr


def test_the_agent_outlasts_an_outage_and_is_then_watched_again(on_server, server):
    run = on_server("--", *AGENT, "await:never")
    name, _ = run.announced()
    assert server.stop() == 0
    server.start()
    run.has_said("watched again")
    assert "goes on unwatched" in run.stderr
    server.control(name, "halt")
    assert run.wait() == 3


def test_with_no_server_at_the_start_the_agent_runs(start):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = start(f"--url=http://127.0.0.1:{deaf.getsockname()[1]}", "--", "sh", "-c", "exit 5")
        assert run.wait() == 5
    assert run.stderr.count("unwatched") == 1


def test_what_will_not_pass_by_itself_is_refused_before_the_agent_starts(start, server):
    refused = {
        "needs a token that it knows": start(
            f"--url={server.url}", "echo", "ran", SPIRALWATCH_TOKEN="hunter2"
        ),
        "check --url": start(f"--url={server.url}/elsewhere", "echo", "ran"),
        "no login or query": start("--url=http://me:hunter2@127.0.0.1:1", "echo", "ran"),
        "give another --port": start(f"--port={server.port}", "echo", "ran"),
        "missing.toml": start("--policy=missing.toml", "echo", "ran"),
        "printable ASCII": start("--session=a\nb", "echo", "ran"),
        "--task-id must be": start("--task-id=é", "echo", "ran"),
        "give --group-id": start("--session=spiralwatch:group:a", "echo", "ran"),
    }
    for cure, run in refused.items():
        assert (run.wait(), run.stdout) == (2, "")
        assert cure in run.stderr
        assert "hunter2" not in run.stderr


def test_a_run_with_no_event_says_so_with_the_cure(start, tmp_path):
    (program := tmp_path / "codex").symlink_to("/bin/sh")
    runs = [start("--", command, "-c", "true") for command in (program, "sh")]
    assert [run.wait() for run in runs] == [0, 0]
    assert "not watched; run `spiralwatch hook install codex`" in runs[0].stderr
    assert "--otlp" in runs[1].stderr


def test_claude_code_gets_hooks_for_this_server_only_if_its_own_go_elsewhere(on_server, server, tmp_path):
    show = f'{AGENT_LINE} read:1; cat "${{CLAUDE_CODE_PLUGIN_DIRS#theirs:}}/hooks/hooks.json"'
    shown = []
    for installed_for in (None, server.url.replace("127.0.0.1", "localhost")):
        install(AGENTS["claude-code"], tmp_path / "settings.json", installed_for)
        run = on_server("sh", "-c", show, CLAUDE_CONFIG_DIR=str(tmp_path), CLAUDE_CODE_PLUGIN_DIRS="theirs")
        run.wait()
        shown.append(run.stdout)
    assert json.loads(shown[0])["hooks"]["PostToolUse"][0]["hooks"][0]["url"].startswith(f"{server.url}/")
    assert shown[1] == ""


def test_a_guard_and_an_exporter_land_in_the_session(on_server, server, monkeypatch):
    name = f"{uuid.uuid4()}, a=b"
    run = on_server(
        "--otlp",
        f"--session={name}",
        "sh",
        "-c",
        f"{AGENT_LINE} read:1; env",
        OTEL_RESOURCE_ATTRIBUTES="team=build",
    )
    run.wait()
    for variable, value in re.findall(r"^((?:OTEL|SPIRALWATCH)_\w+)=(.*)", run.stdout, re.MULTILINE):
        monkeypatch.setenv(variable, value)
    guard = Guard.from_environment(agent="coder")
    guard.record_action("bash", "make", "ok")
    assert guard.flush(60)
    traces = TracerProvider(shutdown_on_exit=False)
    traces.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
    call = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "ls",
        "gen_ai.conversation.id": "own",
    }
    traces.get_tracer("agent").start_span("execute_tool ls", attributes=call).end()
    assert traces.resource.attributes["team"] == "build"
    assert server.status(name)["spent"]["steps"] == 3


def variables_in(run):
    return dict(re.findall(r"^SPIRALWATCH_(\w+)=(.*)", run.stdout, re.MULTILINE))


def test_links_reach_the_session_and_the_agent(on_server, server):
    run = on_server("--task-id=build 7", "--parent-session-id=boss", "env", SPIRALWATCH_GROUP_ID="night")
    name, _ = run.announced()
    assert run.wait() == 0
    wanted = {"TASK_ID": "build 7", "PARENT_SESSION_ID": "boss", "GROUP_ID": "night"}
    assert wanted.items() <= variables_in(run).items()
    assert "spiralwatch.task_id=build%207" in run.stdout
    assert server.status("spiralwatch:task:/build 7")["group"]["sessions"] == 1
    [member] = server.status("spiralwatch:group:night")["group"]["members"]
    assert (member["session_id"], member["running"], member["parent_session_id"]) == (name, False, "boss")


def test_a_nested_run_with_no_id_of_its_own_shares_the_session(on_server):
    run = on_server("--task-id=outer", *SPIRALWATCH, "run", "env")
    outer, _ = run.announced()
    assert run.wait() == 0
    assert (variables_in(run)["SESSION"], variables_in(run)["TASK_ID"]) == (outer, "outer")


def test_a_nested_run_with_an_id_is_a_child_and_no_run_of_the_task(on_server, server):
    group = uuid.uuid4().hex
    run = on_server(
        "--task-id=outer", f"--group-id={group}", *SPIRALWATCH, "run", f"--session=in-{group}", "env"
    )
    outer, _ = run.announced()
    assert run.wait() == 0
    inner = variables_in(run)
    assert (inner["PARENT_SESSION_ID"], inner.keys() & {"TASK_ID", "GROUP_ID"}) == (outer, set())
    assert "spiralwatch.task_id" not in run.stdout
    members = server.status(f"spiralwatch:group:{group}")["group"]["members"]
    assert [(one["session_id"], one["parent_session_id"]) for one in members] == [
        (outer, None),
        (inner["SESSION"], outer),
    ]


def test_a_groups_halt_ends_the_run(on_server, server):
    run = on_server(f"--group-id={(group := uuid.uuid4().hex)}", *AGENT, "say:working", "await:never")
    run.has_said("working")
    server.control(f"spiralwatch:group:{group}", "halt")
    assert run.wait() == 3
    assert f"halt of spiralwatch:group:{group}. An operator has halted this session's group." in run.stderr


@pytest.fixture(scope="module")
def strict_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strict")
    (policy := folder / "policy.toml").write_text(
        '[agents.bound]\nmode = "enforce"\n[profiles.default]\nsilent_minutes = 0.02\n'
    )
    with Server(folder, f"--policy={policy}") as server:
        yield server


def test_a_task_that_keeps_failing_is_not_started_again(start, strict_server):
    def attempt():
        flags = (f"--url={strict_server.url}", "--task-id=nightly")
        run = start(*flags, "sh", "-c", f"{AGENT_LINE} fail:1 say:ran; exit 1", SPIRALWATCH_AGENT="bound")
        return run.wait(), run

    assert [attempt()[0] for _ in range(5)] == [1] * 5
    code, run = attempt()
    assert (code, run.stdout) == (3, "")
    assert "Runs of this task are stopped" in run.stderr
    assert "/console/sessions/spiralwatch%3Atask%3Abound%2Fnightly" in run.stderr
    members = strict_server.status(task := "spiralwatch:task:bound/nightly")["group"]["members"]
    assert not any(member["running"] for member in members)
    strict_server.control(task, "continue")
    assert attempt()[0] == 1


def test_only_an_agent_that_hangs_is_silent(start, strict_server):
    url = f"--url={strict_server.url}"
    assert start(url, "--session=pass", "--task-id=a", *AGENT, "read:1").wait() == 0
    waiting = [
        start(url, "--session=unprompted", *AGENT, "say:ready", "await:never"),
        start(
            url,
            "--session=asking",
            "--task-id=b",
            *AGENT,
            "read:1",
            "say:ready",
            "await:never",
            SPIRALWATCH_UNATTENDED="0",
        ),
    ]
    for run in waiting:
        run.has_said("ready")
    hung = start(url, "--session=hung", "--task-id=c", *AGENT, "await:never")
    hung.announced()
    wait_until(lambda: strict_server.status("hung")["phase"] == "silent", "the alert")
    phases = [strict_server.status(name)["phase"] for name in ("pass", "unprompted", "asking")]
    assert phases == ["working"] * 3
    hung.close()
    assert strict_server.status("hung")["phase"] == "working"
