"""A second opinion on the cluster, from a client that takes no part in the group.

It tells an outage, which is waited out, from a stall, which is not. It also notices a topic that has grown,
gone or been recreated, which the consumer would ignore for minutes, retry for ever, or read from the middle.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple, TypeVar

from aiokafka import TopicPartition
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from spiralwatch.kafka.errors import TopicChanged
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.metadata import TopicState, topic_configs, topic_states
from spiralwatch.kafka.reader import Offsets, Reader, open_reader
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import status_fault
from spiralwatch.kafka.worker.takeover import start_afresh

NOTICE_SECONDS = 5
"""How long the probes name a change to a topic, even if the worker is quicker to follow it or to stop."""
MISSING_SECONDS = 2.5
"""One broker may hear of a new topic later than the others."""
SOURCE_MISSING_SECONDS = 15
"""Long enough to delete an intake topic and create it again, which a worker can follow."""

_ANSWER_SECONDS = 5
_FIRST_ANSWER_SECONDS = 0.5
"""Records wait for a refresh, so a broker that has gone silent is soon passed over for another."""
_FRESH_SECONDS = 0.05
"""Too short a time to delete a topic, create it again, fill it and fetch from it."""

T = TypeVar("T")


class Shape(NamedTuple):
    id: str
    partitions: int
    recreations: int = 0
    """As many as this worker has seen, which is all that it can go by where topics have no ids."""


class ClusterWatch:
    def __init__(self, reader: Reader, settings: KafkaSettings, partition_count: int) -> None:
        self.available = True
        """Whether, when last asked, the group had a coordinator and every partition a leader."""
        self.shapes: dict[str, Shape] = {}
        self._reader = reader
        self._settings = settings
        self._partition_count = partition_count
        optional = (settings.topics.status, settings.topics.policy)
        # A tuple, since a check that is under way must not see it grow.
        self._watched = tuple(name for name in settings.topics.all() if name not in optional)
        self._missing_since: dict[str, float] = {}
        self._asked_at: dict[str, float] = {}
        self._retired_ids: set[str] = set()
        self._ends: Offsets = {}
        self._news: dict[str, str] = {}
        self._is_followed = True
        self._changed_at = 0.0
        self._changed = asyncio.Event()

    def problem(self) -> str | None:
        """What has changed, until the worker has caught up with it."""
        if self._is_followed and time.monotonic() >= self._changed_at + NOTICE_SECONDS:
            self._news.clear()
        missing = {name: f"the topic {name} has been deleted" for name in self._missing_since}
        return "; ".join((self._news | missing).values()) or None

    async def record_limit(self) -> int:
        """The largest batch that the events topic takes, in bytes."""
        topic = self._settings.topics.events
        config = (await topic_configs(self._reader.admin, [topic])).get(topic, {})
        return int(config.get("max.message.bytes", MAX_RECORD_BYTES))

    async def adopt_status_topic(self) -> str | None:
        """Why it cannot be written. If it can, it is from now on as necessary as any other topic."""
        fault = await with_retries(lambda: status_fault(self._reader.admin, self._settings))
        if fault is None:
            self._watched += (self._settings.topics.status,)
        return fault

    async def check(self) -> None:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                states = await self._look_at(self._watched)
                await self._reader.admin.find_coordinator(self._settings.group)
                await self._compare_ends(states)
        except (GroupAuthorizationFailedError, TopicAuthorizationFailedError):
            raise
        except (KafkaError, OSError):
            self.available = False
        else:
            self.available = all(state.ready for state in states.values())

    async def refresh(self, names: Collection[str] | None = None) -> None:
        """Bring `shapes` up to this moment, for these topics or for all. It waits out an outage."""
        since, patience = time.monotonic() - _FRESH_SECONDS, _FIRST_ANSWER_SECONDS
        while stale := [name for name in names or self._watched if self._asked_at.get(name, 0) < since]:
            with suppress(TimeoutError):
                await asyncio.wait_for(with_retries(lambda: self._look_at(stale)), patience)
            patience = min(2 * patience, _ANSWER_SECONDS)

    async def follow(self, rejoin: Callable[[Mapping[str, int]], Awaitable[None]]) -> None:
        """After each change, have the group share out the partitions that there now are."""
        topics = self._settings.topics
        while True:
            if self._is_followed:
                await self._changed.wait()
            changed_at = self._changed_at
            await self.heeding_changes(
                lambda: rejoin({name: self.shapes[name].partitions for name in topics.forwarded})
            )
            self._is_followed = changed_at == self._changed_at

    async def heeding_changes(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make the request anew whenever a topic changes: one about a partition that has gone never ends."""
        while True:
            answer, change = asyncio.ensure_future(request()), asyncio.ensure_future(self._changed.wait())
            try:
                await asyncio.wait([answer, change], return_when=asyncio.FIRST_COMPLETED)
                if answer.done():
                    return answer.result()
            finally:
                answer.cancel()
                change.cancel()

    async def _look_at(self, names: Collection[str]) -> dict[str, TopicState]:
        now = time.monotonic()
        states = await topic_states(self._reader.admin, names)
        if hidden := {name for name, state in states.items() if state.hidden}:
            raise TopicAuthorizationFailedError(hidden)
        for name in names:  # the events topic first, since a change to it explains any other
            if states[name].missing:
                self._note_missing(name, now)
            elif states[name].id not in self._retired_ids:  # or else that broker is behind
                self._missing_since.pop(name, None)
                self._compare(name, Shape(states[name].id, len(states[name].leaders)))
            self._asked_at[name] = now
        return states

    def _note_missing(self, name: str, now: float) -> None:
        topics = self._settings.topics
        patience = SOURCE_MISSING_SECONDS if name in topics.forwarded else MISSING_SECONDS
        if now - self._missing_since.setdefault(name, now) >= patience:
            raise self._fatal(name, "has been deleted", "restart the worker to create it again")

    def _compare(self, name: str, new: Shape) -> None:
        topics = self._settings.topics
        count = new.partitions if name in topics.forwarded else self._partition_count
        old = self.shapes.setdefault(name, Shape(new.id, count))
        if old.id and new.id and old.id != new.id:
            self._retired_ids.add(old.id)
            self._note_change(name, new, "has been recreated")
        elif new.partitions > old.partitions:
            self._note_change(name, new, f"has grown from {old.partitions} to {new.partitions} partitions")
        elif new.partitions < old.partitions and not new.id:
            self._note_change(name, new, "has been recreated")

    async def _compare_ends(self, states: Mapping[str, TopicState]) -> None:
        """Where topics have no ids, a recreated one shows only by ending earlier than it did."""
        nameless = [name for name, state in states.items() if state.ready and not state.id]
        if tps := [TopicPartition(name, n) for name in nameless for n in range(len(states[name].leaders))]:
            self._reader.assign_partitions(tps)
            before, ends = self._ends, await self._reader.ends()
            self._ends = before | ends
            for name in {tp.topic for tp, end in ends.items() if end < before.get(tp, 0)}:
                self._note_change(name, self.shapes[name], "has been recreated or truncated")

    def _note_change(self, name: str, shape: Shape, what: str) -> None:
        topics, wanted = self._settings.topics, self._partition_count
        has_grown = what.startswith("has grown")
        if name == topics.events and has_grown:
            cure = "sessions cannot move between partitions, so start again in a new --namespace"
            raise TopicChanged(f"the topic {name} {what}; {cure}")
        if name not in topics.forwarded and shape.partitions != wanted:
            what += "" if has_grown else f" with {shape.partitions} partitions"
            cure = f"it must have {wanted}, as {topics.events} does, so recreate it or use a new --namespace"
            raise self._fatal(name, what, cure)
        if name in (topics.events, topics.state):
            raise self._fatal(name, what, "restart the worker")
        self.shapes[name] = shape._replace(recreations=self.shapes[name].recreations + (not has_grown))
        self._news[name] = f"the topic {name} {what}"
        self._is_followed, self._changed_at = False, time.monotonic()
        log.warning("The topic %s %s; rejoining the group to carry on with it", name, what)
        self._changed.set()
        self._changed = asyncio.Event()

    def _fatal(self, name: str, what: str, cure: str) -> TopicChanged:
        topics = self._settings.topics
        if name == topics.events:
            cure = start_afresh(topics)
        elif name == topics.state and not what.startswith("has grown"):
            cure += "; running sessions will start again with no history and no halts"
        return TopicChanged(f"the topic {name} {what}; {cure}")


@asynccontextmanager
async def open_cluster_watch(settings: KafkaSettings, partition_count: int) -> AsyncIterator[ClusterWatch]:
    async with open_reader(settings) as reader:
        watch = ClusterWatch(reader, settings, partition_count)
        # The topics have just been made sure of, but one broker may not have heard yet.
        while not watch.shapes or watch.problem():
            await watch.refresh()
            await asyncio.sleep(_FRESH_SECONDS if watch.problem() else 0)
        yield watch
