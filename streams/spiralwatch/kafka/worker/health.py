"""Ends a worker that would otherwise sit alive and idle. A broker outage is no reason: it is waited out."""

import asyncio
import faulthandler
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError, TopicAuthorizationFailedError

from spiralwatch.kafka.connection import open_admin
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.layout import MAX_RECORD_BYTES
from spiralwatch.kafka.metadata import topic_configs, topic_states
from spiralwatch.kafka.retry import with_retries
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.topics import status_fault
from spiralwatch.kafka.worker.consumer import BatchConsumer
from spiralwatch.kafka.worker.takeover import start_afresh

TICK_SECONDS = 1.0
UNHEALTHY_TICKS = 30
FATAL_TICKS = 60
REBALANCE_TICKS = 60
"""Added during a rebalance, in which the group may wait this long for another member."""
BLOCKED_SECONDS = 300

_ANSWER_SECONDS = 5
_GRANT = "grant it the worker ACLs that `spiralwatch topics` prints"


class ClusterWatch:
    """A second opinion on the cluster, from a client that takes no part in the group.

    It tells an outage, which is waited out, from a stall, which is not. It also notices a topic that has
    gone, which the consumer would retry or ignore for ever.
    """

    def __init__(self, admin: AIOKafkaAdminClient, settings: KafkaSettings) -> None:
        self.available = True
        """Whether, when last asked, the group had a coordinator and every partition a leader."""
        self._admin = admin
        self._settings = settings
        self._missing: set[str] = set()
        self._watched = [name for name in settings.topics.all() if name != settings.topics.status]

    async def record_limit(self) -> int:
        """The largest batch that the events topic takes, in bytes."""
        topic = self._settings.topics.events
        config = (await topic_configs(self._admin, [topic])).get(topic, {})
        return int(config.get("max.message.bytes", MAX_RECORD_BYTES))

    async def adopt_status_topic(self) -> str | None:
        """Why it cannot be written. If it can, it is from now on as necessary as any other topic."""
        fault = await with_retries(lambda: status_fault(self._admin, self._settings))
        if fault is None:
            self._watched.append(self._settings.topics.status)
        return fault

    async def check(self) -> None:
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                states = await topic_states(self._admin, self._watched)
                await self._admin.find_coordinator(self._settings.group)
        except GroupAuthorizationFailedError:
            raise
        except (KafkaError, OSError):
            self.available = False
            return
        self.available = all(state.ready for state in states.values())
        if hidden := [name for name, state in states.items() if state.hidden]:
            raise TopicAuthorizationFailedError(set(hidden))
        missing = {name for name, state in states.items() if state.missing}
        # Twice running, since one broker may hear of a new topic later than the others.
        if gone := missing & self._missing:
            topics = self._settings.topics
            cure = start_afresh(topics) if topics.events in gone else "restart the worker to create it again"
            raise KafkaProblem(f"the topic {', '.join(sorted(gone))} has been deleted; {cure}")
        self._missing = missing


@asynccontextmanager
async def open_cluster_watch(settings: KafkaSettings) -> AsyncIterator[ClusterWatch]:
    async with open_admin(settings) as admin:
        yield ClusterWatch(admin, settings)


def explain_denial(error: BaseException, settings: KafkaSettings) -> KafkaProblem | None:
    """The cause and the cure, if a missing permission lies behind the error."""
    denial = error.__cause__ if isinstance(error, KafkaProblem) else error
    if isinstance(denial, GroupAuthorizationFailedError):
        return KafkaProblem(f"this principal lacks Read on the group {settings.group}; {_GRANT}")
    if not isinstance(denial, TopicAuthorizationFailedError):
        return None
    if denial is not error:
        return KafkaProblem(f"{str(error).partition(';')[0]}; this principal lacks a permission, so {_GRANT}")
    named = denial.args[0] if denial.args else "that it uses"
    topics = ", ".join(sorted(named)) if isinstance(named, set) else named
    return KafkaProblem(f"this principal lacks Read on the topic {topics}; {_GRANT}")


class Watchdog:
    def __init__(self, consumer: BatchConsumer, cluster: ClusterWatch) -> None:
        self._consumer = consumer
        self._cluster = cluster
        self._progress = -1
        # Ticks and not seconds, so that a process that was frozen does not take that for a stall.
        self._idle_ticks = 0

    def problem(self) -> str | None:
        return self._stall(UNHEALTHY_TICKS)

    async def watch(self) -> NoReturn:
        try:
            while True:
                # This timer needs no Python thread, so it fires even if the event loop never runs again.
                faulthandler.dump_traceback_later(BLOCKED_SECONDS, exit=True)
                await asyncio.sleep(TICK_SECONDS)
                self.tick()
        finally:
            faulthandler.cancel_dump_traceback_later()

    def tick(self) -> None:
        stuck = self._cluster.available and self._consumer.progress == self._progress
        self._idle_ticks = self._idle_ticks + 1 if stuck else 0
        self._progress = self._consumer.progress
        if stall := self._stall(FATAL_TICKS):
            raise KafkaProblem(
                f"{stall}, though the brokers answer; restart the worker, with --verbose if it happens again"
            )

    def _stall(self, ticks: int) -> str | None:
        if self._consumer.is_open:
            return "the consumer has stalled" if self._idle_ticks >= ticks else None
        return "a rebalance has stalled" if self._idle_ticks >= ticks + REBALANCE_TICKS else None
