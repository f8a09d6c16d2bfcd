"""What a worker writes to the status topic, as a reader takes it."""

import json
from pathlib import Path

import pytest
from aiokafka import TopicPartition

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.layout import MIN_RECORD_BYTES
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.status_feed import Backlog, StatusFeed
from spiralwatch.kafka.wire import offset_header
from spiralwatch.kafka.worker.heartbeats import Heartbeats
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.kafka.worker.status import StatusWriter
from spiralwatch.kafka.worker.stored import StoredSession
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.model.codec import parse_event
from tests.kafka.worker.records import FAILING_CALL, record, state

SAMPLE = Path(__file__).with_name("status-v1.json")
EVENTS = TopicPartition("agent.events", 0)


class Topic(list):
    """Plays the outbox."""

    def __init__(self):
        self.unwritable, self.replaced, self.offsets = set(), set(), {}

    def add(self, topic, partition, key, value, *headers):
        self.offsets[topic, partition] = len(self)
        self.append(record(value, key=key, headers=headers, partition=partition, offset=len(self)))

    async def flush(self):
        pass


class Worker:
    def __init__(self):
        self.topic, self.stored, self._engine = Topic(), StoredSession(Session("s")), Engine()
        self.writer = StatusWriter("status", 0, self._engine, self.topic)

    def judge(self, fields):
        self.stored.offset += 1
        event = parse_event({"session_id": "s", **fields})
        self.writer.note(self.stored, self._engine.apply(self.stored.session, event))
        self.writer.write_if_changed(["s"])


def standing(records, warn=pytest.fail):
    feed, backlog, status = StatusFeed(warn), Backlog(), None
    backlog.add(feed.updates(records))
    for update in backlog.get("s", ()):
        status = feed.status_after(update, status)
    return status


async def is_owner():
    return True


def take_over(topic, *stored):
    shard = Shard()
    for raw in stored:
        shard.put("s", raw)
    partition = Partition(0, shard, {}, engine=Engine(), topics=TopicNames(), outbox=topic)
    return Heartbeats(TopicNames(), topic, {0: partition}, now=1000)


def test_only_changes_go_out_at_once_and_the_newest_wins_in_any_order():
    worker = Worker()
    for _ in range(7):
        worker.judge(FAILING_CALL)
    assert [json.loads(written.value)["phase"] for written in worker.topic] == ["working", "looping"]
    worker.writer.write_all()
    assert standing(worker.topic).events == standing(worker.topic[::-1]).events == 7
    worker.writer.delete("s", 7)
    assert standing(worker.topic[::-1]) is None


def test_a_restated_status_keeps_the_verdict():
    worker = Worker()
    for _ in range(5):
        worker.judge(FAILING_CALL)
    worker.stored.offset += 1
    worker.writer.write(worker.stored)
    assert standing(worker.topic).verdict.warning
    assert standing(worker.topic[-1:]).phase == "looping"


def test_the_largest_status_fits_the_smallest_topic():
    worker = Worker()
    labels = {str(number): "\U00020000" * 512 for number in range(16)}
    for _ in range(32):
        worker.judge({"type": "control", "command": "halt", "labels": labels})
    assert max(len(written.value) for written in worker.topic) < MIN_RECORD_BYTES
    assert standing(worker.topic).answers[-1].action == "halt"


def test_a_released_status_opens_and_junk_is_passed_over():
    """Never regenerate the sample. A field that is added needs a default."""
    warnings = []
    junk = [record(b"{}", headers=[offset_header(4)]), record(SAMPLE.read_bytes()), record(b"x", key=b"")]
    status = standing([*junk, record(SAMPLE.read_bytes(), headers=[offset_header(5)])], warnings.append)
    assert (status.phase, status.verdict.should_stop, len(status.episodes)) == ("halted", True, 1)
    assert standing(junk[:1], warnings.append) is None
    assert len(warnings) == 3


def test_a_change_is_no_restatement_whatever_its_counts():
    worker = Worker()
    worker.judge(FAILING_CALL)
    worker.judge({"type": "session_end", "expired": True})
    worker.judge({"type": "control", "command": "halt"})
    assert standing([worker.topic[0], worker.topic[-1]]).phase == "halted"


@pytest.mark.parametrize("is_stored", [True, False])
async def test_a_status_with_no_session_behind_it_goes_once_the_worker_has_caught_up(is_stored):
    worker = Worker()
    worker.judge(FAILING_CALL)
    heartbeats = take_over(worker.topic, *[state(0)] * is_stored)
    heartbeats.note_lag({EVENTS: 5}, 2000)
    await heartbeats.beat(2000, is_owner)
    assert standing(worker.topic)
    heartbeats.note_lag({EVENTS: 0}, 2100)
    await heartbeats.beat(2100, is_owner)
    assert bool(standing(worker.topic)) == is_stored


async def test_a_worker_that_has_lost_its_partition_disowns_no_status():
    async def has_lost_it():
        return False

    worker = Worker()
    worker.judge(FAILING_CALL)
    heartbeats = take_over(worker.topic)
    heartbeats.note_lag({EVENTS: 0}, 2000)
    await heartbeats.beat(2000, has_lost_it)
    assert standing(worker.topic)


async def test_state_that_cannot_be_read_keeps_its_status():
    worker = Worker()
    worker.judge(FAILING_CALL)
    heartbeats = take_over(worker.topic, state(0)[:-9])
    heartbeats.note_lag({EVENTS: 0}, 2000)
    await heartbeats.beat(2000, is_owner)
    assert standing(worker.topic)


async def test_the_delay_is_that_of_events_which_wait_and_not_of_a_quiet_topic():
    topic, feed = Topic(), StatusFeed(pytest.fail)
    feed.is_live, heartbeats = True, take_over(topic)

    async def trouble(lag, second):
        heartbeats.note_lag({EVENTS: lag}, second * 1000)
        await heartbeats.beat(second * 1000, is_owner)
        assert not list(feed.updates(topic))
        return feed.trouble(1)

    heartbeats.note_processed(EVENTS, 0)
    assert "have yet to publish" in await trouble(lag=900, second=2)
    assert await trouble(lag=900, second=60) == "the workers are 60 s behind"
    assert await trouble(lag=0, second=600) is None
    assert await trouble(lag=1, second=603) is None
    assert await trouble(lag=1, second=630) == "the workers are 30 s behind"


async def test_an_old_heartbeat_shows_no_worker():
    topic, feed = Topic(), StatusFeed(pytest.fail)
    await take_over(topic).beat(1000, is_owner)
    assert not list(feed.updates(topic))
    assert "no worker" in feed.trouble(1)
