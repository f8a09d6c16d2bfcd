"""A change of policy in a partition's log, and crashes round it."""

from datetime import UTC, datetime

import pytest

from spiralwatch.kafka.internal_records import Adopt, read_internal
from spiralwatch.kafka.wire import POLICY_KEY, read_source
from spiralwatch.kafka.worker.consumer import Fetch
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.kafka.worker.takeover import NOTHING_PUBLISHED
from spiralwatch.model.codec import decode_signal, encode_event, parse_event
from spiralwatch.model.live_policy import LivePolicy, Mute, PolicyHistory
from spiralwatch.model.policy import Policy
from tests.kafka.worker.records import FAILING_CALL, record
from tests.kafka.worker.test_processor import EVENTS, TOPICS, Kafka

STRICT = {"profiles": {"default": {"max_action_repeats": 2}}}
DIGESTS = {Policy().digest: "own", Policy.model_validate(STRICT).digest: "strict"}


class Crash(Exception):
    pass


class Cluster(Kafka):
    """Keeps what is written, one record at a time, until the worker is due to die."""

    def __init__(self, *values):
        super().__init__()
        self.log = [record(value, offset=offset) for offset, value in enumerate(values)]
        self.written, self.queued, self.committed = [], [], 0
        self.writes_left = float("inf")
        self.history, self.fault = PolicyHistory(), None

    def add(self, topic, _partition, key, value, *headers):
        self.queued.append(record(value, key=key, headers=headers, topic=topic))

    async def flush(self):
        queued, self.queued = self.queued, []
        for one in queued:
            self._survive()
            self.written.append(one)

    async def commit_offsets(self, offsets):
        self._survive()
        self.committed = offsets[EVENTS][0]
        return True

    async def last_published(self, tps):
        sources = {tp: [read_source(one.headers) for one in self.of(tp.topic)] for tp in tps}
        return {tp: max(own, default=NOTHING_PUBLISHED) for tp, own in sources.items()}

    async def catch_up(self):
        return self.history

    async def work(self, at_once=100):
        self.shards, self.queued = {0: Shard()}, []
        self.shards[0].restore(self.of(TOPICS.state))
        await (processor := self.new_processor()).take_over(1)
        for start in range(self.committed, len(self.log), at_once):
            await processor.process(Fetch(1, {EVENTS: self.log[start : start + at_once]}))
            await processor.checkpoint()
        return processor

    def of(self, topic):
        return [one for one in self.written if one.topic == topic]

    def alerts(self):
        signals = (decode_signal(one.value) for one in self.of(TOPICS.alerts))
        return [(signal.session_id, signal.step, DIGESTS[signal.policy_digest]) for signal in signals]

    def _survive(self):
        if (left := self.writes_left) == 0:
            raise Crash
        self.writes_left = left - 1


def calls(session, count):
    return [encode_event(parse_event({"session_id": session, **FAILING_CALL}))] * count


def adopt(revision, settings=None, mutes=(), state_topic=TOPICS.state):
    return Adopt.of(LivePolicy(revision=revision, settings=settings, mutes=list(mutes)), state_topic).encode()


@pytest.mark.parametrize("at_once", [4, 100])
async def test_a_crash_at_any_write_changes_no_signal(at_once):
    log = [
        *(*calls("a", 3), *calls("b", 5), adopt(1, STRICT)),
        *(*calls("c", 2), *calls("d", 1), adopt(2), *calls("d", 3), *calls("e", 5)),
    ]
    await (whole := Cluster(*log)).work(at_once)
    assert whole.alerts() == [("b", 5, "own"), ("c", 2, "strict"), ("e", 5, "own")]
    for writes in range(len(whole.written) + 1):
        cluster = Cluster(*log)
        cluster.writes_left = writes
        with pytest.raises(Crash):
            await cluster.work(at_once)
        cluster.writes_left = float("inf")
        await cluster.work()
        assert cluster.of(TOPICS.alerts) == whole.of(TOPICS.alerts), writes


async def test_the_policy_is_stored_after_the_sessions_that_came_before_it():
    await (cluster := Cluster(*calls("a", 3), adopt(1, STRICT))).work()
    assert [one.key for one in cluster.of(TOPICS.state)] == [b"a", POLICY_KEY]
    assert list(cluster.shards[0].sessions) == ["a"]


async def test_a_mute_ends_by_the_brokers_clock():
    end = datetime.fromtimestamp(1.008, UTC)  # a record's time is a second plus its offset in milliseconds
    mute = Mute(id="m", by="on-call", reason="why", since=end, until=end, tool="bash")
    await (cluster := Cluster(adopt(1, mutes=[mute]), *calls("a", 9))).work()
    assert cluster.alerts() == [("a", 8, "own")]


@pytest.mark.parametrize(
    "ignored",
    [
        adopt(2, state_topic="another.state"),
        adopt(2, {"detectors": {"NOT_INSTALLED": {}}}),
        b'{"type": "policy", "session_id": "x", "live": {"mutes": 7}, "state_topic": "spiralwatch.state"}',
    ],
)
async def test_a_policy_that_is_anothers_or_cannot_be_run_changes_nothing(ignored):
    await (cluster := Cluster(adopt(1, STRICT), ignored, *calls("a", 2))).work()
    assert cluster.alerts() == [("a", 2, "strict")]


async def test_a_worker_asks_once_for_a_policy_that_its_partition_lacks():
    cluster = Cluster(adopt(1, STRICT))
    processor = await cluster.work()

    async def asked_after(settings):
        if settings:
            change = cluster.history.to_apply(settings, "digest", "on-call")
            cluster.history.add(change, cluster.history.live.revision + 1)
        for _ in range(2):
            await processor.follow(cluster)
        return [read_internal(one.value).live["revision"] for one in cluster.of(TOPICS.events)]

    assert await asked_after(None) == []  # an empty or missing topic takes nothing away
    assert await asked_after(STRICT) == []
    assert await asked_after({"detectors": {"NOT_INSTALLED": {}}}) == []
    assert await asked_after({"mode": "enforce"}) == [3]
