"""The same events give the same signals and ids, and the same verdicts, however they come in."""

import json
import uuid
from functools import cache

import pytest

from spiralwatch import Guard
from spiralwatch.model.codec import decode_signal, encode_event
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import ALERT_TYPES
from tests.cli.running import spiralwatch
from tests.support.scenarios import EXPECTED, FOLDER, broken_rules, scenario_events
from tests.support.servers import Server
from tests.support.tools import wait_until
from tests.support.workers import Deployment, by_session, expected_signals


def fields_of(name):
    return [json.loads(encode_event(event)) for event in scenario_events(name)]


def sessions_of(name):
    return {event.session_id for event in scenario_events(name)}


def of_scenario(name, signals):
    sessions = sessions_of(name)
    return [signal for signal in signals if signal.session_id in sessions]


def listed_alerts(server, name):
    return as_signals(
        alert for session in sessions_of(name) for alert in server.alerts(f"session_id={session}")
    )


def as_signals(records):
    return [decode_signal(json.dumps(record).encode()) for record in records]


@pytest.fixture(scope="module")
def embedded_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("embedded")) as server:
        yield server


@pytest.fixture(scope="module")
def deployment(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    with Deployment(broker, f"contract-{uuid.uuid4().hex[:12]}", folder, partitions=2) as deployment:
        deployment.launch()
        yield deployment


@pytest.fixture(scope="module")
def kafka_server(deployment, tmp_path_factory):
    flags = (f"--broker={deployment.settings.broker}", f"--namespace={deployment.settings.namespace}")
    with Server(tmp_path_factory.mktemp("door"), *flags) as server:
        deployment.wait_ready()
        yield server


@pytest.fixture(scope="module")
def replay():
    files = [FOLDER / f"{name}.jsonl" for name in EXPECTED]
    lines = spiralwatch("replay", "--format=jsonl", *files).stdout.splitlines()
    printed = [decode_signal(line.encode()) for line in lines]
    return lambda name: of_scenario(name, printed)


@pytest.fixture(scope="module")
def guard():
    def signals(name):
        guards = {session: Guard(session_id=session, policy=Policy()) for session in sessions_of(name)}
        verdicts = [guards[fields["session_id"]].record(fields) for fields in fields_of(name)]
        return [signal for verdict in verdicts for signal in verdict.signals]

    return signals


@pytest.fixture(scope="module")
def embedded(embedded_server):
    def signals(name):
        advice = [signal for fields in fields_of(name) for signal in embedded_server.send(fields)["advice"]]
        return listed_alerts(embedded_server, name) + as_signals(advice)

    return signals


@pytest.fixture(scope="module")
def kafka(deployment, kafka_server):
    @cache
    def published():
        everything = [fields for name in EXPECTED for fields in fields_of(name)]
        assert kafka_server.request("/v1/events", everything).json["accepted"] == len(everything)
        deployment.wait_drained()
        return deployment.signals()

    def signals(name):
        own = of_scenario(name, published())
        alerts = [signal for signal in own if signal.type in ALERT_TYPES]
        wait_until(
            lambda: by_session(listed_alerts(kafka_server, name)) == by_session(alerts), "the same list"
        )
        return own

    return signals


@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize(
    "way_in", ["replay", "guard", "embedded", pytest.param("kafka", marks=pytest.mark.broker)]
)
def test_scenario(request, way_in, name):
    signals = request.getfixturevalue(way_in)(name)
    assert by_session(signals) == by_session(expected_signals(scenario_events(name)))
    signals.sort(key=lambda signal: int(signal.event_id.removeprefix("e")))
    assert broken_rules(name, signals) == [], EXPECTED[name]["story"]
