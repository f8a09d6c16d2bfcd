"""Timers under lag: each trip through the log is made by hand, with a look at the timers in between."""

import pytest

from spiralwatch.core.status import Retention
from tests.kafka.worker.logs import EVENTS, INTAKE, MINUTE, TOPICS, Logs
from tests.kafka.worker.records import FAILING_CALL

START = {"type": "session_start", "task": "Rename the module."}
DAY = Retention(24 * 60 * MINUTE)


@pytest.fixture
def logs(monkeypatch):
    return Logs(monkeypatch)


def send_run(logs, number, outcome, to=EVENTS):
    logs.send(f"run-{number}", START, to)
    logs.send(f"run-{number}", {"type": "session_end", "outcome": outcome}, to)


@pytest.mark.parametrize("group_id", [None, "team"])
@pytest.mark.parametrize("depth", [0, 1, 2, 10])
async def test_work_that_waits_on_an_intake_topic_keeps_a_whole_line_from_silence(logs, depth, group_id):
    await logs.start(retention=DAY)
    logs.send("hung", START)
    for level in range(depth + 1):
        parent = {"parent_session_id": f"s{level - 1}"} if level else {}
        logs.send(f"s{level}", START | parent | {"task": f"Page {100 + level}.", "group_id": group_id})
    await logs.settle()
    await logs.wait(10 * MINUTE)
    for number in range(10):  # enough for a report
        logs.send(f"s{depth}", {"type": "tool_action", "tool": "read", "args": f"{number}.py"}, INTAKE)
    await logs.wait(10 * MINUTE)
    for _ in range(3):
        await logs.trip(EVENTS)
    assert logs.alerts() == []
    await logs.settle()
    assert logs.alerts() == [("hung", "SILENT")]


async def test_a_first_child_that_waits_on_an_intake_topic_keeps_its_parent_from_silence(logs):
    await logs.start(retention=DAY)
    logs.send("parent", START)
    await logs.settle()
    await logs.wait(10 * MINUTE)
    logs.send("child", START | {"parent_session_id": "parent"}, INTAKE)
    await logs.wait(10 * MINUTE)
    await logs.settle()
    assert logs.alerts() == []


@pytest.mark.parametrize(("outcome", "alerts"), [("success", []), ("failed", [("run-4", "RESPAWN")])])
async def test_a_group_waits_for_a_member_whose_events_are_forwarded_late(logs, outcome, alerts):
    await logs.start(retention=DAY)
    for number in range(6):
        send_run(logs, number, *((outcome, INTAKE) if number == 2 else ("failed",)))
    for _ in range(10):
        await logs.trip(EVENTS)
    await logs.settle()
    assert logs.alerts() == alerts


async def test_a_tree_waits_for_the_facts_that_are_still_climbing(logs):
    await logs.start(retention=DAY)
    for level in range(11):
        logs.send(f"s{level}", START | ({"parent_session_id": f"s{level - 1}"} if level else {}))
    for level in reversed(range(11)):
        logs.send(f"s{level}", {"type": "session_end"})
    await logs.wait(MINUTE)
    await logs.settle()
    assert logs.alerts()[0] == ("s5", "RUNAWAY_DELEGATION")
    assert len({alert["episode_id"] for alert in logs.read(TOPICS.alerts)}) == 1


async def test_silence_counts_from_the_end_of_an_outage(logs):
    await logs.start(retention=DAY)
    logs.send("hung", START)
    await logs.settle()
    logs.available = False
    await logs.wait(20 * MINUTE)
    logs.available = True
    await logs.wait(14 * MINUTE)
    await logs.settle()
    assert logs.alerts() == []
    await logs.wait(MINUTE)
    await logs.settle()
    assert logs.alerts() == [("hung", "SILENT")]


async def test_an_outage_past_the_idle_timeout_does_not_swallow_the_alert(logs):
    await logs.start(retention=Retention(20 * MINUTE))
    logs.send("hung", START)
    logs.send("unannounced", FAILING_CALL)
    await logs.settle()
    logs.available = False
    await logs.wait(30 * MINUTE)
    logs.available = True
    await logs.settle()
    assert list(logs.shards[0].sessions) == ["hung"]
    # The critical alert is further off than the idle timeout, so it holds nothing up.
    for minutes in (15, 20):
        await logs.wait(minutes * MINUTE)
        await logs.settle()
    assert logs.alerts() == [("hung", "SILENT"), ("hung", "expired")]


@pytest.mark.parametrize("retention", [Retention(0.1), Retention(max_sessions=0)], ids=["idle", "cap"])
async def test_a_group_judges_its_facts_before_it_goes(logs, retention):
    await logs.start(retention=retention)
    for number in range(5):
        send_run(logs, number, "failed")
    await logs.settle()
    assert logs.alerts() == [("run-4", "RESPAWN"), ("run-4", "expired")]
    assert not logs.shards[0].sessions
