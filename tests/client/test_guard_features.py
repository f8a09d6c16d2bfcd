from spiralwatch import Guard
from spiralwatch.client.fleet.digests import without_content
from spiralwatch.client.fleet.inbox import Inbox
from spiralwatch.core import InMemorySessions
from spiralwatch.model.codec import encode_event
from spiralwatch.model.policy import Policy
from tests.support.run import Run
from tests.support.scenarios import broken_rules, scenario_events


def test_planning():
    guard = Guard()
    assert [guard.record_planning("regeneration").action for _ in range(3)][1:] == [
        "continue",
        "force_complete",
    ]


def test_exploration():
    guard = Guard()
    assert [signal.type for signal in guard.record_exploration("association", depth=2).signals] == [
        "converge"
    ]
    assert guard.control("deeper").signals[0].details["depth_limit"] == 3


def test_oversight():
    guard = Guard()
    assert guard.start("Fix a typo", pipeline="code_change").signals[0].checkpoints == ["plan"]
    assert guard.record_stage("implement", "started").should_stop
    assert not guard.control("approve")


def test_the_fleet_judges_digests_as_it_would_the_content():
    for name in ("exploration/contradiction", "exploration/saturation", "planning/revision-ladder"):
        fleet = InMemorySessions()
        events = [without_content(event, Policy()) for event in scenario_events(name)]
        assert broken_rules(name, [signal for event in events for signal in fleet.apply(event).signals]) == []
        assert b"ledger" not in b"".join(map(encode_event, events))


def test_a_guard_hears_commands_except_those_that_it_passed_on_itself():
    run, inbox = Run(), Inbox("s", follower=None)
    run.send("exploration", mode="wandering")
    inbox.deliver([])
    run.say("user", "go deeper"), run.control("broader")
    inbox.deliver(run.of_type("advice"))
    assert [control.command for control in inbox.commands] == ["broader"]


def test_a_hold_stands_between_events_until_it_is_answered():
    guard = Guard()
    guard.start(pipeline="code_change")
    guard.record_stage("implement", "started")
    assert guard.record("no event").should_stop
    guard.control("accept_plan")
    assert (guard.status.phase, guard.status.verdict.action) == ("held", "halt")
    guard.control("approve")
    assert (guard.status.phase, guard.status.verdict.action) == ("working", "continue")
