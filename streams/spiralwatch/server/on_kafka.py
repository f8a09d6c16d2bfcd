"""A door to Kafka: events go to the workers, and their statuses and signals are copied to SQLite."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from aiokafka.errors import KafkaError, KafkaTimeoutError

from spiralwatch.core import Engine, Session
from spiralwatch.core.timers import Uptime
from spiralwatch.history.totals import choose_cost_labels
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internal_records import Overdue
from spiralwatch.kafka.metadata import topic_states
from spiralwatch.kafka.policy_log import open_policy_log
from spiralwatch.kafka.reader import open_reader
from spiralwatch.kafka.roles import Role
from spiralwatch.kafka.sender import EventTooLarge, RequestSender
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import SignalRecords
from spiralwatch.kafka.status_feed import Backlog, StatusFeed
from spiralwatch.kafka.wire import SERVED
from spiralwatch.model.events import Event
from spiralwatch.model.live_policy import PolicyHistory, Proposal
from spiralwatch.model.masking import Masking
from spiralwatch.model.policy_api import ChangeReceipt
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.backend import Backend, Reply, Unavailable
from spiralwatch.server.database import Database
from spiralwatch.server.history_upkeep import Keeping, tidy_often
from spiralwatch.server.refusal import Refusal
from spiralwatch.server.signal_log import prune_signals
from spiralwatch.server.topic_copy import Read, TopicCopy, open_copy

VERDICT_SECONDS = 2
STEP_VERDICT_SECONDS = 1
"""For events other than iterations and commands. It is less than a hook will wait."""
POLICY_SECONDS = 8
"""How long a change of policy waits to hear that every partition has taken it up."""
_COPIED_AT_ONCE = 2000
_CHECK_SECONDS = 2
_CONFIRM_SECONDS = 0.5
_ANSWER_SECONDS = 5
_NUMBERS = re.compile(r"[\d,]")
_UNREACHABLE = "cannot reach Kafka"
_REREADING = "Kafka's topics have been replaced, and are being read again"

_UNJUDGING = Engine()
"""Only for the status of a session that is unknown."""

_log = logging.getLogger("spiralwatch.serve")

_Updates = asyncio.Queue[tuple[int, SessionStatus | None]]
"""Of one session: a source offset, and the status that stood after it."""


class KafkaBackend(Backend):
    def __init__(
        self, database: Database, settings: KafkaSettings, keeping: Keeping, masking: Masking | None = None
    ) -> None:
        """With `masking`, events are masked before they are sent."""
        super().__init__(database, mask_content=masking is not None)
        self._own_masking = masking or Masking()
        self._masking: tuple[object, Masking] = None, self._own_masking
        self._replaced: set[str] = set()
        self.connections = AsyncExitStack()
        self._settings = settings
        self._keeping = keeping
        self._listeners: dict[str, list[_Updates]] = {}
        self._problem: str | None = None
        self._is_stale = True

    async def connect(self) -> None:
        """Returns once the topics have been read through, so that no halt is missed."""
        settings, topics, enter = self._settings, self._settings.topics, self.connections.enter_async_context
        self._sender = await enter(RequestSender(settings))
        self._reader = await enter(open_reader(settings, deadline=_ANSWER_SECONDS))
        self._topics = (topics.alerts, topics.advice, topics.status)
        if missing := await self._reader.assign(*self._topics):
            raise KafkaProblem(f"the topic {missing[0]} does not exist; check --namespace")
        self._cluster_id = await self._ask_cluster_id()
        self._policy_log = await enter(open_policy_log(settings, _log.warning))
        await self._policy_log.catch_up()
        states = await topic_states(self._reader.admin, (topics.alerts, topics.advice))
        log_ids = {name: f"{self._cluster_id}/{state.id}" for name, state in states.items()}
        self._feed = StatusFeed(_log.warning)
        self._copy = TopicCopy(topics, log_ids, self._feed)
        places = await self.database.run(lambda db: self._copy.start(db, self._replaced))
        self._replaced.clear()
        self._records = SignalRecords(self._reader)
        self._records.on_replaced = lambda tp: self._replaced.add(tp.topic)
        await self._records.resume(places)
        backlog = Backlog()
        async for batch in self._records.read_to_end():
            read = self._copy.sort(batch, self._records.places())
            backlog.add(read.updates)
            await self._store(read._replace(updates=()))
        while backlog:
            some = [backlog.popitem()[1] for _ in range(min(len(backlog), _COPIED_AT_ONCE))]
            await self._store(Read(updates=[update for updates in some for update in updates]))
        self._feed.is_live, self._is_stale, self._problem = True, False, None

    @property
    def policy_history(self) -> PolicyHistory:
        return self._policy_log.history

    @property
    def masking(self) -> Masking:
        """Only this table is read, so a server needs none of the policy's plug-ins."""
        settings = self.policy_history.live.settings
        if settings is not self._masking[0]:
            with suppress(ValueError):  # which the workers report
                table = settings.get("masking", {}) if settings is not None else self._own_masking
                self._masking = settings, Masking.model_validate(table)
        return self._masking[1]

    @property
    def _engine(self) -> Engine:
        return _UNJUDGING

    async def change_policy(self, propose: Proposal) -> ChangeReceipt:
        try:
            revision = await self._policy_log.append(self._sender, propose)
        except (KafkaProblem, KafkaError, OSError) as error:
            raise Unavailable(f"{error or _UNREACHABLE}; see the revisions before you try again") from None
        change = self.policy_history.entry(revision)
        with suppress(TimeoutError):
            async with asyncio.timeout(POLICY_SECONDS):
                while self.policy_pending(revision):  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
        return ChangeReceipt(change=change, pending=self.policy_pending(revision))

    def policy_pending(self, revision: int) -> str | None:
        return self._feed.policy_pending(self._sender.partitions, revision)

    async def status(self, session_id: str) -> SessionStatus:
        if self._is_stale:
            raise Unavailable(_REREADING)
        return await super().status(session_id)

    def problem(self) -> str | None:
        return self._problem

    def trouble(self) -> str | None:
        return self._problem or self._feed.trouble(self._sender.partitions)

    async def run(self) -> None:
        while True:
            async with asyncio.TaskGroup() as tasks:
                tidying = tidy_often(self.database, self._keeping.history)
                work = (self._follow(), self._follow_policy(), self._confirm_silences(), tidying)
                running = [tasks.create_task(one) for one in work]
                await self._watch()
                for task in running:
                    task.cancel()
            _log.warning("%s", _REREADING)
            self._problem, self._is_stale = _REREADING, True
            while self._is_stale:
                await self.connections.aclose()
                try:
                    await self.connect()
                except (KafkaProblem, KafkaError, OSError) as error:
                    self._problem = str(error) or _UNREACHABLE
                    await asyncio.sleep(_CHECK_SECONDS)

    async def _submit(self, events: Sequence[Event], verdicts: bool) -> list[Reply]:
        if self._problem:
            raise Unavailable(self._problem)
        names = dict.fromkeys(event.session_id for event in events) if verdicts else {}
        with self._listening(names) as heard:
            try:
                offsets = await self._sender.deliver(events, (SERVED, b""), ask_for_replies=verdicts)
            except EventTooLarge as refusal:
                raise Refusal(413, str(refusal)) from None
            except KafkaProblem as problem:
                raise Unavailable(str(problem)) from None
            replies = await self._await_replies(heard, offsets, self._patience(events))
        return [replies.get(name) or Reply(await self.status(name), is_current=False) for name in names]

    def _patience(self, events: Sequence[Event]) -> float:
        if any(event.type in ("iteration", "control") for event in events):
            return VERDICT_SECONDS
        return 0 if self.trouble() else STEP_VERDICT_SECONDS

    @contextmanager
    def _listening(self, session_ids: Iterable[str]) -> Iterator[dict[str, _Updates]]:
        """From before the events are sent, since their statuses can come sooner than their receipts."""
        heard = {name: _Updates() for name in session_ids}
        for name, updates in heard.items():
            self._listeners.setdefault(name, []).append(updates)
        try:
            yield heard
        finally:
            for name, updates in heard.items():
                self._listeners[name].remove(updates)
                if not self._listeners[name]:
                    del self._listeners[name]

    async def _await_replies(
        self, heard: dict[str, _Updates], offsets: dict[str, int], seconds: float
    ) -> dict[str, Reply]:
        replies, deadline = {}, asyncio.get_running_loop().time() + seconds
        for name, updates in heard.items():
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    offset, status = await updates.get()
                    while offset < offsets[name]:
                        offset, status = await updates.get()
                    replies[name] = Reply(status or self._engine.status(Session(name)))
        return replies

    async def _follow(self) -> None:
        while True:
            try:
                batch = await self._records.poll()
                await self._store(self._copy.sort(batch, self._records.places()))
            except KafkaError as error:
                if not error.retriable and not isinstance(error, KafkaTimeoutError):
                    raise
                await asyncio.sleep(_CHECK_SECONDS)

    async def _follow_policy(self) -> None:
        while True:
            await asyncio.sleep(_CHECK_SECONDS / 2)
            with suppress(KafkaError, OSError):  # an outage, which `_watch` reports
                await self._policy_log.catch_up()

    async def _confirm_silences(self) -> None:
        """Of the sessions that workers ask about, those that could have been heard for all that time."""
        uptime = Uptime(time.time_ns() // 1_000_000)
        while True:
            await asyncio.sleep(_CONFIRM_SECONDS)
            uptime.note(now := time.time_ns() // 1_000_000, is_up=not self._problem)
            silent = (one for one in self._feed.take_quiet() if one.patience_ms <= now - uptime.since)
            records = [
                Overdue(one.session_id, one.last_offset, one.state_topic, one.patience_ms) for one in silent
            ]
            with suppress(KafkaProblem):  # they ask again
                await self._sender.write((one.session_id, one.encode(), []) for one in records)

    async def _store(self, read: Read) -> None:
        signals, updates = read.signals, read.updates
        if not (signals or updates):
            return
        statuses = await self.database.run(lambda db: self._copy.store(db, read))
        for update, status in zip(updates, statuses, strict=True):
            for listener in self._listeners.get(update.session_id, ()):
                listener.put_nowait((update.offset, status))
        self.changes.announce(chain(signals, filter(None, statuses)))
        if signals:
            self.signals.announce()

    async def _watch(self) -> None:
        """Returns once the topics are no longer those that were copied."""
        was_missing, said = False, None
        while not self._replaced:
            await asyncio.sleep(_CHECK_SECONDS)
            await self.database.run(lambda db: prune_signals(db, self._keeping.signals))
            try:
                is_missing = bool(await self._reader.assign(*self._topics))
                # Twice running, since a broker that has just started may not know every topic yet.
                if (is_missing and was_missing) or await self._ask_cluster_id() != self._cluster_id:
                    return
                if not (was_missing := is_missing):
                    await self._reader.ends()
                    self._problem = None
            except (KafkaError, OSError):
                self._problem = _UNREACHABLE
            trouble = self.trouble()
            if (gist := trouble and _NUMBERS.sub("", trouble)) != said:
                _log.warning("%s", trouble or "Kafka and the workers are well")
                said = gist

    async def _ask_cluster_id(self) -> object:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return (await self._reader.admin.describe_cluster())["cluster_id"]


@asynccontextmanager
async def open_on_kafka(
    settings: KafkaSettings, keeping: Keeping, masking: Masking | None = None, path: Path | None = None
) -> AsyncIterator[Backend]:
    async with open_copy(path) as database:
        await database.run(lambda db: choose_cost_labels(db, keeping.cost_labels))
        backend = KafkaBackend(database, replace(settings, role=Role.SERVE), keeping, masking)
        async with backend.connections:
            await backend.connect()
            yield backend
