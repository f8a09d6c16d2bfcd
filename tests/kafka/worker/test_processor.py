"""The write order, with stand-ins for Kafka that record each request and can fail one."""

import pytest
from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry

from spiralwatch.core.status import Retention
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.worker.cluster import Shape
from spiralwatch.kafka.worker.consumer import Fetch
from spiralwatch.kafka.worker.processor import Processor
from spiralwatch.kafka.worker.stored import summarise
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.kafka.worker.takeover import NOTHING_PUBLISHED
from spiralwatch.kafka.worker.watermark import CommitWatermark
from spiralwatch.model.codec import encode_event, parse_event
from spiralwatch.model.policy import Policy
from tests.kafka.worker.records import FAILING_CALL, record, state

TOPICS = TopicNames()
EVENTS = TopicPartition(TOPICS.events, 0)
STEP = encode_event(parse_event({"session_id": "s", **FAILING_CALL}))


class Kafka:
    """Plays the consumer, the cluster, the store, the outbox and the mark reader."""

    def __init__(self):
        self.epoch = 1
        self.shards = {0: Shard()}
        self.acknowledged = []
        self.refused_topic = None
        self.ends, self.commits = {}, {}
        self.shapes = {TOPICS.events: Shape("", 1)}
        self.unwritable, self._waiting = set(), set()

    def new_processor(self, topics=TOPICS, **options):
        return Processor(
            **{"policy": Policy(), "retention": Retention(60, 100)} | options,
            topics=topics,
            partition_count=1,
            record_limit=10_000,
            registry=CollectorRegistry(),
            **dict.fromkeys(["consumer", "cluster", "store", "outbox", "takeover"], self),
        )

    def assignment(self):
        return {EVENTS}

    def open(self, epoch, sources):
        pass

    def mark_processed(self, fetch):
        pass

    async def verify(self, footprints):
        pass

    async def last_published(self, tps):
        return dict.fromkeys(tps, NOTHING_PUBLISHED)

    async def topic_ends(self, topics):
        return dict(self.ends)

    async def group_commits(self, tps):
        return {tp: (offset, "") for tp, offset in self.commits.items()}

    async def refresh(self, names=None):
        pass

    async def heeding_changes(self, request):
        return await request()

    async def move_to(self, epoch, offsets):
        pass

    async def commit_notes(self, commits):
        return True

    def add(self, topic, *_):
        self._waiting.add(topic)

    async def flush(self):
        waiting, self._waiting = self._waiting, set()
        if self.refused_topic in waiting:
            raise KafkaProblem("refused")
        if waiting:
            self.acknowledged.append(waiting)

    async def commit_offsets(self, offsets):
        self.acknowledged.append({tp: offset for tp, (offset, _) in offsets.items()})
        return True


@pytest.fixture
def kafka():
    return Kafka()


@pytest.fixture
async def processor(kafka):
    processor = kafka.new_processor()
    await processor.take_over(1)
    return processor


def fetch(values, *, start=0, epoch=1):
    return Fetch(epoch, {EVENTS: [record(value, offset=n) for n, value in enumerate(values, start)]})


async def test_signals_go_at_once_then_state_then_offsets(kafka, processor):
    await processor.process(fetch([*[STEP] * 8, b"bad"]))
    assert kafka.acknowledged == [{TOPICS.alerts, TOPICS.dead_letters, TOPICS.status}]
    await processor.checkpoint()
    await processor.checkpoint()
    assert kafka.acknowledged[1:] == [{TOPICS.state}, {EVENTS: 9}]
    assert summarise(kafka.shards[0].sessions["s"])[:2] == (7, 1007)


async def test_a_status_that_changes_nothing_waits_for_the_checkpoint_and_precedes_its_state(
    kafka, processor
):
    await processor.process(fetch([STEP]))
    await processor.process(fetch([STEP], start=1))
    assert kafka.acknowledged == [{TOPICS.status}]
    await processor.checkpoint()
    assert kafka.acknowledged[1:] == [{TOPICS.status}, {TOPICS.state}, {EVENTS: 2}]


@pytest.mark.parametrize(
    ("topic", "written"), [(TOPICS.alerts, []), (TOPICS.state, [{TOPICS.alerts, TOPICS.status}])]
)
async def test_nothing_is_saved_after_a_failed_write(kafka, processor, topic, written):
    async def work():
        await processor.process(fetch([STEP] * 8))
        await processor.checkpoint()

    kafka.refused_topic = topic
    with pytest.raises(KafkaProblem):
        await work()
    kafka.refused_topic = None
    await processor.take_over(1)
    await processor.process(fetch([STEP], start=8))
    await processor.hand_over()
    assert kafka.acknowledged == written
    assert not kafka.shards[0].sessions


async def test_nothing_outlives_a_rebalance(kafka, processor):
    await processor.process(fetch([STEP]))
    await processor.hand_over()
    kafka.acknowledged.clear()
    kafka.shards[0].put("s", theirs := state(5))
    kafka.epoch = 3
    await processor.take_over(3)

    await processor.process(fetch([STEP] * 20, start=1, epoch=1))
    await processor.process(fetch([STEP], start=5, epoch=3))
    await processor.checkpoint()
    assert kafka.acknowledged == [{EVENTS: 6}]
    assert kafka.shards[0].sessions["s"] == theirs


async def test_expiry_waits_for_the_whole_group_and_for_its_own_commit(kafka, processor):
    intake = TopicPartition(TOPICS.intake[0], 5)
    kafka.shards[0].put("s", state(1))
    await processor.process(fetch([STEP]))
    await processor.sweep()
    assert kafka.acknowledged == [{EVENTS: 1}]

    kafka.ends = {intake: 4}
    await processor.process(fetch([STEP], start=1))
    processor._watermark = CommitWatermark(kafka, TOPICS.intake)
    await processor.sweep()
    assert kafka.acknowledged[1:] == [{EVENTS: 2}]

    kafka.ends, kafka.commits = {intake: 9}, {intake: 4}
    await processor.sweep()
    assert kafka.acknowledged[2:] == [], "what those records gave rise to may still be on its way"

    kafka.commits = {intake: 9}
    await processor.sweep()
    await processor.sweep()
    assert kafka.acknowledged[2:] == [{TOPICS.events}]


async def test_a_log_that_goes_back_is_refused(processor):
    await processor.process(fetch([STEP] * 3))
    await processor.checkpoint()
    with pytest.raises(KafkaProblem, match="recreated or truncated"):
        await processor.process(fetch([STEP]))
