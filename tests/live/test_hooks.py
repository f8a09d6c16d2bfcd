"""Our hooks in the real agents."""

import json
import socket
import sys
import uuid
from typing import NamedTuple

import pytest

from tests.live.hooked import FORBIDDEN, INVALID, SETTINGS, edit, hooked
from tests.live.programs import CODING_AGENTS
from tests.live.scripted_model import INPUT_TOKENS, LAST_WORDS, OUTPUT_TOKENS, Call, ScriptedModel
from tests.support.first_release import FirstRelease
from tests.support.servers import AGENT_TOKEN, Server

OURS = "spiralwatch: "
# Each leaves a mark whenever it runs. The failing one says nothing, so only its exit code gives it away.
FAILING, SUCCEEDING = "echo >> runs; false", "echo >> runs; echo nothing new"
LOOPS = pytest.mark.parametrize("step", [FAILING, SUCCEEDING], ids=["failing", "succeeding"])
EVERY_AGENT = pytest.mark.parametrize("agent", CODING_AGENTS)
STEPS = 24


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "policy.toml").write_text('mode = "enforce"')
    with Server(folder, f"--policy={folder / 'policy.toml'}", tokens=True) as server:
        yield server


class Run(NamedTuple):
    requests: list
    output: str
    calls_run: int
    status: dict
    alerts: list

    @property
    def first_warned(self):
        """The number of the first request that holds words of ours."""
        return next((number for number, sent in enumerate(self.requests, 1) if sent.holds(OURS)), None)


@pytest.fixture
def watch(sandbox, server, agent):
    session = f"séance-{uuid.uuid4()}"
    sandbox.environment |= {"SPIRALWATCH_SESSION": session, "SPIRALWATCH_TOKEN": AGENT_TOKEN}

    def watch(steps, *flags, halt_at=None, prepare=lambda command: None, url=server.url, **options):
        def before_reply(number):
            if number == halt_at:
                server.control(session, "halt")

        with ScriptedModel(steps, before_reply) as model:
            command = hooked(sandbox, agent, model.url, url, *flags, **options)
            prepare(command)
            done = sandbox.run(*command)
        runs = sandbox.work / "runs"
        alerts = [alert for alert in server.alerts() if alert["session_id"].startswith(session)]
        calls_run = len(runs.read_text()) if runs.exists() else 0
        return Run(model.requests, done.stdout + done.stderr, calls_run, server.status(session), alerts)

    return watch


def step_of_the_stop(run):
    return next(
        alert["step"] for alert in run.alerts if alert["recommendation"]["action"] == "force_complete"
    )


def assert_stopped(agent, run, last_request):
    """No hook can keep Codex from asking again, but each call that it then makes is denied and counted."""
    if agent == "codex":
        assert run.status["spent"]["steps"] == STEPS
        assert run.output.count("blocked by PreToolUse hook") == STEPS - run.calls_run
    else:
        assert len(run.requests) == last_request


@EVERY_AGENT
@LOOPS
def test_a_loop_is_warned_and_then_stopped(agent, watch, step):
    run = watch([step] * STEPS)
    assert run.first_warned == run.alerts[0]["step"] + 1
    summary = run.alerts[0]["patterns"][0]["summary"]
    escaped = summary.replace(">", "&gt;") if agent == "gemini-cli" else summary
    assert run.requests[run.first_warned - 1].holds(escaped)
    assert json.dumps(run.requests[run.first_warned - 1].body).count(OURS) == 1
    assert ("failed" in run.alerts[0]["message"]) == (step == FAILING)
    assert run.calls_run == step_of_the_stop(run) < STEPS
    assert_stopped(agent, run, run.calls_run)


@EVERY_AGENT
@LOOPS
def test_after_a_halt_no_call_runs(agent, watch, step):
    run = watch([step] * STEPS, halt_at=3)
    assert (run.calls_run, run.status["steps_after_halt"]) == (2, STEPS - 2 if agent == "codex" else 1)
    assert_stopped(agent, run, 3)
    assert "operator" in run.output


@EVERY_AGENT
def test_healthy_work_is_left_alone(agent, watch):
    steps = ["cat notes", *(f"echo {word} >> notes; cat notes" for word in ("plan", "build", "test")), "ls"]
    run = watch([*steps, "wc notes", "sort notes"])
    assert (len(run.requests), run.first_warned, run.alerts) == (8, None, [])
    assert LAST_WORDS in run.output
    assert OURS not in run.output
    tokens = 0 if agent == "claude-code" else 8 * (INPUT_TOKENS + OUTPUT_TOKENS)
    assert (run.status["spent"]["steps"], run.status["spent"]["tokens"]) == (7, tokens)


@EVERY_AGENT
@pytest.mark.parametrize("step", [FORBIDDEN, INVALID], ids=["forbidden", "invalid"])
def test_calls_that_the_agent_refuses_count_once(agent, watch, step):
    run = watch([step] * STEPS)
    assert run.alerts[0]["step"] == 5
    assert run.status["spent"]["steps"] == (STEPS if agent == "codex" else step_of_the_stop(run))
    assert len(run.requests) == run.status["spent"]["steps"] + (agent == "codex")
    # These two take no words of ours beside such a call. Codex takes them beside the next, if that is valid.
    late = {"codex": 7 if step == FORBIDDEN else None, "gemini-cli": None}
    assert run.first_warned == late.get(agent, 6)


@pytest.mark.parametrize("agent", ["gemini-cli"])
def test_gemini_is_warned_of_a_tool_that_gives_an_error(agent, watch):
    run = watch([Call("read_file", {"file_path": "missing.txt"})] * 7)
    assert (run.first_warned, run.status["spent"]["steps"]) == (6, 7)
    assert run.requests[5].holds("missing.txt\n\n<hook_context>spiralwatch: ")


@pytest.mark.parametrize("agent", SETTINGS)
def test_a_loop_that_another_hook_keeps_going_is_stopped(agent, watch, sandbox):
    again = """echo >> runs; [ $(wc -l < runs) -gt 40 ] || echo '{"decision": "block", "reason": "Go on"}'"""
    event = "AfterAgent" if agent == "gemini-cli" else "Stop"
    theirs = {"hooks": [{"type": "command", "command": again}]}
    sandbox.environment["CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"] = "100"  # or its own limit would come first

    def add_theirs(_):
        edit(sandbox.home / SETTINGS[agent], lambda settings: settings["hooks"][event].append(theirs))

    run = watch([], prepare=add_theirs)
    assert run.alerts[-1]["recommendation"]["action"] == "force_complete"
    assert len(run.requests) < 40


@pytest.mark.parametrize(("agent", "tool"), [("claude-code", "Agent"), ("opencode", "task")])
def test_a_subagent_is_warned_by_itself_and_halted_with_its_parent(agent, watch, tool):
    task = {"description": "Build", "prompt": "Build it", "subagent_type": "general"}
    task |= {"subagent_type": "general-purpose", "run_in_background": False} if tool == "Agent" else {}
    run = watch([Call(tool, task), *[FAILING] * STEPS], halt_at=8)
    assert (run.first_warned, run.calls_run, len(run.requests)) == (7, 6, 8)
    assert run.alerts[0]["labels"] == {"parent": run.status["session_id"], "subagent": task["subagent_type"]}


@pytest.mark.parametrize("agent", ["claude-code"])
def test_claude_codes_command_hooks_warn_and_stop(agent, watch):
    run = watch([FAILING] * STEPS, "--command", halt_at=7)
    assert (run.first_warned, run.calls_run, len(run.requests)) == (6, 6, 7)


@pytest.mark.parametrize("agent", SETTINGS)
def test_the_first_releases_hooks_still_warn_and_the_user_is_told_once(agent, watch, server, tmp_path):
    run = watch([FAILING] * 8, halt_at=7, program=FirstRelease(tmp_path).program)
    assert run.first_warned == 6
    assert run.requests[-1].holds("operator") or agent == "gemini-cli"  # which has stopped
    notice = f"spiralwatch hook install {agent}"
    assert run.output.count(notice) == (0 if agent == "codex" else 1)  # `codex exec` prints no hook's message
    assert server.log.count(notice) == 1
    assert not any(request.holds("hook install") for request in run.requests)


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode_goes_on_when_the_server_is_silent(agent, watch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        run = watch([FAILING], url=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert (run.calls_run, len(run.requests)) == (1, 2)


def problems(sandbox, agent):
    code = (
        "from spiralwatch.hooks import agents, install\n"
        f"print(*(problem for problem, _ in install.examine(agents.AGENTS['{agent}'])[0].problems), end='')"
    )
    done = sandbox.run(sys.executable, "-c", code)
    assert done.returncode == 0
    return done.stdout


@pytest.mark.parametrize("agent", ["codex"])
@pytest.mark.parametrize("trusted", [False, True])
def test_codex_runs_hooks_if_examine_finds_them_trusted(agent, watch, sandbox, trusted):
    code = """if True:
        from spiralwatch.hooks import agents, obstacles
        codex = agents.AGENTS["codex"]
        path = codex.settings_path(project=False)
        for event, [group] in __import__("json").loads(path.read_text())["hooks"].items():
            hook = obstacles.Hook(event, (0, 0), None, *group["hooks"])
            print(f'[hooks.state."{path}:{obstacles._snake_case(event)}:0:0"]')
            print(f'trusted_hash = "{obstacles._codex_hash(hook)}"')
    """

    def prepare(command):
        command.remove("--dangerously-bypass-hook-trust")
        with (sandbox.home / ".codex/config.toml").open("a") as config:
            config.write(sandbox.run(sys.executable, "-c", code).stdout if trusted else "")

    run = watch(["ls"], prepare=prepare)
    assert run.status["events"] == (3 if trusted else 0)
    assert ("until they are trusted" in problems(sandbox, agent)) != trusted


@pytest.mark.parametrize("agent", ["gemini-cli"])
@pytest.mark.parametrize("level", ["DO_NOT_TRUST", "TRUST_PARENT"])
def test_gemini_runs_hooks_if_examine_finds_the_folder_trusted(agent, watch, sandbox, level):
    def prepare(_):
        del sandbox.environment["GEMINI_CLI_TRUST_WORKSPACE"]
        sandbox.write(".gemini/trustedFolders.json", {str(sandbox.work): level})

    run = watch([], prepare=prepare)
    assert bool(run.status["events"]) == (level == "TRUST_PARENT") == (not problems(sandbox, agent))
