"""What a worker writes to the status topic, as a reader takes it."""

from pathlib import Path

import pytest
from aiokafka import TopicPartition

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.layout import MIN_RECORD_BYTES
from spiralwatch.kafka.status_feed import StatusFeed
from spiralwatch.kafka.wire import offset_header
from spiralwatch.kafka.worker.status import Heartbeats, StatusWriter
from spiralwatch.kafka.worker.stored import StoredSession
from spiralwatch.model.codec import parse_event
from tests.kafka.worker.records import FAILING_CALL, record

SAMPLE = Path(__file__).with_name("status-v1.json")
EVENTS = TopicPartition("agent.events", 0)


class Topic(list):
    def add(self, _topic, partition, key, value, *headers):
        self.append(record(value, key=key, headers=headers, partition=partition))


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
    status = None
    for update in StatusFeed(warn).updates(records):
        status = update.over(status)
    return status


def test_only_changes_go_out_at_once_and_the_newest_wins_in_any_order():
    worker = Worker()
    for _ in range(7):
        worker.judge(FAILING_CALL)
    assert [update.status.phase for update in StatusFeed(pytest.fail).updates(worker.topic)] == [
        "working",
        "looping",
    ]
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
    junk = [record(b"{}", headers=[offset_header(9)]), record(SAMPLE.read_bytes()), record(b"x", key=b"")]
    status = standing([*junk, record(SAMPLE.read_bytes(), headers=[offset_header(5)])], warnings.append)
    assert (status.phase, status.verdict.should_stop, len(status.episodes), len(warnings)) == (
        "halted",
        True,
        1,
        3,
    )


def test_the_delay_is_that_of_events_which_wait_and_not_of_a_quiet_topic():
    topic, feed = Topic(), StatusFeed(pytest.fail)
    feed.is_live, heartbeats = True, Heartbeats("status", topic)

    def trouble(lag, second):
        heartbeats.note_lag({EVENTS: lag}, second * 1000)
        heartbeats.write_if_due([0], second * 1000)
        assert not list(feed.updates(topic))
        return feed.trouble(1)

    heartbeats.note_processed(EVENTS, 0)
    assert trouble(lag=900, second=60) == "the workers are 60 s behind"
    assert trouble(lag=0, second=600) is None
    assert trouble(lag=1, second=603) is None
    assert trouble(lag=1, second=630) == "the workers are 30 s behind"


def test_an_old_heartbeat_shows_no_worker():
    topic, feed = Topic(), StatusFeed(pytest.fail)
    Heartbeats("status", topic).write_if_due([0], 1)
    assert not list(feed.updates(topic))
    assert "no worker" in feed.trouble(1)
