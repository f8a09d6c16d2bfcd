"""A worker with no broker: its own router and partition, and a list in place of its outbox."""

from collections import defaultdict
from functools import cache
from itertools import count
from types import SimpleNamespace

from spiralwatch.core import Engine
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.partition import Partition
from spiralwatch.kafka.worker.router import RecordRouter
from spiralwatch.kafka.worker.table import Shard
from tests.kafka.worker.records import record
from tests.support.run import raise_fault

TOPICS = TopicNames()


class Worker:
    """Each `take` returns the topics that it wrote to. A fault in a detector is raised, not logged."""

    def __init__(self):
        engine = _engine()
        self._written, self._offsets = [], count()
        outbox = SimpleNamespace(add=lambda topic, *_: self._written.append(topic))
        self._router = RecordRouter(
            TOPICS, 1, outbox, excerpts=True, record_limit=MAX_RECORD_BYTES, masking=engine.policy.masking
        )
        nothing_published = defaultdict(lambda: (-1, 0))
        self._partition = Partition(
            0, Shard(), nothing_published, engine=engine, topics=TOPICS, outbox=outbox
        )

    def take_event(self, raw):
        """The most that one event can need: its session is loaded before it, and saved after it."""
        partition, self._written = self._partition, []
        partition.cache.decoded.clear()
        self._router.route([record(raw, offset=next(self._offsets))], partition, FetchCounts())
        partition.statuses.write_all()
        partition.write_changes()
        partition.confirm_changes()
        return self._written

    def take_export(self, raw):
        self._written = []
        self._router.route_spans([record(raw)], FetchCounts())
        return self._written


@cache
def _engine():
    return Engine(on_fault=raise_fault)
