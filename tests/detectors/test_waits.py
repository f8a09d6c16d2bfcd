import pytest

from tests.support.run import Run, patterns

START = 10**9


def poll(run, times, result="queued", every=None, start=START):
    for number in range(times):
        verdict = run.call("job", {"id": 7}, result, time=every and start + number * every)
    return verdict


def test_without_times_the_tries_alone_decide():
    run = Run()
    assert not poll(run, 19)
    assert patterns(poll(run, 1)) == ["STALLED_WAIT"]
    assert run.alerts[0].wasted.steps == 20


def test_a_changed_result_starts_the_count_again():
    run = Run()
    poll(run, 19), poll(run, 19, "running, 5%"), poll(run, 19, "running, 6%")
    assert not run.alerts


def test_so_does_half_an_hour_without_a_try():
    run = Run()
    poll(run, 19, every=60), poll(run, 19, every=60, start=START + 50 * 60)
    assert not run.alerts


def test_a_wait_outlasts_the_window():
    run = Run()
    for _ in range(20):
        run.work(4)
        verdict = poll(run, 1)
    assert patterns(verdict) == ["STALLED_WAIT"]


def test_sleeping_between_polls_that_advance():
    run = Run()
    for percent in range(40):
        run.bash("sleep 30", ""), run.bash("progress", f"{percent}% copied")
    assert not run.alerts


def test_a_look_after_a_bare_sleep_is_a_wait():
    run = Run()
    for _ in range(20):
        run.bash("sleep 30", ""), run.bash("cat state", "phase two")
    assert [(alert.step, alert.patterns[0].pattern) for alert in run.alerts][:1] == [(39, "STALLED_WAIT")]


def test_the_policy_can_say_that_a_tool_polls():
    run = Run({"tools": {"job": {"polls": True}}})
    assert not poll(run, 19, "phase two")


def test_an_outage_is_not_held_against_the_agent_but_its_own_loop_is():
    run = Run()
    verdict = poll(run, 60, "HTTP 503")
    assert (bool(verdict), verdict.level, len(run.alerts)) == (True, 0, 1)
    run.fail(5)
    assert [(a.severity, a.commitment_delta) for a in run.alerts] == [("warning", 0), ("warning", 1)]


def test_a_sleep_hides_no_permanent_error():
    run = Run()
    for number in range(9):
        assert not run.alerts
        verdict = run.bash("sleep 5; ./deploy", "./deploy: No such file", False, time=START + number * 5)
    assert patterns(verdict) == ["STALLED_WAIT"]
    assert "has failed in the same way for 9 tries" in verdict.patterns[0].summary


@pytest.mark.parametrize("in_one_call", [True, False])
def test_backing_off_on_a_lock_before_a_commit(in_one_call):
    run = Run()
    locked = "fatal: Unable to create '.git/index.lock': File exists."
    for seconds in (1, 2, 4, 8, 16, 32, 64):
        if in_one_call:
            run.bash(f"sleep {seconds} && git commit -m fix", locked, False)
        else:
            run.bash(f"sleep {seconds}", "", True), run.bash("git commit -m fix", locked, False)
    assert not run.alerts


@pytest.mark.parametrize(
    ("chars", "step", "pattern"), [("", 20, "STALLED_WAIT"), ("y\n", 5, "REPEATED_ACTION")]
)
def test_typing_nothing_into_a_terminal_is_a_wait(chars, step, pattern):
    run = Run()
    for _ in range(20):
        run.call("write_stdin", {"session_id": 3, "chars": chars, "yield_time_ms": 30_000}, "", True)
    assert (run.alerts[0].step, patterns(run.alerts[0])) == (step, [pattern])


@pytest.mark.parametrize(
    ("status", "step", "pattern"), [("running", 20, "STALLED_WAIT"), ("done", 5, "REPEATED_ACTION")]
)
def test_a_status_line_above_a_long_result_says_whether_it_is_a_wait(status, step, pattern):
    run = Run()
    poll(run, 20, f"Status: {status}\n" + "compiled a pending module\n" * 40)
    assert (run.alerts[0].step, patterns(run.alerts[0])) == (step, [pattern])
