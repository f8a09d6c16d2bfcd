"""A door to Kafka: events go to the workers, and what is known of sessions comes from their signals."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from sqlite3 import Connection

from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.model.api import SessionVerdict
from spiralwatch.model.events import Event
from spiralwatch.model.signals import Signal
from spiralwatch.server.backend import Backend, Retention, SessionView, Unavailable, is_step
from spiralwatch.server.database import Database, open_database
from spiralwatch.server.kafka_clients import RequestSender, SignalFollower
from spiralwatch.server.signal_log import SignalLog, append_signals, position_of, prune_signals
from spiralwatch.server.standing import Standing, certain_cause

VERDICT_SECONDS = 2
_SWEEP_SECONDS = 2

_log = logging.getLogger("spiralwatch.serve")


class KafkaBackend:
    def __init__(
        self, sender: RequestSender, follower: SignalFollower, database: Database, retention: Retention
    ) -> None:
        self.signals = SignalLog(database)
        self._sender = sender
        self._follower = follower
        self._database = database
        self._retention = retention
        self._standings: OrderedDict[str, Standing] = OrderedDict()  # the idlest first
        self._problem: str | None = None

    async def submit(self, events: Sequence[Event], *, verdicts: bool) -> list[SessionVerdict]:
        if self._problem:
            raise Unavailable(self._problem)
        latest = {event.session_id: event for event in events}
        awaited = {event.session_id: event for event in events if certain_cause(event)}
        heard = {name: self._standing(name).heard for name in awaited}
        await self._sender.deliver(events)
        if verdicts:
            await self._wait_for_signals(awaited, heard)
        for event in events:
            self._note(event)
        return [self._standing(name).view().verdict for name in latest] if verdicts else []

    async def session(self, session_id: str) -> SessionView:
        return self._standing(session_id).view()

    async def paused(self) -> list[SessionView]:
        return [one.view() for one in self._standings.values() if one.halted or one.held or one.waiting]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow())
            tasks.create_task(self._sweep_often())

    def problem(self) -> str | None:
        return self._problem

    async def hear(self, signals: list[Signal]) -> None:
        if signals:
            for signal in await self._database.run(lambda db: _append_new(db, signals)):
                self._touch(signal.session_id).hear(signal)
            self.signals.announce()

    async def _wait_for_signals(self, awaited: dict[str, Event], heard: dict[str, int]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(VERDICT_SECONDS):
                for name, event in awaited.items():
                    while not self._standing(name).covers(event, heard[name]):
                        await self.signals.news().wait()

    def _note(self, event: Event) -> None:
        """Learn what no signal tells: that a session is still going, or that it ended quietly."""
        if event.session_id in self._standings:
            standing = self._touch(event.session_id)
            standing.steps_after_halt += standing.halted and is_step(event)
            if event.type == "session_end":
                standing.end(event.event_id)

    def _standing(self, session_id: str) -> Standing:
        return self._standings.get(session_id) or Standing(session_id)

    def _touch(self, session_id: str) -> Standing:
        standing = self._standings[session_id] = self._standing(session_id)
        standing.seen_at = time.monotonic()
        self._standings.move_to_end(session_id)
        if len(self._standings) > self._retention.max_sessions:
            idlest_free = (name for name, other in self._standings.items() if not other.halted)
            del self._standings[next(idlest_free, next(iter(self._standings)))]
        return standing

    async def _follow(self) -> None:
        while True:
            await self.hear(await self._follower.poll())

    async def _sweep_often(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            idle_before = time.monotonic() - self._retention.idle_seconds
            while self._standings and next(iter(self._standings.values())).seen_at < idle_before:
                self._standings.popitem(last=False)
            await self._database.run(lambda db: prune_signals(db, self._retention.signal_seconds))
            problem = None if await self._follower.is_reachable() else "cannot reach Kafka"
            if problem != self._problem:
                _log.warning("%s", problem or "Kafka answers again")
            self._problem = problem


def _append_new(db: Connection, signals: list[Signal]) -> list[Signal]:
    """A worker may publish a signal twice. With no event id or time, though, equal ids prove nothing."""
    new = []
    for signal in signals:
        if not ((signal.event_id or signal.time) and position_of(db, signal.signal_id)):
            append_signals(db, [signal])
            new.append(signal)
    return new


@asynccontextmanager
async def open_on_kafka(settings: KafkaSettings, retention: Retention) -> AsyncIterator[Backend]:
    """Ready only when it has read the signal topics through, so that no halt is missed."""
    settings = replace(settings, role=Role.SERVE)
    async with (
        open_database(None) as database,
        RequestSender(settings) as sender,
        SignalFollower(settings, from_beginning=True, notify=_log.warning) as follower,
    ):
        backend = KafkaBackend(sender, follower, database, retention)
        async for signals in follower.backlog():
            await backend.hear(signals)
        yield backend
