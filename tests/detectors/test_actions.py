import pytest

from tests.support.run import ERROR, Run, patterns

FAILURES = [f"{name}Error: it broke" for name in ("Key", "Type", "Value", "OS", "Name", "Index", "Memory")]


def test_failures_count_whatever_lies_between_but_successes_count_afresh():
    failing, passing = Run(), Run()
    for _ in range(5):
        failing.work(2), passing.work(2)
        failing.fail(), passing.bash("pytest", "3 passed", True)
    assert [alert.step for alert in failing.alerts] == [15]
    assert not passing.alerts


@pytest.mark.parametrize(("between", "fires"), [(59, True), (60, False)])
def test_the_window_holds_64_actions(between, fires):
    run = Run()
    run.fail(4), run.work(between)
    assert bool(run.fail()) == fires


@pytest.mark.parametrize(("minutes", "fires"), [(30, True), (31, False)])
def test_the_window_holds_30_minutes(minutes, fires):
    run = Run()
    run.fail(4, time=10**9)
    assert bool(run.fail(time=10**9 + minutes * 60)) == fires


def test_one_wild_time_does_not_blind_the_session():
    run = Run()
    run.work(time="2026-01-01T00:00:00Z"), run.work(time="2099-01-01T00:00:00Z")
    assert run.fail(5, time="2026-01-01T00:00:09Z")


@pytest.mark.parametrize(("args", "result"), [(None, "x"), ({"q": 1}, None), ({"q": "<redacted>"}, "x")])
def test_two_unknowns_are_never_equal(args, result):
    run = Run()
    assert not any(run.call("search", args, result, True) for _ in range(20))


@pytest.mark.parametrize(("edit", "found"), [(False, ["REPEATED_ATTEMPT"]), (True, [])])
def test_a_different_failure_is_progress_only_after_an_edit(edit, found):
    run = Run()
    for failure in FAILURES:
        run.edit() if edit else run.work()
        verdict = run.bash("make", failure, False)
    assert patterns(verdict) == found


@pytest.mark.parametrize(("edit", "steps"), [(False, [5]), (True, [])])
def test_failures_with_no_known_result_are_a_loop_only_with_nothing_between(edit, steps):
    run = Run()
    for _ in range(8):
        edit and run.edit()
        run.bash("make", None, False)
    assert [alert.step for alert in run.alerts] == steps


def test_attempts_can_be_a_plain_count():
    run = Run(require_no_progress=False)
    verdicts = [run.call("next_page", {}, f"page {page}", True) for page in range(7)]
    assert [patterns(verdict) for verdict in verdicts] == [[]] * 6 + [["REPEATED_ATTEMPT"]]


@pytest.mark.parametrize("length", [2, 3, 9, 16])
def test_a_cycle_is_found_by_its_third_lap(length):
    run = Run()
    found = []
    for step in range(1, 3 * length + 1):
        verdict = run.call("read", {"path": f"f{step % length}"}, f"text {step % length}", True)
        found += [(step, m.evidence["length"]) for m in verdict.patterns if m.pattern == "CYCLE"]
    assert 2 * length < found[0][0] <= 3 * length
    assert found[0][1] == length


def test_the_same_calls_with_new_results_are_no_cycle():
    run = Run()
    for lap in range(20):
        run.call("take_job", {}, f"job number {lap}", True)
        run.call("finish_job", {}, "ok", True)
    assert not run.alerts


def test_batches_that_keep_failing_count_once_each():
    run = Run()
    for batch in range(5):
        assert not run.alerts
        for name in "abc":
            run.call("fetch", {"name": f"{name}{batch}"}, ERROR, False, batch_id=str(batch))
    assert run.alerts[0].patterns[0].pattern == "SAME_ERROR"


def test_an_error_that_was_fixed_in_between_is_not_the_same_error():
    run = Run(disabled=["REPEATED_ACTION"])
    for _ in range(8):
        run.edit(), run.fail(), run.edit(), run.bash("pytest -q", f"{run.count} passed", True)
    assert not run.alerts


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        ({"max_steps": 10}, {}),
        ({"max_tokens": 1000}, {"tokens": 100}),
        ({"max_cost_usd": 1}, {"cost_usd": 0.1}),
        ({"max_minutes": 10}, {"duration_ms": 60_000}),
    ],
)
def test_a_budget_advises_once_at_80_percent_and_warns_when_passed(limit, fields):
    run = Run(**limit)
    run.work(11, **fields)
    advice, alert = run.signals
    assert (advice.event_id, advice.reason) == ("e8", "budget_near")
    assert (alert.event_id, alert.patterns[0].pattern) == ("e11", "BUDGET")
    run.control("continue")
    assert not run.work(10, **fields)


def test_tokens_spent_on_messages_count_towards_the_budget():
    assert patterns(Run(max_tokens=10).say("assistant", "hello", tokens=11)) == ["BUDGET"]


def test_a_pattern_can_be_switched_off():
    assert not Run(disabled=["REPEATED_ACTION"]).fail(5)


@pytest.mark.parametrize("template", ['{{"failed":{}}}', "{} failing\nnpm ERR! Test failed."])
def test_a_falling_count_of_failures_is_work(template):
    run = Run()
    for failing in range(20, 0, -1):
        run.edit(), run.bash("npm test", template.format(failing), False)
    assert not run.alerts


def test_a_session_of_iterations_alone_has_a_budget_too():
    run = Run(max_minutes=60)
    verdicts = [run.iterate(time_spent_ms=25 * 60_000) for _ in range(3)]
    assert [patterns(verdict) for verdict in verdicts] == [[], [], ["BUDGET"]]


def test_one_wild_time_spends_no_budget():
    run = Run(max_minutes=60)
    assert not any(run.work(time=time) for time in (10**9, 1, 10**9 + 2))


@pytest.mark.parametrize("minutes", [8, 20])
@pytest.mark.parametrize("has_duration", [True, False])
def test_a_slow_failing_build_is_caught(minutes, has_duration):
    run = Run()
    for attempt in range(5):
        run.fail(time=10**9 + attempt * minutes * 60, duration_ms=minutes * 60_000 if has_duration else None)
    assert [(alert.step, patterns(alert)) for alert in run.alerts] == [(5, ["REPEATED_ACTION"])]


def test_a_healthy_check_every_20_minutes_is_no_loop():
    run = Run()
    assert not any(run.bash("curl /health", "ok", True, time=10**9 + n * 1200) for n in range(30))


@pytest.mark.parametrize("offset", [7200, -7200])
def test_two_clocks_that_take_turns_hide_no_loop(offset):
    run = Run(max_minutes=150)
    for second in range(30):
        verdict = run.fail(time=10**9 + second + offset * (second % 2))
    assert run.alerts[0].step <= 6
    assert patterns(verdict) == ["REPEATED_ACTION"]


@pytest.mark.parametrize(
    "result", ["", "Exit code 1", "No matches found", {"exit_code": 1, "stdout": "", "stderr": ""}]
)
def test_searches_that_find_nothing_are_not_one_error(result):
    run = Run()
    for name in ("old_total", "legacy_tax", "parse_v1", "Coupon", "RETRY_MS", "send_fax", "use_soap"):
        run.bash(f"grep -rn {name} src", result, False)
    assert not run.alerts


@pytest.mark.parametrize("success", [True, False])
def test_the_agent_is_told_to_read_the_error_only_if_there_is_one(success):
    run = Run()
    run.bash("make", "Error: no rule", False), run.work()
    for _ in range(5):
        verdict = run.bash("ls", "a.py" if success else ERROR, success)
    assert ("read the error closely" in verdict.suggestion) is not success


@pytest.mark.parametrize(
    ("result", "ending"),
    [("2026-01-01T10:00:0{}Z", "5 times, times and ids aside."), ("a.py\n", "the same result 5 times.")],
)
def test_results_that_differ_in_their_times_are_not_called_simply_the_same(result, ending):
    run = Run()
    for second in range(5):
        verdict = run.call("look", {}, result.format(second), True)
    assert verdict.patterns[0].summary.endswith(ending)
