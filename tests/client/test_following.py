"""What a connected guard makes of the fleet's policy and of false alarms."""

import logging
from uuid import uuid4

import pytest

from spiralwatch import Guard, Policy
from spiralwatch.client.fleet.inbox import Inbox
from spiralwatch.model.codec import parse_event
from tests.server.events import failing
from tests.support.fleet import Fleet
from tests.support.plug_ins import register_example
from tests.support.servers import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("following")) as server:
        yield server


def loop(guard, times, command="make"):
    verdicts = [guard.record_action("bash", command, f"Error: {command} failed") for _ in range(times)]
    assert guard.flush(60)
    return verdicts[-1]


def informed(url, *arguments, **settings):
    guard = Guard(*arguments, url=url, **settings)
    assert guard.flush(60)
    return guard


def test_a_false_alarm_clears_the_open_episode_though_the_guard_knows_it_by_another_id(server):
    name = uuid4().hex
    server.send([{"type": "session_start", "session_id": name}])
    guard = Guard(name, url=server.url)
    own = loop(guard, 5).signals[0].episode_id
    [episode] = server.status(name)["episodes"]
    assert episode["episode_id"] != own

    server.control(name, "false_alarm", episode_id=episode["episode_id"], by="on-call", note="a poll")
    assert guard.flush(60)
    assert (bool(guard.verdict), guard.verdict.level, guard.get_loop_warnings_context()) == (False, 0, "")
    cleared, answer = guard.verdict.signals
    assert (cleared.episode_id, cleared.false_alarm, answer.details["note"]) == (own, True, "a poll")
    assert server.request(f"/v1/sessions/{name}/report").json["spirals"] == []  # which `run` would call waste


def test_a_false_alarm_about_an_earlier_episode_leaves_the_open_one(server):
    guard = Guard(url=server.url)
    earlier = loop(guard, 5).signals[0].episode_id
    guard.record_message("user", "try the tests")
    level = loop(guard, 5, "pytest").level

    server.control(guard.session_id, "false_alarm", episode_id=earlier, by="on-call")
    assert guard.flush(60)
    assert [episode.episode_id for episode in guard.status.episodes] == [
        episode["episode_id"] for episode in server.status(guard.session_id)["episodes"]
    ]
    assert guard.status.phase == "looping"
    assert guard.verdict.level == server.verdict(guard.session_id)["level"] <= level


def test_a_guard_takes_a_false_alarm_with_a_note_by_itself():
    loop(guard := Guard(), 5)
    assert guard.control("false_alarm", by="on-call", note="a poll").signals[-1].details["note"] == "a poll"
    assert guard.status.phase == "working"


def test_observe_holds_at_once_for_the_verdict_that_stands(stub):
    guard = Guard(url=stub.url, policy=Policy(mode="enforce"))
    assert loop(guard, 30).should_stop
    stub.policy = {"revision": 1, "settings": {"mode": "observe"}}
    assert guard.flush(60)
    assert (guard.verdict.should_stop, guard.get_loop_warnings_context()) == (False, "")


def test_a_policy_that_cannot_be_run_is_logged_once_and_ignored_but_its_mutes_are_not(stub, caplog):
    caplog.set_level(logging.WARNING, "spiralwatch")
    stub.policy = {"revision": 1, "settings": {"mode": "enforce"}}
    guard = informed(stub.url)
    mute = {"id": "a", "by": "b", "reason": "c", "tool": "bash", "since": 1e9, "until": 4e9}
    for revision, mutes in ((2, []), (3, [mute])):
        stub.policy = {"revision": revision, "settings": {"detectors": {"ABSENT": {}}}, "mutes": mutes}
        assert guard.flush(60)
    assert (guard.policy.mode, bool(loop(guard, 9))) == ("enforce", False)
    assert caplog.text.count("detectors.ABSENT: no such detector is installed") == 1


def test_an_applied_policy_switches_on_a_plug_in_that_is_installed(stub, tmp_path, monkeypatch):
    register_example(tmp_path, monkeypatch)
    stub.policy = {"revision": 1, "settings": {"detectors": {"UNDONE_EDIT": {}}}}
    assert list(informed(stub.url).policy.detectors) == ["UNDONE_EDIT"]


def test_an_earlier_server_is_never_asked_and_a_policy_that_cannot_be_read_holds_up_nothing(stub):
    assert informed(stub.url).policy == Policy()
    assert not stub.policy_requests
    stub.policy = {"revision": 1, "settings": "of no known shape"}
    assert loop(informed(stub.url), 5).warning
    assert stub.policy_requests


def test_the_fleet_cannot_make_a_guard_send_or_show_more(stub):
    own = Policy(masking={"patterns": ["badge-[0-9]+"]}, tools={"vault": {"ignore": True}})
    events = [*failing("s", 2, tool="vault"), *failing("s", 5, first=3, args={"id": "badge-77", "try": 1})]

    def run():
        stub.events.clear()
        guard = informed(stub.url, "s", policy=own, send_content=False)
        verdicts = [guard.record(parse_event(event)) for event in events]
        assert guard.flush(60)
        return verdicts[-1], [event.keys() for event in stub.events], stub.events[-1]["args_hash"]

    _, *before = run()
    loose = {"masking": {"random_strings": False}, "tools": {"bash": {"noise_args": ["try"]}}}
    stub.policy = {"revision": 1, "settings": loose | {"mode": "enforce"}}
    verdict, *after = run()
    assert (verdict.mode, after) == ("enforce", before)
    assert "badge-77" not in repr(verdict.signals)
    assert informed(stub.url, policy=Policy(excerpts=False)).policy.excerpts is False


def test_a_false_alarm_about_a_loop_lifts_no_hold(server):
    guard = Guard(url=server.url)
    guard.start(pipeline="literature_review")
    episode = loop(guard, 5).signals[0].episode_id
    assert guard.record_stage("2", "started").should_stop
    assert guard.flush(60)
    for named, is_held in (({"episode_id": episode}, True), ({}, False)):
        server.control(guard.session_id, "false_alarm", by="on-call", **named)
        assert guard.flush(60)
        assert guard.verdict.should_stop is server.verdict(guard.session_id)["should_stop"] is is_held
        assert not guard.status.episodes


def test_a_false_silence_leaves_the_guards_own_loop():
    guard, inbox = Guard("s"), Inbox("s", follower=None)
    loop(guard, 5)
    (fleet := Fleet()).start("s")
    fleet.wait(45)
    inbox.deliver([])
    inbox.deliver(fleet.control("s", "false_alarm")[-1:])
    [command] = inbox.commands
    assert (guard.record(command).level, guard.status.phase) == (1, "looping")


def test_a_program_may_assign_the_policy_as_it_always_could():
    guard = Guard()
    guard.policy = strict = Policy(mode="enforce")
    assert (guard.policy, loop(guard, 5).mode) == (strict, "advise")
