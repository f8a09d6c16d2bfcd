import pytest

from spiralwatch.core import dump_session, load_session
from spiralwatch.model.signals import SpiralCleared
from tests.support.fleet import Fleet
from tests.support.run import Run

TASK = "spiralwatch:task:coder/upgrade"


def stray(run):
    return run.iterate(files=["elsewhere.py"], scope_baseline=["src"])


def test_it_clears_the_episode_gives_back_its_levels_and_says_who_and_why():
    run = Run()
    assert run.fail(10).level == 3
    cleared, answer = run.control("false_alarm", by="on-call", note="It retries on purpose.").signals
    assert (cleared.reason, cleared.false_alarm, cleared.wasted.steps) == ("operator", True, 10)
    assert answer.details | {"by": "on-call", "note": "It retries on purpose."} == answer.details
    assert (answer.details["episode_ids"], answer.details["was_open"]) == ([cleared.episode_id], True)
    assert (answer.details["commitment_level"], answer.details["constraints"]) == (0, [])
    assert not run.fail(4)


def test_false_alarms_never_add_up_to_an_escalation():
    run = Run()
    for _ in range(4):
        run.fail(5)
        run.control("false_alarm")
    assert [(a.commitment_level, a.recommendation.action) for a in run.alerts] == [(1, "constrain")] * 4


def test_a_named_episode_leaves_the_other_open():
    run = Run()
    stray(run)
    run.fail(5)
    iterations, calls = (alert.episode_id for alert in run.alerts)
    assert run.control("false_alarm", episode_id=calls).level == 1
    assert [one.episode_id for one in run.engine.status(run.session).episodes] == [iterations]


@pytest.mark.parametrize("named", [True, False])
def test_after_a_continue_it_still_gives_the_levels_back_and_only_once(named):
    run = Run()
    run.fail(10)
    assert run.control("continue").level == 3
    run.session = load_session(dump_session(run.session))
    episode = run.alerts[0].episode_id
    [answer] = (verdict := run.control("false_alarm", episode_id=episode if named else None)).signals
    assert (verdict.level, answer.details["episode_ids"], answer.details["was_open"]) == (0, [episode], False)
    run.fail(5)
    assert run.control("false_alarm", episode_id=episode).level == 1
    assert run.session.spiralling


def test_an_episode_that_recovered_gives_nothing_back_twice():
    run = Run()
    stray(run)
    run.fail(5)
    assert run.work(5).level == 1
    assert run.control("false_alarm", episode_id=run.alerts[1].episode_id).level == 1


def test_it_lifts_no_halt_and_grants_no_budget():
    run = Run(max_steps=8)
    run.fail(5)
    run.control("halt")
    assert run.control("false_alarm").should_stop
    run.work(4)
    assert run.alerts[-1].patterns[0].pattern == "BUDGET"


@pytest.mark.parametrize("named", [True, False])
def test_after_the_end_it_marks_the_episode_and_starts_no_run(named):
    run = Run()
    run.fail(5)
    run.send("session_end")
    episode = run.alerts[0].episode_id
    [advice] = run.control("false_alarm", episode_id=episode if named else None, note="no loop").signals
    assert (advice.reason, advice.details["episode_ids"]) == ("false_alarm", [episode])
    assert advice.details["note"] == "no loop"
    assert run.engine.status(run.session).phase == "ended"


@pytest.mark.parametrize("steps", [0, 3])
def test_with_no_alert_it_is_refused(steps):
    run = Run()
    for _ in range(steps):
        run.work()
    assert [signal.reason for signal in run.control("false_alarm").signals] == ["command_refused"]


def test_a_note_is_masked_and_cut_and_never_refuses_a_command():
    run = Run()
    run.work()
    note = "password=hunter2hunter2 " + "so " * 1000
    kept = run.control("halt", note=note).signals[0].details["note"]
    assert "hunter2" not in kept
    assert len(kept) <= 1000
    assert run.control("continue", note=7).signals[0].details["note"] == "7"


def test_a_silence_can_be_false():
    fleet = Fleet()
    fleet.start("a")
    fleet.wait(45)
    cleared, _ = fleet.control("a", "false_alarm")
    assert (cleared.silence, cleared.false_alarm, fleet.status("a").phase) == (True, True, "working")


def test_a_groups_false_alarm_lets_go_the_run_that_its_episode_stopped():
    fleet = Fleet({"mode": "enforce"})
    fleet.run_and_fail(5)
    fleet.start("next", task_id="upgrade", agent="coder")
    assert fleet.status("next").halted
    signals = fleet.control(TASK, "false_alarm")
    assert [one.false_alarm for one in signals if isinstance(one, SpiralCleared)] == [True]
    assert not fleet.status("next").halted


@pytest.mark.parametrize("is_over", [True, False])
def test_sent_twice_it_leaves_the_alert_before_alone(is_over):
    run = Run()
    run.fail(10)
    run.control("continue")
    run.fail(5)
    if is_over:
        run.control("continue")
    answers = [run.control("false_alarm").signals[-1].details for _ in range(2)]
    assert [(one["episode_ids"], one["commitment_level"]) for one in answers] == [
        ([run.alerts[-1].episode_id], 3)
    ] * 2


def test_a_hold_that_was_answered_is_still_the_latest_alert():
    run = Run()
    run.send("session_start", pipeline="literature_review")
    run.fail(5)
    run.work(5)
    assert run.send("stage", stage="2", status="started").should_stop
    run.control("continue")
    assert run.control("false_alarm").signals[-1].details["episode_ids"] == []


def test_a_level_that_passes_have_forgiven_is_not_given_back_again():
    run = Run()
    stray(run)
    while run.iterate(files=[f"src/{len(run.signals)}.py"]).level:
        pass
    assert run.fail(5).level == 1
    assert run.control("false_alarm", episode_id=run.alerts[0].episode_id).level == 1


@pytest.mark.parametrize("name", ["typo", 7, ["x" * 5000]])
def test_an_episode_that_the_run_does_not_know_changes_nothing_and_refuses_no_command(name):
    run = Run()
    run.fail(5)
    [answer] = run.control("false_alarm", episode_id=name).signals
    assert "nothing changes here" in answer.message
    assert run.session.spiralling
    assert run.control("halt", episode_id=name).should_stop
