from datetime import UTC, datetime, timedelta

import pytest

from spiralwatch.core import Engine
from spiralwatch.core.engines import Engines
from spiralwatch.model.live_policy import LivePolicy, Mute
from tests.support.fleet import NOON, Fleet
from tests.support.run import Run, patterns


def mute(until=NOON, **matchers):
    return Mute(id="m", by="on-call", reason="why", since=NOON, until=until, **matchers)


def muted(run, **matchers):
    run.engine = run.engine.with_mutes([mute(**matchers)])
    return run


@pytest.mark.parametrize(
    ("matchers", "is_muted"),
    [
        ({"agent": "coder"}, True),
        ({"agent": "code"}, False),
        ({"labels": {"team": "web"}}, True),
        ({"labels": {"team": "web", "region": "eu"}}, False),
        ({"pattern": "REPEATED_ACTION"}, True),
        ({"pattern": "CYCLE"}, False),
        ({"tool": "bash"}, True),
        ({"tool": "read"}, False),
        ({"text": 'grep "a b" C:\\logs'}, True),
        ({"text": "the end"}, True),
        ({"text": "no such file"}, False),
        ({"agent": "coder", "tool": "read"}, False),
    ],
)
def test_all_that_is_given_must_match(matchers, is_muted):
    run = muted(Run(), **matchers)
    command = 'grep "a b" C:\\logs ' + "and so on " * 50 + "the end"
    for _ in range(12):
        verdict = run.bash(command, "grep: no such file", False, agent="coder", labels={"team": "web"})
    assert (bool(verdict), bool(run.signals), bool(verdict.level)) == (not is_muted,) * 3


def test_a_cycle_is_muted_by_any_of_its_calls_and_another_loop_is_not():
    def go_round(run):
        for _ in range(6):
            for tool in ("status", "list", "read"):
                run.call(tool, "x", f"the same {tool}", True)
        return run

    assert "CYCLE" in patterns(go_round(Run()).alerts[0])
    run = go_round(muted(Run(), tool="status"))
    assert not run.alerts
    run.work(8)
    assert "REPEATED_ACTION" in patterns(run.fail(5))


@pytest.mark.parametrize(("pattern", "alerts"), [(None, 1), ("BUDGET", 0)])
def test_a_limit_is_muted_only_by_name(pattern, alerts):
    run = muted(Run(max_steps=3), agent="coder", pattern=pattern)
    run.work(4, agent="coder")
    assert (len(run.alerts), len(run.of_type("advice"))) == (alerts, 1)


@pytest.mark.parametrize(
    "loop", [lambda run: run.fail(5), lambda run: run.iterate(files=["b"], scope_baseline=["a"])]
)
def test_an_open_episode_ends_at_its_next_step_and_has_not_recovered(loop):
    run = Run()
    pattern = patterns(loop(run))[0]
    assert loop(muted(run, pattern=pattern)).level == 0
    assert [signal.reason for signal in run.of_type("spiral_cleared")] == ["operator"]


def test_a_silence_is_muted_and_so_is_a_group_by_its_failed_call():
    fleet = Fleet()
    fleet.core.use(fleet.engine.with_mutes([mute(pattern="SILENT"), mute(text="pytest -q")]))
    fleet.start("a")
    fleet.run_and_fail(6)
    fleet.wait(600)
    assert not fleet.alerts


def test_each_mute_ends_at_its_own_time():
    def heard(engine):
        runs = {agent: Run() for agent in ("a1", "a2")}
        for run in runs.values():
            run.engine = engine
        return [agent for agent, run in runs.items() if run.fail(5, agent=agent)]

    soon, later = (mute(NOON + timedelta(hours=hours), agent=f"a{hours}") for hours in (1, 2))
    engines = Engines(own := Engine(), LivePolicy(revision=2, mutes=[later, soon]))
    times = (0, soon.until_ms - 1, soon.until_ms, later.until_ms, datetime.now(UTC).timestamp() * 1000)
    assert [heard(engines.at(time)) for time in times] == [[], [], ["a1"], ["a1", "a2"], ["a1", "a2"]]
    assert heard(own) == ["a1", "a2"]
