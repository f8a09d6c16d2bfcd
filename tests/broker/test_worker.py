"""Workers on a real broker publish what the core gives in memory."""

import json
import re
import subprocess
from collections import Counter

import pytest

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.kafka.wire import home_partition
from spiralwatch.model.codec import MAX_EVENT_BYTES, encode_event, parse_event
from spiralwatch.model.dead_letter import DeadLetter
from tests.support.tools import require_tool, wait_until
from tests.support.workers import Deployment, by_session, expected_signals

BAD_RECORDS = [b"{not json", b"\xff\x00\x1b[2J", b'{"type": "tool_action", "session_id": "no-tool"}']


@pytest.fixture
def deployment(broker, namespace, tmp_path):
    with Deployment(broker, namespace, tmp_path) as deployment:
        yield deployment


def stuck(session_id, steps=8):
    """With no event ids, so that only the worker's own guards can tell a repeat from a new step."""
    call = {"tool": "bash", "args": {"command": "make"}, "result": "error: no rule", "success": False}
    return [parse_event({"type": "tool_action", "session_id": session_id, **call})] * steps


def test_two_workers_publish_what_the_core_gives_and_count_it(deployment):
    events = list(SimulatedFleet(sessions=120, seed=7))
    expected = expected_signals(events)
    assert {"spiral_warning", "spiral_critical", "spiral_check_passed"} <= {found.type for found in expected}
    third = len(events) // 3

    # The second worker joins while sessions are under way, and so has to recover half of them.
    first = deployment.start()
    deployment.send(events[:third])
    second = deployment.launch()
    deployment.produce(deployment.topics.events, [{"key": b"bad", "value": bad} for bad in BAD_RECORDS])
    deployment.send(events[third : 2 * third])
    deployment.wait_ready()
    deployment.send(events[2 * third :])
    deployment.wait_drained()

    assert by_session(deployment.signals()) == by_session(expected)

    def total(name, **labels):
        return sum(worker.metric(f"spiralwatch_{name}", **labels) for worker in (first, second))

    assert all(worker.metric("spiralwatch_events_total") for worker in (first, second))
    for kind, count in Counter(event.type for event in events).items():
        assert total("events_total", type=kind) == count
    for kind, count in Counter(found.type for found in expected).items():
        assert total("signals_total", type=kind) == count
    assert total("signal_delay_seconds_count") == len(expected)
    assert total("dead_letters_total") == len(BAD_RECORDS)
    assert total("forwarded_records_total") == total("sessions_live") == 0

    def lags():
        pages = "".join(worker.get("/metrics")[1] for worker in (first, second))
        return re.findall(r"^spiralwatch_consumer_lag_records\S+ (\S+)", pages, re.MULTILINE)

    sources = deployment.settings.partitions * (1 + len(deployment.topics.intake))
    wait_until(lambda: lags() == ["0.0"] * sources, "every partition to report no lag")
    for worker in (first, second):
        assert worker.get("/healthz") == worker.get("/readyz") == (200, "ok\n")
    for worker in (first, second):
        assert worker.stop() == 0
        assert "Traceback" not in worker.log
        assert not list(worker.cwd.iterdir())


def test_kcat_produces_and_reads_back_and_promtool_accepts_the_metrics(deployment):
    kcat = [require_tool("kcat"), "-b", deployment.settings.broker, "-q"]
    promtool = require_tool("promtool")
    worker = deployment.start()
    keyed = [event for number in range(12) for event in stuck(f"keyed-{number}")]
    keyless = stuck("keyless")

    lines = b"".join(b"%s\t%s\n" % (event.session_id.encode(), encode_event(event)) for event in keyed)
    subprocess.run([*kcat, "-P", "-t", deployment.topics.events, "-K", "\t"], input=lines, check=True)
    lines = b"".join(encode_event(event) + b"\n" for event in keyless)
    subprocess.run([*kcat, "-P", "-t", deployment.topics.events], input=lines, check=True)
    deployment.wait_drained()

    read = subprocess.run(
        [*kcat, "-C", "-t", deployment.topics.alerts, "-e"], capture_output=True, check=True
    )
    alerts = [json.loads(line) for line in read.stdout.splitlines()]
    expected = expected_signals(keyed + keyless)
    assert len({found.session_id for found in expected}) == 13
    assert sorted(alert["signal_id"] for alert in alerts) == sorted(found.signal_id for found in expected)
    assert worker.metric("spiralwatch_forwarded_records_total") > 0
    assert worker.metric("spiralwatch_keyless_records_total") == len(keyless)
    assert worker.metric("spiralwatch_events_total") == len(keyed + keyless)
    assert (
        worker.metric("spiralwatch_sessions_live") == worker.metric("spiralwatch_sessions_spiralling") == 13
    )
    checked = subprocess.run(
        [promtool, "check", "metrics"], input=worker.get("/metrics")[1], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_bad_records_become_dead_letters_and_intake_is_not_trusted(deployment):
    events, intake = deployment.topics.events, deployment.topics.intake[0]
    home = home_partition("s", deployment.settings.partitions)
    halt = b'{"type": "control", "session_id": "s", "command": "halt"}'
    secret = "sk-ant-api03-" + "a1B2" * 10
    leaky = json.dumps({"type": "iteration", "session_id": "s", "key": secret, "pad": "x" * 5000}).encode()
    refused = [b"{not json", None, leaky, b" " * (MAX_EVENT_BYTES + 1)]
    big = parse_event(
        {"type": "tool_action", "session_id": "big", "tool": "read", "result": "x " * 2_000_000}
    )
    deployment.produce(events, [{"key": b"s", "value": value} for value in refused])
    # If the forged origin were believed, all but the first of these would pass for repeats.
    forged = {"key": b"s", "headers": [("spiralwatch-origin", b"elsewhere:0:1")], "partition": 1}
    deployment.produce(
        intake, [forged | {"value": value} for value in [halt, *map(encode_event, stuck("s"))]]
    )
    deployment.send([big], intake)

    worker = deployment.start()
    deployment.wait_drained()

    records = deployment.read(deployment.topics.dead_letters)
    letters = [DeadLetter.model_validate_json(record.value) for record in records]
    origins = {(*letter.origin.model_dump().values(),): letter for letter in letters}
    assert {origin: (letter.reason, letter.field) for origin, letter in origins.items()} == {
        (events, home, 0): ("not_json", None),
        (events, home, 1): ("not_json", None),
        (events, home, 2): ("invalid_field", "iteration"),
        (events, home, 3): ("too_large", None),
        (intake, 1, 0): ("not_allowed", "type"),
    }
    assert "does not take control events" in origins[intake, 1, 0].message
    assert origins[events, home, 0].excerpt == "{not json"
    assert all(len(record.value) < 2000 and secret.encode() not in record.value for record in records)
    assert deployment.signals() == expected_signals(stuck("s")) != []
    assert worker.metric("spiralwatch_events_total") == len(stuck("s")) + 1

    deployment.produce(events, [{"key": b"s", "value": halt}])
    deployment.wait_drained()
    assert [found.reason for found in deployment.signals() if found.type == "advice"] == ["operator"]


def test_a_restart_continues_sessions_and_a_replay_repeats_nothing(deployment):
    direct, by_intake = stuck("direct", 12), stuck("by-intake", 12)

    def send(part):
        deployment.send(direct[part])
        deployment.send(by_intake[part], deployment.topics.intake[1])

    worker = deployment.start()
    send(slice(5))
    wait_until(lambda: worker.metric("spiralwatch_events_total") == 10, "ten events")
    assert worker.stop() == 0
    deployment.wait_drained(timeout=10)

    deployment.rewind()
    worker = deployment.start()
    assert worker.metric("spiralwatch_sessions_live") == 2
    send(slice(5, None))
    deployment.wait_drained()

    assert by_session(deployment.signals()) == by_session(expected_signals(direct + by_intake))
    assert worker.metric("spiralwatch_events_total") == 14
    assert worker.metric("spiralwatch_redeliveries_total") == 5


def test_signals_published_before_a_crash_are_not_published_again(deployment):
    events = list(SimulatedFleet(sessions=24))
    deployment.send(events[: len(events) // 2])
    worker = deployment.start()
    deployment.wait_drained()
    assert worker.stop() == 0
    published = len(deployment.signals())
    assert published

    # With no state and no commits, this is a crash just after the signals were acknowledged.
    deployment.rewind()
    deployment.send(events[len(events) // 2 :])
    worker = deployment.start("--state-topic=empty")
    deployment.wait_drained()

    expected = expected_signals(events)
    assert by_session(deployment.signals()) == by_session(expected)
    assert worker.metric("spiralwatch_events_total") == len(events)
    assert worker.metric("spiralwatch_signals_total") == len(expected) - published


def test_a_worker_that_cannot_go_on_says_why_and_exits(deployment):
    deployment.produce(deployment.topics.state, [{"key": b"s", "value": b"\x02" + bytes(40)}])
    newer_state = deployment.launch()
    # The group error comes while no fetch is running, so only the watchdog can notice it.
    group_error = deployment.launch("--group=other", "--session-timeout=3600")

    for worker, cause in [(newer_state, "not in format 1"), (group_error, "refuses a session timeout")]:
        assert worker.process.wait(90) == 1
        assert cause in worker.log.splitlines()[-1]
        assert "Traceback" not in worker.log
