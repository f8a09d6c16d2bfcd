"""Turns in which the agent makes no call."""

import random
from string import ascii_lowercase

import pytest

from tests.support.run import Run, patterns


def prose(seed, words):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices(ascii_lowercase, k=6)) for _ in range(words))


def compact(run, role="system"):
    return run.say(role, prose(run.count, 30), compaction=True)


def reply_with_nothing(run):
    run.say("system", "Continue.")
    return run.say("assistant", "")


def reply_briefly(run):
    run.say("system", "Continue.")
    return run.say("assistant", prose(run.count, 8))


def reply_at_length(run):
    run.say("system", "Continue.")
    return run.say("assistant", prose(run.count, 100))


@pytest.mark.parametrize("role", ["system", "user"])
def test_compaction_after_compaction(role):
    run = Run()
    assert [bool(compact(run, role)) for _ in range(4)] == [False, False, False, True]
    assert run.alerts[0].patterns[0].evidence == {"kind": "compactions", "count": 4}
    assert run.alerts[0].wasted.steps == 4


@pytest.mark.parametrize("between", [Run.work, reply_at_length])
def test_compactions_with_work_between(between):
    run = Run()
    for _ in range(10):
        between(run), compact(run)
    assert not run.alerts


def test_a_compaction_in_the_users_role_is_no_persons_turn():
    run = Run()
    run.fail(5), compact(run, "user")
    assert not run.of_type("spiral_cleared")
    assert patterns(run.fail()) == ["REPEATED_ACTION"]


@pytest.mark.parametrize(
    ("turn", "turns", "said"),
    [(reply_with_nothing, 4, "An empty reply was given 4 times"), (reply_briefly, 8, "7 automatic turns")],
)
def test_idle_turns_are_wasted_steps(turn, turns, said):
    run = Run()
    assert [bool(turn(run)) for _ in range(turns)] == [False] * (turns - 1) + [True]
    assert said in run.alerts[0].patterns[0].summary
    wasted = run.alerts[0].wasted.steps
    assert turns - 2 <= wasted <= turns
    turn(run), turn(run)
    assert run.session.tool_episode.wasted.steps == wasted + 2


@pytest.mark.parametrize("turn", [compact, reply_with_nothing, reply_at_length])
def test_turns_count_towards_max_steps(turn):
    run = Run(max_steps=3)
    run.work(), run.say("assistant", "That is the first part.")
    turn(run), turn(run)
    assert not run.alerts
    turn(run)
    assert patterns(run.alerts[0]) == ["BUDGET"]


def test_narration_and_notices_between_calls_are_no_steps():
    run = Run(max_steps=10)
    for _ in range(10):
        run.say("assistant", prose(run.count, 8)), run.work(), run.say("system", "Mind the style guide.")
    assert not run.alerts


def test_long_new_replies_to_continue_are_work():
    run = Run()
    assert not any(reply_at_length(run) for _ in range(30))


def test_system_messages_spend_the_budget():
    run = Run(max_cost_usd=5)
    verdicts = [run.say("system", None, cost_usd=2) for _ in range(3)]
    assert [patterns(verdict) for verdict in verdicts] == [[], [], ["BUDGET"]]
