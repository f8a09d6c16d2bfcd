"""An export from a real broker holds what the worker counted."""

import asyncio
import json
from datetime import UTC, datetime

import pytest
from aiokafka import AIOKafkaProducer

from spiralwatch.demo.fleet import SimulatedFleet
from spiralwatch.kafka import event_order
from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.event_reader import Selection, export_events
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.kafka.wire import ORIGIN, home_partition
from spiralwatch.model.codec import decode_event, decode_signal, encode_event
from spiralwatch.model.events import Control, Message
from spiralwatch.model.signals import ALERT_TYPES
from tests.cli.running import loop, spiralwatch
from tests.support.scenarios import ACROSS
from tests.support.tools import wait_until
from tests.support.topics import replace_topic
from tests.support.workers import Deployment
from tests.test_across import comparable


@pytest.fixture
def deployment(broker, namespace, tmp_path):
    with Deployment(broker, namespace, tmp_path) as deployment:
        yield deployment


def export(deployment, *arguments):
    settings = deployment.settings
    done = spiralwatch("export", "--broker", settings.broker, "--namespace", settings.namespace, *arguments)
    assert done.returncode == 0, done.stderr
    return done


def events(lines):
    return [decode_event(line) for line in lines.encode().splitlines()]


def test_replaying_an_export_gives_the_workers_signal_ids(deployment, tmp_path):
    topic, partitions = deployment.topics.events, deployment.settings.partitions
    deployment.start()
    deployment.send(SimulatedFleet(sessions=20, seed=3))
    deployment.send(events(loop(6, "intake")), deployment.topics.intake[0])
    astray = (home_partition("astray", partitions) + 1) % partitions
    deployment.produce(topic, [{"value": loop(1, "astray").encode(), "partition": astray}] * 6)
    copies = [
        {"key": b"twice", "value": loop(1, "twice").encode(), "headers": [(ORIGIN, b"old:0:%d" % offset)]}
        for offset in (0, 1, 2, 0, 1, 2, 3, 4)
    ]
    deployment.produce(topic, [*copies, {"value": b"{oops"}, {"value": b'{"type":"tick","session_id":"x"}'}])
    deployment.wait_drained()

    done = export(deployment, "--since", "24h", "--output", tmp_path / "runs.jsonl")
    replayed = spiralwatch("replay", "--format", "jsonl", tmp_path / "runs.jsonl").stdout.splitlines()

    published = deployment.signals()
    assert {"intake", "astray", "twice"} <= {signal.session_id for signal in published}
    assert sorted(json.loads(line)["signal_id"] for line in replayed) == sorted(
        s.signal_id for s in published
    )
    for skipped in ("1 record: not valid", "1 record: of no", "6 records: on the wrong", "3 records: forw"):
        assert f"skipped {skipped}" in done.stderr


def test_choosing_by_time_agent_and_session(deployment):
    early = events(loop(1, "a", agent="coder") + loop(2, "b", agent="clerk"))
    deployment.send(early)
    last_ms = max(record.timestamp for record in deployment.read(deployment.topics.events))
    since = datetime.fromtimestamp((last_ms + 1) / 1000, UTC).isoformat()
    deployment.send(events(loop(2, "a") + loop(1, "b") + loop(1, "c") + loop(1, "c", agent="coder")))

    def sessions(*arguments):
        return "".join(sorted(event.session_id for event in events(export(deployment, *arguments).stdout)))

    assert sessions("--agent", "coder") == "aaacc"
    assert sessions("--agent", "clerk", "--since", since) == "b"
    assert sessions("--session", "b", "--session", "c") == "bbbcc"


async def test_aborted_and_open_transactions_are_left_out(broker, namespace):
    settings, exported = KafkaSettings(broker=broker, namespace=namespace), []
    topic = settings.topics.events
    await replace_topic(settings, topic)
    producer = AIOKafkaProducer(**settings.client_options(), transactional_id=namespace)
    async with connected(producer, settings):
        for session, finish in [
            ("aborted", producer.abort_transaction),
            ("committed", producer.commit_transaction),
            ("aborted last", producer.abort_transaction),
            ("open", producer.flush),
        ]:
            await producer.begin_transaction()
            await producer.send_and_wait(topic, loop(1, session).encode())
            await finish()
        await export_events(settings, Selection(), exported.append)
        await producer.abort_transaction()
    assert [event.session_id for event in exported] == ["committed"]


def test_a_failed_export_leaves_the_old_file(broker, namespace, tmp_path):
    (old := tmp_path / "runs.jsonl").write_text("kept")
    done = spiralwatch("export", "--broker", broker, "--namespace", namespace, "--output", old)
    assert (done.returncode, old.read_text(), list(tmp_path.iterdir())) == (1, "kept", [old])
    assert "there is no topic" in done.stderr


def test_a_time_that_cannot_be_read_is_refused(broker):
    done = spiralwatch("export", "--broker", broker, "--since", "lately")
    assert done.returncode == 2
    assert "such as 30m" in done.stderr


def group_alerts(signals):
    return [signal for signal in signals if signal.type in ALERT_TYPES and signal.group]


def test_replaying_an_export_gives_the_workers_group_alerts(deployment, tmp_path):
    deployment.send(event for name in ACROSS.expected for event in ACROSS.events(name))
    deployment.start()
    wait_until(lambda: not deployment.held_facts(), "the groups to judge every fact")
    ring = next(one.group for one in group_alerts(deployment.signals()) if one.group.kind == "group")
    deployment.send([command := Control(session_id=ring.address, event_id="answer", command="halt")])
    deployment.wait_drained()

    done = export(deployment, "--output", (file := tmp_path / "runs.jsonl"))
    replayed = map(decode_signal, spiralwatch("replay", "--format", "jsonl", file).stdout.splitlines())

    published = comparable(group_alerts(deployment.signals()))
    assert len(published) >= 4
    assert comparable(group_alerts(replayed)) == published
    assert events(file.read_text())[-1] == command
    assert "skipped" not in done.stderr


async def test_partitions_are_merged_by_arrival_in_little_memory(broker, namespace, monkeypatch):
    settings, exported = KafkaSettings(broker=broker, namespace=namespace, partitions=4), []
    await ensure_topics(settings)
    sent = [Message(session_id=f"s{number * 7 % 9}", role="agent", text=str(number)) for number in range(60)]
    async with connected(AIOKafkaProducer(**settings.client_options()), settings) as producer:
        for event in sent:
            await producer.send_and_wait(
                settings.topics.events, encode_event(event), event.session_id.encode()
            )
            await asyncio.sleep(0.002)
    monkeypatch.setattr(event_order, "READ_AHEAD_BYTES", 12_000)
    await export_events(settings, Selection(), exported.append)
    assert exported == sent
