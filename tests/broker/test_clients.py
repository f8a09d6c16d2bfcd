"""`send`, `control` and `tail`, run as a person runs them."""

import asyncio
import json
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.partitioner import DefaultPartitioner

from spiralwatch.kafka import connection, sender
from spiralwatch.kafka.connection import connected
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import ensure_topics
from spiralwatch.model.codec import MAX_EVENT_BYTES, InvalidEvent, decode_signal, encode_signal
from spiralwatch.model.events import SessionEnd, ToolAction
from spiralwatch.views.output import CLOSED_PIPE
from tests.support.sample_signals import alert, check_passed

PARTITIONS = 3


@pytest.fixture
def settings(broker, namespace):
    return KafkaSettings(broker=broker, namespace=namespace, partitions=PARTITIONS)


@pytest.fixture
def start(settings):
    flags = [f"--broker={settings.broker}", f"--namespace={settings.namespace}", f"--partitions={PARTITIONS}"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "spiralwatch", *arguments, *flags]
            process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield start


def finish(process, stdin=None):
    stdout, stderr = process.communicate(stdin, timeout=90)
    return process.returncode, stdout, stderr


def action(session="s", **fields):
    return json.dumps({"type": "tool_action", "session_id": session, "tool": "bash", **fields}) + "\n"


async def read_events(settings, count):
    options = settings.client_options() | {"auto_offset_reset": "earliest"}
    async with connected(AIOKafkaConsumer(settings.topics.events, **options), settings) as consumer:
        return [await asyncio.wait_for(consumer.getone(), 60) for _ in range(count)]


async def publish(settings, topic, *values):
    await ensure_topics(settings)
    async with connected(AIOKafkaProducer(**settings.client_options()), settings) as producer:
        for value in values:
            await producer.send_and_wait(topic, value, partition=1)


async def test_send_keeps_each_session_in_order_on_its_partition(start, settings):
    lines = "".join(action(f"s{number % 7}", args=number) for number in range(700))
    assert finish(start("send", "-"), lines) == (0, f"Sent 700 events to {settings.topics.events}.\n", "")
    partitions, sessions = list(range(PARTITIONS)), {}
    for record in await read_events(settings, 700):
        assert record.partition == DefaultPartitioner()(record.key, partitions, partitions)
        sessions.setdefault(record.key.decode(), []).append(json.loads(record.value)["args"])
    assert sessions == {f"s{first}": list(range(first, 700, 7)) for first in range(7)}


async def test_send_names_bad_lines_and_sends_the_rest(start, settings, tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_text(action(args=1) + '{"type": "iteration", "session_id": "s"}\n' + action(args=2))
    code, stdout, stderr = finish(start("send", path))
    assert code == 2
    assert f"{path}:2: iteration" in stderr
    assert "Sent 2 events" in stdout
    assert [json.loads(record.value)["args"] for record in await read_events(settings, 2)] == [1, 2]


async def test_send_passes_on_a_live_pipe_at_once(start, settings):
    await ensure_topics(settings)
    process = start("send", "-")
    process.stdin.write(action("live"))
    process.stdin.flush()
    assert [record.key for record in await read_events(settings, 1)] == [b"live"]


async def test_the_largest_event_fits_and_a_larger_is_refused(settings):
    def sized(size):
        envelope = len('{"type":"tool_action","session_id":"s","tool":"t","result":""}')
        return ToolAction(session_id="s", tool="t", result="x" * (size - envelope))

    async with sender.EventSender(settings) as events:
        with pytest.raises(InvalidEvent, match="the limit is"):
            await events.send(sized(MAX_EVENT_BYTES + 1))
        await events.send(sized(MAX_EVENT_BYTES))
    assert [len(record.value) for record in await read_events(settings, 1)] == [MAX_EVENT_BYTES]


async def test_a_record_that_the_broker_refuses_fails_the_sender(settings):
    async with connected(AIOKafkaAdminClient(**settings.client_options()), settings) as admin:
        small = {"max.message.bytes": "1000"}
        await admin.create_topics([NewTopic(settings.topics.events, 1, 1, topic_configs=small)])
    with pytest.raises(KafkaProblem, match=r"MessageSizeTooLarge.*0 events were acknowledged"):
        async with sender.EventSender(settings) as events:
            await events.send(ToolAction(session_id="s", tool="t", result="x" * 2000))


async def test_a_sender_gives_up_on_a_broker_that_has_gone(own_broker, monkeypatch):
    async def send_across_a_crash(kafka):
        async with sender.EventSender(KafkaSettings(broker=kafka.address, partitions=1)) as events:
            await events.send(SessionEnd(session_id="before"))
            await events.flush()
            monkeypatch.setattr(sender, "PATIENCE_SECONDS", 0.5)
            monkeypatch.setattr(connection, "STOP_SECONDS", 0.5)
            kafka.kill()
            await events.send(SessionEnd(session_id="after"))

    with own_broker as kafka, pytest.raises(KafkaProblem, match="1 events were acknowledged"):
        await send_across_a_crash(kafka)


async def test_control_sends_an_operators_answer(start, settings):
    code, stdout, _ = finish(start("control", "run-7", "halt", "--by", "ops", "--wait=0"))
    assert (code, stdout) == (0, "Sent halt to session run-7.\n")
    [record] = await read_events(settings, 1)
    event = json.loads(record.value)
    assert (record.key, event["type"], event["command"], event["by"]) == (b"run-7", "control", "halt", "ops")


def test_control_lists_the_commands_when_given_another(start):
    code, _, stderr = finish(start("control", "run-7", "stop"))
    assert code == 2
    assert "continue, accept, skip" in stderr


async def test_tail_reads_both_topics_from_the_beginning_past_junk(start, settings):
    signals = [alert(session_id="a\x9b2J\u202e"), check_passed()]
    await publish(settings, settings.topics.alerts, b"junk", encode_signal(signals[0]))
    await publish(settings, settings.topics.advice, encode_signal(signals[1]))
    process = start("tail", "--format", "jsonl", "--from-beginning")
    lines = [process.stdout.readline() for _ in signals]
    process.send_signal(signal.SIGINT)
    code, _, stderr = finish(process)
    assert sorted(map(decode_signal, lines), key=lambda found: found.session_id) == signals
    assert all(line.isascii() for line in lines)
    assert code == 0
    assert stderr.splitlines()[-1].endswith(f"{settings.topics.alerts}, partition 1, offset 0")


async def test_tail_shows_only_what_is_new_and_ends_with_its_pipe(start, settings):
    await publish(settings, settings.topics.alerts, encode_signal(alert(session_id="old")))
    process = start("tail")
    assert "--from-beginning" in process.stderr.readline()
    await publish(settings, settings.topics.alerts, encode_signal(alert(session_id="[red]new\x1b[2J")))
    assert "WARNING  [red]new\\x1b[2J" in process.stdout.readline()
    process.stdout.close()
    await publish(settings, settings.topics.alerts, encode_signal(alert()))
    assert process.wait(60) == CLOSED_PIPE
    assert process.stderr.read() == ""


async def test_tail_waits_for_its_topics_and_filters_them(start, settings):
    filters = "--agent=co*", "--label=team=a=b", "--label=team=c", "--pattern=cycle", "--severity=Warning"
    process = start("tail", "--format", "jsonl", *filters, "--session=session-1", "--type=spiral-warning")
    assert "waiting for a worker" in process.stderr.readline()
    wanted = alert(labels={"team": "a=b"})
    for one in (alert(), wanted):
        await publish(settings, settings.topics.alerts, encode_signal(one))
    assert decode_signal(process.stdout.readline()) == wanted
