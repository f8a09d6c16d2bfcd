import pytest

from spiralwatch.model.signals import Wasted
from tests.support.run import Run


def ladder(run):
    return [(a.step, a.severity, a.commitment_level, a.recommendation.action) for a in run.alerts]


def stray(run):
    return run.iterate(files=["elsewhere.py"], scope_baseline=["src"])


def test_a_tool_loop_is_paced_on_the_topic_but_warned_at_every_step():
    run = Run(critical_after_steps=4)
    verdicts = [run.fail() for _ in range(80)]
    assert ladder(run) == [
        (5, "warning", 1, "constrain"),
        (9, "critical", 3, "escalate"),
        (19, "critical", 5, "force_complete"),
        (39, "critical", 5, "force_complete"),
        (79, "critical", 5, "force_complete"),
    ]
    assert [bool(verdict) for verdict in verdicts] == [False] * 4 + [True] * 76
    assert len({alert.episode_id for alert in run.alerts}) == 1
    assert "64 times or more" in run.alerts[-1].message
    assert run.alerts[-1].pattern_counts["REPEATED_ACTION"] == 5


def test_only_an_escalation_offers_options():
    run = Run()
    run.fail(10)
    assert [a.recommendation.options for a in run.alerts] == [[], ["continue", "accept", "skip", "halt"]]


def test_recovery_gives_the_levels_back_and_is_not_counted_as_waste():
    run = Run()
    run.work(3, tokens=1000)
    run.fail(10, tokens=10, cost_usd=0.1, duration_ms=500)
    assert run.work(4, tokens=1000).level == 3
    assert run.work().level == 0
    (cleared,) = run.of_type("spiral_cleared")
    assert (cleared.reason, cleared.episode_id) == ("recovered", run.alerts[0].episode_id)
    assert cleared.wasted == Wasted(steps=10, time_ms=5000, tokens=100, cost_usd=1.0)


@pytest.mark.parametrize("other", [Run.work, lambda run: run.call("job", 7, "queued")])
def test_recovery_drops_the_evidence(other):
    run = Run()
    run.fail(5)
    for _ in range(5):
        other(run)
    assert not run.fail(4)
    assert run.fail()
    assert run.alerts[0].episode_id != run.alerts[1].episode_id


def test_the_third_warning_of_a_session_escalates():
    run = Run()
    for _ in range(3):
        run.fail(5)
        run.say("user", "try again")
    assert [a.recommendation.action for a in run.alerts] == ["constrain", "constrain", "escalate"]
    assert {signal.reason for signal in run.of_type("spiral_cleared")} == {"user_turn"}


def test_five_passing_iterations_running_give_back_one_level():
    run = Run()
    stray(run), stray(run)
    assert [run.iterate().level for _ in range(10)] == [2, 2, 2, 2, 1, 1, 1, 1, 1, 0]


def test_tool_and_iteration_alerts_climb_one_ladder():
    run = Run()
    stray(run)
    assert run.fail(5).level == 2
    assert run.work(5).level == 1


def test_continue_restarts_the_evidence_and_keeps_level_and_constraints():
    run = Run()
    constraints = run.fail(10).recommendation.constraints
    cleared, advice = run.control("continue", by="dana").signals
    assert cleared.reason == "operator"
    assert (advice.reason, advice.action, advice.details["by"]) == ("operator", "continue", "dana")
    assert advice.details["constraints"] == constraints
    verdict = run.fail(4)
    assert (bool(verdict), verdict.level) == (False, 3)


@pytest.mark.parametrize("answer", ["accept", "skip"])
def test_accept_and_skip_start_afresh(answer):
    run = Run()
    run.fail(20)
    assert run.control(answer).level == 0
    assert not run.fail(4)
    assert (run.fail().action, run.alerts[-1].commitment_level) == ("constrain", 1)


def test_only_continue_lifts_a_halt():
    run = Run()
    assert run.control("halt").action == "halt"
    later = [run.work(), run.say("user", "continue"), run.iterate(), run.control("accept"), run.fail(5)]
    assert {verdict.action for verdict in later} == {"halt"}
    assert run.alerts[0].recommendation.action == "halt"
    assert {advice.action for advice in run.of_type("advice")} == {"halt"}
    run.control("continue")
    assert not run.work()


@pytest.mark.parametrize("reason", ["ended", "expired"])
def test_the_end_of_a_session_clears_both_episodes(reason):
    run = Run()
    stray(run), run.fail(5)
    signals = run.send("session_end").signals if reason == "ended" else run.engine.expire(run.session)
    assert [signal.reason for signal in signals] == [reason, reason]
    assert len({signal.signal_id for signal in signals}) == 2
    assert not run.session.spiralling


@pytest.mark.parametrize(
    ("mode", "told", "stopped"), [("observe", False, False), ("advise", True, False), ("enforce", True, True)]
)
def test_the_mode_says_what_reaches_the_agent_but_a_halt_always_does(mode, told, stopped):
    run = Run({"mode": mode})
    assert not run.fail(10).should_stop
    verdict = run.fail(10).for_agent()
    assert (bool(verdict), verdict.should_stop, len(run.alerts)) == (told, stopped, 3)
    run.control("halt")
    assert run.work().for_agent().should_stop
