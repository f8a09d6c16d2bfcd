"""What reports are made of: an episode's cause, its share of the waste, and the hold-out."""

import random

import pytest

from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import SpiralCleared
from tests.support.fleet import Fleet
from tests.support.run import Run

CENT = {"tokens": 100, "cost_usd": 0.01}


def counted(signals):
    return [one.wasted.less(one.overlap) for one in signals if isinstance(one, SpiralCleared)]


def cause_of(command, result, policy=None):
    run = Run(policy)
    for _ in range(5):
        run.bash(command, result, False)
    return run.alerts[0].cause


def test_one_kind_of_failure_is_one_cause_in_any_session():
    trace = 'Traceback (most recent call last):\n  File "{0}.py", line {1}\n'
    trace += "ModuleNotFoundError: No module named '{0}'"
    one, other = cause_of("pytest a", trace.format("billing", 3)), cause_of("make", trace.format("auth", 90))
    assert (one.tool, one.failure) == (other.tool, other.failure)
    assert one.example == "ModuleNotFoundError: No module named 'billing'"
    assert cause_of("make", "compiling\n" * 9000 + trace.format("billing", 3)).example == one.example
    assert cause_of("make", "error: permission denied").failure != one.failure


def test_an_example_is_masked_or_left_out():
    result = "error: login failed with password=hunter2hunter2"
    assert cause_of("login", result).example.startswith("error: login failed with password=")
    assert "hunter2" not in cause_of("login", result).example
    assert cause_of("login", result, {"excerpts": False}).example is None


def test_a_cycle_is_laid_to_its_failure_wherever_the_alert_falls():
    run = Run()
    for _ in range(8):
        run.fail()
        run.call("write_file", {"path": "a.py", "content": "x = 1"}, "ok", True)
    assert {alert.recent_steps[-1].tool for alert in run.alerts} == {"bash", "write_file"}
    assert len({(alert.cause.tool, alert.cause.failure) for alert in run.alerts}) == 1
    assert run.alerts[0].cause.tool == "bash"


def test_a_loop_that_does_not_fail_has_only_its_tool():
    run = Run()
    for _ in range(5):
        run.call("read", "a.py", "x = 1", True)
    assert dict(run.alerts[0].cause) == {"tool": "read", "failure": None, "example": "a.py"}


@pytest.mark.parametrize("seed", range(20))
def test_a_call_that_episodes_of_both_kinds_cover_counts_once(seed):
    """Each call costs a cent, so an episode's span is a set of calls."""
    chance, run, covered = random.Random(seed), Run(), set()
    for _ in range(8):
        for _ in range(chance.randrange(3)):
            chance.choice([run.fail, run.work])(chance.randrange(1, 8), **CENT)
            covered |= open_calls(run)
        run.iterate(files=[chance.choice(["src/a.py", "b.py", "b.py"])], scope_baseline=["src"])
        covered |= open_calls(run)
        still_open = [one.wasted.less(one.overlap) for one in run.engine.status(run.session).episodes]
        assert sum(one.tokens for one in counted(run.signals) + still_open) == 100 * len(covered)
    run.send("session_end")
    assert round(100 * sum(one.cost_usd for one in counted(run.signals))) == len(covered)


def open_calls(run):
    episodes = filter(None, (run.session.tool_episode, run.session.iteration_episode))
    return {call for one in episodes for call in range(one.since.tokens, one.until.tokens, 100)}


def test_a_run_that_loops_inside_a_respawn_counts_once():
    fleet = Fleet()
    for number in range(6):
        fleet.start(name := f"run{number}", task_id="upgrade", agent="coder")
        fleet.work(name, **CENT)
        for _ in range(5):
            fleet.fail(name, **CENT)
        fleet.end(name, "failed")
    fleet.control("spiralwatch:task:coder/upgrade", "continue")
    *runs, group = counted(fleet.signals)
    assert ([one.cost_usd for one in runs], group.cost_usd, group.steps) == ([0.05] * 6, 0.06, 6)
    assert fleet.alerts[-1].cause.tool == "bash"


def test_a_hold_out_is_a_fixed_share_that_grows_by_adding_sessions():
    def held(share):
        policy = Policy.model_validate({"agents": {"coder": {"hold_out": share}}})
        return {n for n in range(5000) if policy.mode_for("coder", f"run-{n}") == "observe"}

    assert 440 < len(held(0.1)) < 560
    assert held(0.1) < held(0.2)
    assert Policy.model_validate({"agents": {"coder": {}}}).model_dump()["agents"]["coder"].keys() == {
        "profile",
        "mode",
    }


def test_alerts_say_their_arm_and_a_held_out_agent_hears_nothing():
    agents = {"coder": {"hold_out": 0.5}, "watched": {"hold_out": 0.5, "mode": "observe"}}
    fleet = Fleet({"agents": agents})
    for number in range(30):
        for _ in range(5):
            fleet.fail(f"s{number}", agent=("coder", "watched", "other")[number % 3])
    assert {(alert.agent, alert.mode, alert.held_out) for alert in fleet.alerts} == {
        ("coder", "advise", False),
        ("coder", "observe", True),
        ("watched", "observe", None),
        ("other", "advise", None),
    }
    assert not any(fleet.status(a.session_id).verdict.level for a in fleet.alerts if a.held_out)


@pytest.mark.parametrize("before", [0, 15])
def test_an_iteration_episode_may_span_more_episodes_of_calls_than_a_session_remembers(before):
    def loop_and_recover():
        run.fail(5, **CENT)
        run.work(5, **CENT)

    run = Run()
    for _ in range(before):
        loop_and_recover()
    run.iterate(files=["src/a.py"], scope_baseline=["src"])
    for number in range(30):
        loop_and_recover()
        run.iterate(files=[f"elsewhere{number}.py"])
    run.send("session_end")
    assert len(counted(run.signals)) == before + 31
    assert sum(one.tokens for one in counted(run.signals)) == 100 * (5 * before + 10 * 30)
