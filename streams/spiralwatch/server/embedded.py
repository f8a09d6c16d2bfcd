"""The whole product in one process: the core, with its sessions and signals in SQLite."""

import asyncio
import logging
import sqlite3
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from prometheus_client import CollectorRegistry

from spiralwatch.core import Engine, UnreadableState
from spiralwatch.core.engines import Engines
from spiralwatch.core.status import Retention
from spiralwatch.core.timers import Uptime
from spiralwatch.formats.policy_file import usable_part
from spiralwatch.history.fold import forget_all_statuses
from spiralwatch.history.totals import choose_cost_labels
from spiralwatch.metrics.recorders import ContentMetrics, DetectionMetrics, counted_faults, missing_part
from spiralwatch.model.events import Event
from spiralwatch.model.live_policy import PolicyHistory, Proposal
from spiralwatch.model.masking import Masking
from spiralwatch.model.policy import Policy
from spiralwatch.model.policy_api import ChangeReceipt
from spiralwatch.model.signals import Signal
from spiralwatch.server.backend import Backend, Reply, Unavailable
from spiralwatch.server.database import SCHEMA_VERSION, Database, open_database
from spiralwatch.server.history_upkeep import Keeping, tidy_often
from spiralwatch.server.policy_store import append_change, read_history
from spiralwatch.server.session_store import Outcome, SqliteSessions
from spiralwatch.server.signal_log import prune_signals
from spiralwatch.server.status_store import delete_all_statuses
from spiralwatch.server.upgrade import add_statuses, fill_history

_MOST_WAITING = 2048  # requests
_GROUP_EVENTS = 2000
_SWEEP_SECONDS = 1

_log = logging.getLogger("spiralwatch.serve")


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


class _Request(NamedTuple):
    events: Sequence[Event]
    arrived: float
    answer: asyncio.Future[Outcome | Unavailable]


class EmbeddedBackend(Backend):
    def __init__(
        self,
        database: Database,
        policy: Policy,
        retention: Retention,
        keeping: Keeping,
        registry: CollectorRegistry,
    ) -> None:
        self._metrics = DetectionMetrics(registry, keeping.cost_labels)
        super().__init__(database)
        self._engines = Engines(Engine(policy, counted_faults(self._metrics, _log)))
        self._history = PolicyHistory()
        self._unusable: str | None = None
        self._timed_by: Engine | None = None
        self._changing = asyncio.Lock()
        self._keeping = keeping
        self._retention = retention
        self._content_metrics = ContentMetrics(registry)
        self._waiting: asyncio.Queue[_Request] = asyncio.Queue(_MOST_WAITING)
        self._unjudged: deque[_Request] = deque()
        self._problem: str | None = None

    @property
    def policy_history(self) -> PolicyHistory:
        return self._history

    @property
    def masking(self) -> Masking:
        return self._engines.policy.masking

    @property
    def _engine(self) -> Engine:
        return self._engines.at(_now_ms())

    @property
    def _store(self) -> SqliteSessions:
        return SqliteSessions(self._engine, self._retention)

    async def load_policy(self) -> None:
        self._history = await self.database.run(read_history)
        self._take_up_policy()

    def _take_up_policy(self) -> None:
        """If it cannot be used, the server must still run, to take the rollback."""
        live, self._unusable = usable_part(self._history.live, self._engines.live)
        self._engines = Engines(self._engines.own, live)
        if self._unusable:
            _log.error("Keeping to the policy before it, since %s", self._unusable)
        elif live.revision:
            _log.info("Revision %d: judging by %s", live.revision, self._engines.describe())

    async def change_policy(self, propose: Proposal) -> ChangeReceipt:
        # Shielded, or a caller that hangs up could leave a change stored and not in force.
        return await asyncio.shield(self._change_policy(propose))

    def policy_pending(self, revision: int) -> str | None:
        return self._unusable

    async def _change_policy(self, propose: Proposal) -> ChangeReceipt:
        async with self._changing:
            change = propose(self._history)
            revision = await self.database.run(lambda db: append_change(db, change))
            self._history.add(change, revision)
            self._take_up_policy()
            return ChangeReceipt(change=self._history.entry(revision), pending=self._unusable)

    async def _submit(self, events: Sequence[Event], verdicts: bool) -> list[Reply]:
        if self._waiting.full():
            raise Unavailable("too many events are waiting to be written")
        request = _Request(events, time.monotonic(), asyncio.get_running_loop().create_future())
        self._waiting.put_nowait(request)
        self._unjudged.append(request)
        outcome = await asyncio.shield(request.answer)
        if isinstance(outcome, Unavailable):
            raise outcome
        return [Reply(status) for status in outcome.statuses] if verdicts else []

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._write_groups())
            tasks.create_task(self._sweep_often())
            tasks.create_task(tidy_often(self.database, self._keeping.history))

    def problem(self) -> str | None:
        return self._problem

    async def _write_groups(self) -> None:
        """The requests that arrive during one commit share the next, and so one flush of the disk."""
        while True:
            group = [await self._waiting.get()]
            size = len(group[0].events)
            while size < _GROUP_EVENTS and not self._waiting.empty():
                group.append(self._waiting.get_nowait())
                size += len(group[-1].events)
            await self._commit(group)
            for _ in group:
                self._unjudged.popleft()

    async def _commit(self, group: list[_Request]) -> None:
        batches = [request.events for request in group]
        try:
            outcomes = await self.database.run(lambda db: self._store.apply(db, batches))
        except sqlite3.Error as error:
            problem = self._note_problem(error)
            for request in group:
                request.answer.set_result(Unavailable(problem))
        except Exception as error:
            await self._isolate(group, error)
        else:
            self._problem = None
            for request, outcome in zip(group, outcomes, strict=True):
                self._metrics.count_events(outcome.events)
                self._content_metrics.count_missing(map(missing_part, request.events))
                self._metrics.count_redeliveries(outcome.redeliveries)
                self._published(outcome.signals, time.monotonic() - request.arrived)
                self.changes.announce([*outcome.statuses, *outcome.others])
                request.answer.set_result(outcome)

    async def _isolate(self, group: list[_Request], error: Exception) -> None:
        """One session that cannot be loaded or stored must not fail other people's requests."""
        if len(group) > 1:
            for request in group:
                await self._commit([request])
            return
        _log.error("Refused a batch of events", exc_info=error)
        cause = str(error) if isinstance(error, UnreadableState) else "see the server's log"
        group[0].answer.set_result(Unavailable(f"cannot store a session: {cause}"))

    async def _sweep_often(self) -> None:
        uptime = Uptime(_now_ms())
        while True:
            uptime.note(_now_ms(), is_up=not (self._problem or self._waiting.full()))
            try:
                if (engine := self._engine) is not self._timed_by:  # a start, a change or the end of a mute
                    await self.database.run(self._store.renew_patience)
                    self._timed_by = engine
                expired, (live, spiralling) = await self.database.run(self._sweep)
                self._published(expired, None)
                await self._announce_silences(uptime.since / 1000)
            except sqlite3.Error as error:
                self._note_problem(error)
            else:
                self._problem = None
                self._metrics.set_sessions(live=live, spiralling=spiralling)
            await asyncio.sleep(_SWEEP_SECONDS)

    async def _announce_silences(self, listening_since: float) -> None:
        """As of the oldest request that waits, since that may hold a session's next event."""
        now = time.time() - (time.monotonic() - self._unjudged[0].arrived if self._unjudged else 0)
        outcome = await self.database.run(lambda db: self._store.announce_silences(db, listening_since, now))
        self._published(outcome.signals, None)
        self.changes.announce(outcome.others)

    def _sweep(self, db: sqlite3.Connection) -> tuple[list[Signal], tuple[int, int]]:
        if self._problem:  # A server that is not ready is sent no events, so it tries a write of its own.
            db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
        prune_signals(db, self._keeping.signals)
        return self._store.expire(db), self._store.census(db)

    def _published(self, signals: Sequence[Signal], delay_seconds: float | None) -> None:
        for signal in signals:
            self._metrics.count_signal(signal, delay_seconds)
        if signals:
            self.signals.announce()

    def _note_problem(self, error: sqlite3.Error) -> str:
        problem = f"cannot write to the database: {error}"
        if problem != self._problem:
            _log.error("%s", problem)
        self._problem = problem
        return problem


@asynccontextmanager
async def open_embedded(
    path: Path, policy: Policy, retention: Retention, keeping: Keeping, registry: CollectorRegistry
) -> AsyncIterator[Backend]:
    async with open_database(path) as database:
        await database.run(lambda db: add_statuses(db, Engine(policy)))
        await database.run(fill_history)
        await database.run(_forget_kafka)
        await database.run(lambda db: choose_cost_labels(db, keeping.cost_labels))
        backend = EmbeddedBackend(database, policy, retention, keeping, registry)
        await backend.load_policy()
        yield backend


def _forget_kafka(db: sqlite3.Connection) -> None:
    """A file that a server on Kafka kept has copies of the workers' statuses, and no sessions behind them."""
    if not db.execute("SELECT 1 FROM sessions").fetchone():
        delete_all_statuses(db)
        forget_all_statuses(db)
