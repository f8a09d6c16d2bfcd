import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spiralwatch import Guard, Guards
from spiralwatch.client import diagnostics
from spiralwatch.formats.policy_file import PolicyError
from spiralwatch.model.policy import Policy
from tests.support.scenarios import EXPECTED, scenario_events
from tests.support.workers import expected_signals


def fail(guard, times, tool="build"):
    return [guard.record_action(tool, {"target": "all"}, "Error: no rule") for _ in range(times)]


def test_the_fifth_equal_failure_is_warned_of():
    guard = Guard()
    *quiet, verdict = fail(guard, 5)
    assert not any(quiet)
    assert "5 times" in verdict.warning
    assert "different approach" in verdict.suggestion
    assert [match.pattern for match in verdict.patterns] == ["REPEATED_ACTION"]
    assert (verdict.recommendation.action, verdict.level, verdict.should_stop) == ("constrain", 1, False)
    assert guard.verdict == verdict


@pytest.mark.parametrize("name", EXPECTED)
def test_signals_are_those_of_replay(name):
    events, guards = scenario_events(name), Guards()
    signals = [signal for event in events for signal in guards[event.session_id].record(event).signals]
    assert signals == expected_signals(events)


@pytest.mark.parametrize(
    ("mode", "warned", "stopped"),
    [("observe", False, False), ("advise", True, False), ("enforce", True, True)],
)
def test_modes(mode, warned, stopped):
    policy = Policy.model_validate({"agents": {"coder": {"mode": "advise"}}})
    guard = Guard(agent="coder", mode=mode, policy=policy)
    verdict = fail(guard, 25)[-1]
    assert (bool(verdict), verdict.should_stop) == (warned, stopped)
    assert bool(guard.get_loop_warnings_context()) == warned
    assert ("_loop_warning" in guard.add_loop_warning({})) == warned


def test_thresholds_win_over_the_profile_and_stay_with_their_guard(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text("[profiles.default]\nmax_action_repeats = 4\n")
    guards = [
        Guard(profile="strict", max_action_repeats=2),
        Guard(profile="strict"),
        Guard(policy=path),
        Guard(),
    ]
    assert [list(map(bool, fail(guard, 5))).index(True) + 1 for guard in guards] == [2, 3, 4, 5]


@pytest.mark.parametrize("make", [Guard, Guards])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_action_repeat": 3}, "did you mean max_action_repeats"),
        ({"max_action_repeats": 1}, "max_action_repeats: .* 2"),
        ({"mode": "enforced"}, "observe, advise, enforce"),
        ({"profile": "strikt"}, "default, strict"),
        ({"labels": {"team": 7}}, "labels: each value"),
        ({"policy": "missing.toml"}, "missing.toml"),
        ({"url": "127.0.0.1:8700"}, "url must look like"),
        ({"url": "http://127.0.0.1:1", "token": "a\r\nb"}, "HTTP header"),
        ({"url": "http://127.0.0.1:1", "broker": "127.0.0.1:1"}, "not both"),
        ({"broker": "kafka://127.0.0.1"}, "HOST:PORT"),
    ],
)
def test_wrong_settings_raise_at_once(make, settings, message):
    with pytest.raises((TypeError, ValueError, PolicyError), match=message):
        make(**settings)


def test_iterations_number_themselves():
    guard = Guard()
    verdicts = [guard.record_iteration(files_modified=map(Path, "abc")) for _ in range(3)]
    assert [verdicts[0].signals[0].iteration, verdicts[2].signals[0].step] == [1, 3]
    assert verdicts[2].patterns[0].pattern == "OSCILLATION"


def test_the_context_lists_each_repeated_call_until_the_spiral_is_over():
    guard = Guard()
    fail(guard, 6, "build")
    fail(guard, 5, "deploy")
    assert not guard.record_message("assistant", "Let me try once more.")
    assert guard.verdict
    context = guard.get_loop_warnings_context()
    assert '`build {"target":"all"}` failed in the same way 6 times' in context
    assert '`deploy {"target":"all"}` failed in the same way 5 times' in context
    guard.record_message("user", "Leave that, and write the docs.")
    assert not guard.verdict
    assert guard.get_loop_warnings_context() == ""


@pytest.mark.parametrize("printed", [lambda value: value, str, json.dumps, lambda value: [{"inner": value}]])
@pytest.mark.parametrize("result", [{"rows": []}, "no rows", '{"rows": []}', [1, 2], 7], ids=repr)
def test_a_warning_that_comes_back_changes_nothing(result, printed):
    if printed in (str, json.dumps) and not isinstance(result, dict):
        printed = lambda value: json.dumps({"output": value})  # noqa: E731
    fed_back, plain, before = Guard(), Guard(), repr(result)
    for _ in range(12):
        verdict = fed_back.record_action("query", "q", printed(fed_back.add_loop_warning(result)))
        assert verdict.warning == plain.record_action("query", "q", printed(result)).warning
    assert "12 times" in str(fed_back.add_loop_warning(result))
    assert repr(result) == before


class Unprintable:
    def __str__(self):
        raise RuntimeError


def circular():
    value = {"name": "root"}
    value["children"] = [value, value]
    return value


def deep():
    value = []
    for _ in range(5000):
        value = [value]
    return value


ODD_VALUES = {
    "huge text": lambda: "line\n" * 1_000_000,
    "huge list": lambda: [10**12] * 400_000,
    "huge number": lambda: 10**5000,
    "circular": circular,
    "deep": deep,
    "bytes": lambda: b"\xff\x00",
    "surrogate": lambda: "\ud800",
    "unprintable": Unprintable,
    "odd keys": lambda: {(1, 2): {3}},
    "exception": lambda: KeyError("x"),
}


@pytest.mark.parametrize("name", ODD_VALUES)
def test_loops_are_seen_in_odd_values(name):
    guard, value = Guard(max_action_repeats=2), ODD_VALUES[name]()
    assert [bool(guard.record_action("tool", value, value)) for _ in range(2)] == [False, True]


def test_what_is_shortened_stays_distinct_and_is_counted_and_logged_once(caplog, monkeypatch):
    monkeypatch.setattr(diagnostics, "_logged", set())
    guard = Guard("s" * 600, max_action_repeats=2)
    names = [f"{'a' * 300}{middle}{'z' * 300}" for middle in (1, 2, 2)]
    assert [bool(guard.record_action(name, "x", "y", tokens=-1)) for name in names] == [False, False, True]
    assert not any([guard.record_message("robot", "hello"), guard.record({}), guard.record(None)])
    assert (guard.counts.recorded, guard.counts.degraded, guard.counts.unusable) == (3, 3, 3)
    assert len(caplog.records) == 2


def test_threads_lose_no_step():
    guard = Guard(max_steps=800)
    with ThreadPoolExecutor(8) as pool:
        assert not any(pool.map(lambda number: guard.record_action("read", number, number), range(800)))
    assert guard.record_action("read", 800, 800).patterns[0].pattern == "BUDGET"


def test_leaving_the_block_ends_the_session():
    with Guard() as guard:
        fail(guard, 5)
    assert [signal.reason for signal in guard.verdict.signals] == ["ended"]


def test_a_pool_forgets_the_least_recently_used():
    guards = Guards(max_sessions=2)
    fail(guards["a"], 4)
    fail(guards["b"], 4)
    assert fail(guards["a"], 1)[0]
    assert not fail(guards["c"], 1)[0]
    assert list(guards) == ["a", "c"]
    assert guards.end("a").signals[0].reason == "ended"
    assert "a" not in guards


def test_a_local_guard_loads_no_network_code_and_starts_no_thread():
    script = """
import os, sys, threading, spiralwatch
assert "pydantic" not in sys.modules
os.environ.update(SPIRALWATCH_URL="http://127.0.0.1:1", SPIRALWATCH_BROKER="127.0.0.1:1")
spiralwatch.Guard().record_action("ls", {}, "")
print({"faust", "aiokafka", "aiohttp", "http.client"} & set(sys.modules), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set() 1\n"


def test_a_compaction_is_recorded_as_a_system_message(monkeypatch):
    seen, apply = [], Guard._apply
    monkeypatch.setattr(Guard, "_apply", lambda guard, event: seen.append(event) or apply(guard, event))
    guard = Guard()
    guard.record_compaction("So far", tokens=9)
    guard.record_message("system", compaction=True)
    assert [(event.role, event.compaction, event.text, event.tokens) for event in seen] == [
        ("system", True, "So far", 9),
        ("system", True, None, None),
    ]
