"""`spiralwatch run` round the real agents, after a plain `hook install`."""

import re
import shlex
from itertools import repeat
from pathlib import Path

import pytest

from spiralwatch.hooks.agents import AGENTS
from spiralwatch.http_client import DEFAULT_PORT
from tests.live.programs import CODING_AGENTS
from tests.live.scripted_model import LAST_WORDS, ScriptedModel
from tests.support.servers import AGENT_TOKEN, Server

FAILING = "ls no-such-folder"
STOP_AT = 20
"""The failing call at which `enforce` stops a loop."""
# It outlives its shell, in a session of its own, and ignores TERM.
LEAVE_A_DAEMON = "setsid sh -c 'trap \"\" TERM; exec sleep 300' >/dev/null 2>&1 & sleep 0.2"


def hooked(agent, sandbox, model):
    command = CODING_AGENTS[agent](sandbox, model.url)
    assert sandbox.run("spiralwatch", "hook", "install", agent).returncode == 0
    return command


def left_running(sandbox):
    """By their working folder, which tells them from other tests' processes."""
    left = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == sandbox.work:
                left.append((process / "cmdline").read_text())
        except OSError:
            continue
    return left


@pytest.mark.parametrize("agent", AGENTS)
def test_enforce_ends_a_loop(agent, sandbox):
    with ScriptedModel(repeat(FAILING, 60)) as model:
        done = sandbox.run("spiralwatch", "run", "--enforce", "--", *hooked(agent, sandbox, model))
    print(agent, "requests after the stop:", len(model.requests) - STOP_AT)
    assert done.returncode == 3
    assert STOP_AT <= len(model.requests) <= STOP_AT + 2
    assert [request.holds("spiralwatch: ") for request in model.requests[4:6]] == [False, True]
    assert re.search(r"wasted 2\d steps", done.stderr)
    assert left_running(sandbox) == []


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_loop_ends_though_no_hook_tells_the_agent_to_stop(agent, sandbox, tmp_path):
    with Server(tmp_path) as advising, ScriptedModel(repeat(FAILING, 60)) as model:
        command = hooked(agent, sandbox, model)
        done = sandbox.run("spiralwatch", "run", "--enforce", f"--url={advising.url}", "--", *command)
    print(agent, "requests after the stop:", len(model.requests) - STOP_AT)
    assert done.returncode == 3
    assert STOP_AT <= len(model.requests) <= STOP_AT + 2
    assert left_running(sandbox) == []


@pytest.mark.parametrize("agent", AGENTS)
def test_a_halt_ends_healthy_work_and_all_that_it_started(agent, sandbox, tmp_path):
    steps = [LEAVE_A_DAEMON, *(f"expr {number} + 1000" for number in range(30))]
    with Server(tmp_path, tokens=True) as server:
        with ScriptedModel(steps, lambda number: number == 3 and server.control("job", "halt")) as model:
            command = hooked(agent, sandbox, model)
            sandbox.environment["SPIRALWATCH_TOKEN"] = AGENT_TOKEN
            options = (f"--url={server.url}", "--session=job", "--grace=1")
            done = sandbox.run("spiralwatch", "run", *options, "--", *command)
        assert server.status("job")["spent"]["steps"] >= 2
    print(agent, "requests after the halt:", len(model.requests) - 3)
    assert done.returncode == 3
    assert len(model.requests) <= 3 + 2
    assert left_running(sandbox) == []


@pytest.mark.parametrize("agent", AGENTS)
def test_healthy_work_is_left_alone(agent, sandbox):
    with ScriptedModel([f"expr {number} + 1000" for number in range(6)]) as model:
        script = f"{shlex.join(hooked(agent, sandbox, model))} && exit 42"
        done = sandbox.run("spiralwatch", "run", "--enforce", "--", "sh", "-c", script)
    assert (done.returncode, len(model.requests)) == (42, 7)
    assert LAST_WORDS in done.stdout
    assert "no loop was seen" in done.stderr
    assert not model.requests[-1].holds("spiralwatch: ")


def test_claude_code_is_watched_beside_a_server_on_the_port_of_its_hooks(sandbox, tmp_path):
    """That server only advises, so the stop is the run's own."""
    with Server(tmp_path, f"--port={DEFAULT_PORT}"), ScriptedModel(repeat(FAILING, 60)) as model:
        done = sandbox.run("spiralwatch", "run", "--enforce", "--", *hooked("claude-code", sandbox, model))
    assert done.returncode == 3
    assert STOP_AT <= len(model.requests) <= STOP_AT + 2


def test_codex_with_untrusted_hooks_is_told_of(sandbox):
    with ScriptedModel(["true"]) as model:
        command = [word for word in hooked("codex", sandbox, model) if "hook-trust" not in word]
        done = sandbox.run("spiralwatch", "run", "--", *command)
    assert done.returncode == 0
    assert re.search("no event came.*trust", done.stderr)
