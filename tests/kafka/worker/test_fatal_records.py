"""One worker's life after another, with nothing between them but the commits."""

import json
from collections import Counter
from itertools import count
from random import Random

import pytest
from aiokafka import TopicPartition

from spiralwatch.core import Engine
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.worker import cache, commits, router
from spiralwatch.kafka.worker.cluster import Shape
from spiralwatch.kafka.worker.consumer import Fetch
from spiralwatch.kafka.worker.stored import pack, unpack
from tests.kafka.worker.records import record
from tests.kafka.worker.test_processor import EVENTS, TOPICS, Kafka

INTAKE = TopicPartition(TOPICS.intake[0], 0)
SPANS = TopicPartition("otlp_spans", 0)
NAMES = type(TOPICS)(spans=(SPANS.topic,))


class Death(BaseException):
    pass


def event(text="fine"):
    return json.dumps({"type": "tool_action", "session_id": "s", "tool": text}).encode()


class Cluster(Kafka):
    """Keeps what Kafka would. `kill` is asked at each write whether the worker gets to hear the answer."""

    def __init__(self):
        super().__init__()
        self.logs = {INTAKE: [], SPANS: [], EVENTS: []}
        self.shapes = {tp.topic: Shape("id", 1) for tp in self.logs}
        self.letters, self.notes, self.kill = [], 0, lambda _what: False

    def append(self, tp, *values, headers=()):
        log = self.logs[tp]
        log += [record(v, offset=n, topic=tp.topic, headers=headers) for n, v in enumerate(values, len(log))]

    def assignment(self):
        return set(self.logs)

    async def group_commits(self, tps):
        return dict(self.commits)

    async def highwaters(self, *tps):
        return {tp: len(self.logs[tp]) for tp in tps}

    async def commit_offsets(self, commits):
        self.commits |= commits
        if self.kill("commit"):
            raise Death
        return True

    async def commit_notes(self, commits):
        self.notes += 1
        return await self.commit_offsets(commits)

    def add(self, topic, _partition, _key, value, *headers):
        self._outgoing.append((topic, value, headers))

    async def flush(self):
        outgoing, self._outgoing = self._outgoing, []
        for topic, value, headers in outgoing:
            if topic == TOPICS.events:
                self.append(EVENTS, value, headers=headers)
            elif topic == TOPICS.dead_letters:
                self.letters.append(json.loads(value))
        if outgoing and self.kill("flush"):
            raise Death

    async def live(self):
        """True if a worker reads everything and stops cleanly."""
        self._outgoing = []
        processor = self.new_processor(NAMES)
        try:
            await processor.take_over(1)
            at = {tp: self.commits.get(tp, [0])[0] for tp in self.logs}
            while behind := [tp for tp, log in self.logs.items() if log[at[tp] :]]:
                records = self.logs[behind[0]][at[behind[0]] :]
                at[behind[0]] += len(records)
                await processor.process(Fetch(1, {behind[0]: records}))
            await processor.close()
        except Death:
            return False
        return True

    async def deaths(self):
        for deaths in range(200):
            if await self.live():
                return deaths
        pytest.fail("no worker got to the end")

    def set_aside(self):
        return [(letter["origin"]["topic"], letter["origin"]["offset"]) for letter in self.letters]

    def steps(self):
        session = unpack(self.shards[0].sessions["s"]).session
        return Engine().status(session).events


@pytest.fixture
def cluster(monkeypatch):
    def lethal(function, word, where):
        def wrapped(*arguments):
            if word in repr(arguments[where]):
                raise Death
            return function(*arguments)

        return wrapped

    monkeypatch.setattr(commits, "RETRIAL_SECONDS", (0, 0))
    monkeypatch.setattr(commits, "SINGLES", 8)
    monkeypatch.setattr(Engine, "fingerprint", lethal(Engine.fingerprint, "unprintable", 1))
    monkeypatch.setattr(router, "event_in", lethal(router.event_in, "undecodable", 0))
    monkeypatch.setattr(router, "read_otlp", lethal(router.read_otlp, "undecodable", 0))
    return Cluster()


@pytest.mark.parametrize("tp", [EVENTS, INTAKE])
@pytest.mark.parametrize(("before", "deaths"), [(0, 3), (7, 3), (8, 4), (30, 4)])
async def test_a_fatal_record_is_set_aside_and_its_neighbours_are_judged(cluster, tp, before, deaths):
    cluster.append(tp, *[event()] * before, event("undecodable"), *[event()] * 5)
    assert await cluster.deaths() == deaths
    assert (cluster.set_aside(), cluster.letters[0]["reason"]) == ([(tp.topic, before)], "fatal")
    assert (cluster.letters[0]["excerpt"], cluster.steps()) == (None, before + 5)


async def test_each_further_fatal_record_costs_two_deaths(cluster):
    cluster.append(SPANS, *[b"undecodable"] * 3)
    assert await cluster.deaths() == 1 + 2 * 3
    assert cluster.set_aside() == [(SPANS.topic, n) for n in range(3)]
    assert cluster.commits[SPANS] == (3, '{"topic_id":"id","closed":true}')


async def test_the_copies_that_its_deaths_forwarded_go_with_it(cluster):
    cluster.append(INTAKE, event(), event("unprintable"), event())
    assert await cluster.deaths() == 3
    assert len(cluster.logs[EVENTS]) > 3
    assert (cluster.set_aside(), cluster.steps()) == ([(TOPICS.events, 1)], 2)


async def test_a_replay_sets_the_same_record_aside_even_if_it_would_now_pass(cluster):
    cluster.append(EVENTS, event(), event("undecodable"), event())
    for _ in range(3):
        assert not await cluster.live()
    cluster.logs[EVENTS][1].value = event()
    cluster.kill = lambda what: what == "flush"
    assert not await cluster.live()
    cluster.kill = lambda _what: False
    assert await cluster.live()
    assert (cluster.set_aside(), cluster.steps()) == ([(TOPICS.events, 1)] * 2, 2)


async def test_a_record_whose_session_cannot_be_saved_is_fatal_too(cluster, monkeypatch):
    def pack_or_die(stored):
        if b"unsavable" in (raw := pack(stored)):
            raise Death
        return raw

    monkeypatch.setattr(cache, "pack", pack_or_die)
    cluster.append(EVENTS, event(), event("unsavable"), event())
    assert await cluster.deaths() == 3
    assert (cluster.set_aside(), cluster.steps()) == ([(TOPICS.events, 1)], 2)


async def test_workers_that_all_die_after_the_same_amount_of_work_blame_no_record(cluster, monkeypatch):
    """As with a leak. Each would get as far as the last, if it started from the same record."""
    calls, fingerprint = count(1), Engine.fingerprint

    def leak(engine, one):
        if next(calls) % 5 == 0:
            raise Death
        return fingerprint(engine, one)

    monkeypatch.setattr(Engine, "fingerprint", leak)
    cluster.append(EVENTS, *[event()] * 30)
    assert await cluster.deaths() > 5
    assert (cluster.letters, cluster.steps()) == ([], 30)


async def test_a_worker_that_cannot_write_blames_no_record(cluster):
    cluster.append(EVENTS, event())
    cluster.kill = lambda what: what == "flush"
    for _ in range(6):
        assert not await cluster.live()
    cluster.kill = lambda _what: False
    assert (await cluster.live(), cluster.letters, cluster.steps()) == (True, [], 1)


async def test_kills_on_every_record_blame_none_unless_one_is_hit_twice_running(cluster):
    chance, hits = Random(1), Counter()

    def kill(what):
        running = json.loads(cluster.commits[EVENTS][1]).get("running")
        if what != "commit" or not running or hits[tuple(running)] or chance.random() < 0.3:
            return False
        hits[tuple(running)] += 1
        return True

    cluster.append(EVENTS, *[event()] * 30)
    cluster.commits[EVENTS], cluster.kill = (0, ""), kill
    assert await cluster.deaths() > 10
    assert (cluster.letters, cluster.steps()) == ([], 30)


async def test_state_that_cannot_be_read_is_not_the_fault_of_the_record(cluster):
    cluster.append(EVENTS, event())
    cluster.shards[0].sessions["s"] = b"\xff"
    for _ in range(5):
        with pytest.raises(KafkaProblem, match="newer spiralwatch"):
            await cluster.live()
    assert not cluster.letters


async def test_without_a_death_notes_are_written_only_at_the_start_and_the_end(cluster):
    for life in (1, 2):
        cluster.append(EVENTS, *[event()] * 20)
        assert (await cluster.live(), cluster.notes) == (True, 2 * life)


async def test_nothing_is_committed_to_a_recreated_topic_even_if_it_has_no_id(cluster):
    def recreate(what):
        if what == "flush":
            cluster.shapes[INTAKE.topic] = Shape("", 1, recreations=1)

    cluster.shapes[INTAKE.topic], cluster.kill = Shape("", 1), recreate
    cluster.append(INTAKE, event(), event())
    assert await cluster.live()
    assert (cluster.commits[INTAKE][0], cluster.commits[EVENTS][0]) == (0, 2)


async def test_an_offset_into_an_earlier_topic_of_the_same_name_is_not_used(cluster):
    moves = []

    async def move_to(_epoch, offsets):
        moves.extend(offsets.items())

    cluster.move_to = move_to
    cluster.commits = {INTAKE: (5, '{"topic_id":"old"}'), EVENTS: (5, '{"topic_id":"id"}'), SPANS: (5, "?")}
    assert await cluster.live()
    assert moves == [(INTAKE, 0)]
