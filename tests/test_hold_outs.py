"""Whichever way an agent is connected, a held-out session hears nothing, and the others hear as ever."""

from itertools import count

import pytest

from spiralwatch import Guard, Policy
from tests.gateway.conftest import Gateway
from tests.server.events import failing
from tests.server.test_hooks import fail
from tests.server.test_session_report import report
from tests.shell_loop.conftest import repo  # noqa: F401
from tests.shell_loop.test_command import stray
from tests.support.conversations import ChatCompletions
from tests.support.servers import AGENT_TOKEN, Server

SETTINGS = {"mode": "enforce", "agents": {name: {"hold_out": 0.5} for name in ("coder", "claude-code")}}
POLICY = Policy.model_validate(SETTINGS)
_NAMES = (f"session-{number}" for number in count())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("hold-outs"), tokens=True) as server:
        assert server.request("/v1/policy", {"settings": SETTINGS}).status == 200
        yield server


@pytest.fixture(params=[True, False], ids=["held-out", "warned"])
def is_held_out(request):
    return request.param


@pytest.fixture
def name(is_held_out):
    return next(name for name in _NAMES if POLICY.holds_out("coder", name) == is_held_out)


@pytest.mark.parametrize("mode", [None, "advise"])
def test_a_guard(server, name, is_held_out, mode):
    guard = Guard(name, agent="coder", mode=mode, url=server.url, token=AGENT_TOKEN)
    assert guard.flush(60)
    verdicts = [guard.record_action("make", "all", "Error: no rule") for _ in range(6)]
    heard = [any(verdicts), guard.get_loop_warnings_context() != "", guard.add_loop_warning("") != ""]
    assert heard == [not is_held_out] * 3
    assert guard.flush(60)
    assert server.alerts(f"session_id={name}")[0]["held_out"] is is_held_out


def test_hooks(server, name, is_held_out):
    assert any(fail(server, name, 6)) != is_held_out
    assert server.alerts(f"session_id={name}")[0]["held_out"] is is_held_out


def test_run(server, name, is_held_out):
    server.send(failing(name, 20, agent="coder"))
    told = report(server, name, "enforce=true")
    assert [bool(told["stop"]), bool(told["spirals"])] == [not is_held_out] * 2


async def test_the_gateway(server):
    seen = set()
    while len(seen) < 2:  # It names its sessions itself.
        rulings = await Gateway(server.url).loop(ChatCompletions(), 5, {"Spiralwatch-Agent": "coder"})
        seen.add(is_held_out := POLICY.holds_out("coder", rulings[-1].session_id))
        assert any(ruling.warning for ruling in rulings) != is_held_out


@pytest.mark.parametrize("is_alone", [True, False], ids=["alone", "served"])
def test_a_shell_loop(server, name, is_held_out, is_alone, repo, tmp_path, monkeypatch):  # noqa: F811
    (policy := tmp_path / "policy.toml").write_text("[agents.coder]\nhold_out = 0.5")
    monkeypatch.setenv("SPIRALWATCH_TOKEN", AGENT_TOKEN)
    flags = [
        f"--policy={policy}" if is_alone else f"--url={server.url}",
        "--agent=coder",
        f"--session={name}",
    ]
    repo.call("--start", *flags)
    assert any(result.output for result in stray(repo, 1, *flags)) != is_held_out


@pytest.mark.parametrize("is_held_out", [True])
def test_a_held_out_session_is_still_stopped_at_its_budget_and_at_a_checkpoint(name):
    guard = Guard(name, agent="coder", policy=POLICY, max_steps=7)
    verdicts = [guard.record_action("make", "all", "Error: no rule") for _ in range(40)]
    assert (any(verdicts[:6]), verdicts[-1].should_stop) == (False, True)
    assert "BUDGET" in [match.pattern for match in next(filter(None, verdicts)).patterns]

    guard = Guard(name, agent="coder", policy=POLICY)
    assert guard.start(pipeline="literature_review").signals
    skipped = guard.record_stage("2", "started")
    assert (skipped.should_stop, skipped.signals[0].held_out) == (True, None)
