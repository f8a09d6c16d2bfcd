"""A change of policy in a partition's log, and crashes round it."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from spiralwatch.kafka.internal_records import Adopt, Overdue, read_internal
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
UNUSABLE = {"detectors": {"NOT_INSTALLED": {}}}
NEVER = datetime(2100, 1, 1, tzinfo=UTC)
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


def adopt(revision, settings=None, mutes=(), state_topic=TOPICS.state, replaces=None):
    live = LivePolicy(revision=revision, settings=settings, mutes=list(mutes))
    return Adopt.of(live, state_topic, replaces).encode()


def mute(until=NEVER, **matchers):
    return Mute(id="m", by="on-call", reason="why", since=until, until=until, **matchers)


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
    await (cluster := Cluster(adopt(1, mutes=[mute(end, tool="bash")]), *calls("a", 9))).work()
    assert cluster.alerts() == [("a", 8, "own")]


@pytest.mark.parametrize(
    "ignored",
    [
        adopt(2, state_topic="another.state"),
        adopt(2, UNUSABLE),
        adopt(0),
        adopt(0, replaces=0),
        b'{"type": "policy", "session_id": "x", "live": {"mutes": 7}, "state_topic": "spiralwatch.state"}',
    ],
)
async def test_a_policy_that_is_anothers_or_older_or_cannot_be_run_changes_nothing(ignored):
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
    assert await asked_after(UNUSABLE) == [2]
    assert await asked_after({"mode": "enforce"}) == [2, 3]


async def test_a_worker_does_not_ask_for_what_it_read_before_the_partition_moved_on():
    cluster = Cluster()
    processor = await cluster.work()
    cluster.history.add(cluster.history.to_apply({"mode": "enforce"}, "digest", "on-call"), 1)

    async def overtaken():
        await processor.process(Fetch(1, {EVENTS: [record(adopt(2, STRICT), offset=0)]}))
        return cluster.history

    await processor.follow(SimpleNamespace(catch_up=overtaken, fault=None))
    assert not cluster.of(TOPICS.events)
    await processor.follow(cluster)  # Read afresh, it can only be a new topic.
    [asked] = cluster.of(TOPICS.events)
    await processor.process(Fetch(1, {EVENTS: [record(asked.value, offset=1)]}))
    await processor.checkpoint()
    assert read_internal(cluster.of(TOPICS.state)[-1].value).live["revision"] == 1


@pytest.mark.parametrize("at_once", [1, 100])
async def test_mutes_go_on_changing_under_a_policy_that_cannot_be_run(at_once):
    changes = adopt(1, STRICT), adopt(2, UNUSABLE, [mute(tool="bash")])
    await (cluster := Cluster(*changes, *calls("a", 2))).work(at_once)
    later = [*calls("b", 2), adopt(3, UNUSABLE), *calls("c", 2)]
    cluster.log += [record(value, offset=offset) for offset, value in enumerate(later, len(cluster.log))]
    await cluster.work(at_once)
    assert cluster.alerts() == [("c", 2, "strict")]


@pytest.mark.parametrize(("waited_minutes", "alerts"), [(1, 0), (15, 1)])
async def test_a_timer_that_a_less_patient_policy_set_announces_nothing(waited_minutes, alerts):
    start = encode_event(parse_event({"type": "session_start", "session_id": "a", "task": "Mend it."}))
    await (cluster := Cluster(start, Overdue("a", 0, TOPICS.state, waited_minutes * 60_000).encode())).work()
    assert len(cluster.alerts()) == alerts
