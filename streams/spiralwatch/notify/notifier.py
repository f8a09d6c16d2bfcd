"""The loop: read to the end of the topic, deliver what is due, and only then commit."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp
from aiokafka.errors import KafkaError
from pydantic import ValidationError

from spiralwatch.kafka.alert_log import AlertLog, Commit, Entry, open_alert_log
from spiralwatch.kafka.settings import KafkaSettings
from spiralwatch.kafka.signal_records import Place
from spiralwatch.kafka.topics import require_access
from spiralwatch.model.signals import Alert
from spiralwatch.notify.dispatcher import LAPSE_SECONDS, Bookmark, Dispatcher
from spiralwatch.notify.metrics import ONLY_RECEIVER, DeliveryMetrics
from spiralwatch.notify.receivers import Receiver, Undelivered, post
from spiralwatch.text.secrets import Masker

_TICK_SECONDS = 0.25
_STALL_SECONDS = 600
_RECOMMIT_SECONDS = 3600  # Kafka forgets offsets that are not renewed


class Notifier:
    """Serves one receiver, from a place of its own in the topic. `name` tells it apart from others."""

    def __init__(
        self,
        kafka: KafkaSettings,
        receiver: Receiver,
        dispatcher: Dispatcher,
        say: Callable[[str], None],
        metrics: DeliveryMetrics | None = None,
        name: str | None = None,
    ) -> None:
        self._kafka = kafka
        self._receiver = receiver
        self._dispatcher = dispatcher
        self._name, self._prefix = name or ONLY_RECEIVER, f"{name}: " if name else ""
        # Our own lines quote no secret, but they pass on Kafka's errors. The last net would take ids.
        mask = Masker(None, last_net=False)
        self._say: Callable[[str], None] = lambda line: say(self._prefix + mask.text(line))
        self._metrics = metrics or DeliveryMetrics()
        self._metrics.add_receiver(self._name)
        self._resumed: dict[int, tuple[int, Bookmark]] = {}
        self._has_caught_up = False
        self._committed: dict[int, Commit] = {}
        self._committed_at = self._retry_at = self._alive_at = time.monotonic()
        self._failures = self._pending = 0
        self._kafka_trouble: str | None = "starting"
        self._receiver_trouble: str | None = None

    async def run(self, stop: asyncio.Event) -> None:
        """Once `stop` is set, all that has been read is delivered and committed."""
        await require_access(self._kafka)
        opening = open_alert_log(self._kafka, self._say, self._kafka.notifier_group)
        async with opening as log, aiohttp.ClientSession() as http:
            log.on_replaced = self._forget
            await self._resume(log, stop)
            while await self._tick(stop):
                await self._round(log, http, await self._read(log))
            if not self._kafka_trouble:
                await self._round(log, http, None, is_last=True)

    def stall(self) -> str | None:
        has_stalled = time.monotonic() - self._alive_at > _STALL_SECONDS
        return f"{self._prefix}the loop has stalled" if has_stalled else None

    def trouble(self) -> str | None:
        trouble = self._kafka_trouble or self._receiver_trouble
        return trouble and self._prefix + trouble

    async def _tick(self, stop: asyncio.Event) -> bool:
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
        self._alive_at = time.monotonic()
        return not stop.is_set()

    async def _resume(self, log: AlertLog, stop: asyncio.Event) -> None:
        topic, group = self._kafka.topics.alerts, self._kafka.notifier_group
        while not await log.attach():
            self._note_kafka(f"waiting for a worker to create {topic}")
            if not await self._tick(stop):
                return
        ends, places = await log.ends(), {}
        for partition, commit in (await log.committed(group)).items():
            if commit.offset > ends.get(partition, -1):  # it was made in a log that has been replaced
                continue
            try:
                bookmark = Bookmark.model_validate_json(commit.note)
            except ValidationError:  # an administrator has reset the offset
                bookmark = Bookmark(replay_from=commit.offset)
            self._resumed[partition] = commit.offset, bookmark
            self._dispatcher.resume(partition, commit.offset, bookmark)
            places[partition] = Place(bookmark.replay_from, bookmark.high_water)
        await log.resume(places)
        self._say(f"following {topic} as the group {group}")

    def _forget(self, partition: int) -> None:
        self._say(f"partition {partition} of {self._kafka.topics.alerts} was replaced; reading it afresh")
        self._resumed.pop(partition, None)
        self._dispatcher.forget(partition)

    async def _round(
        self, log: AlertLog, http: aiohttp.ClientSession, trouble: str | None, *, is_last: bool = False
    ) -> None:
        # Without Kafka, what is open is still resent.
        if self._has_caught_up and time.monotonic() >= self._retry_at:
            await self._deliver(http, is_last)
        self._metrics.set_backlog(
            self._name, pending=self._pending, open_spirals=self._dispatcher.open_spirals
        )
        self._note_kafka(trouble or await self._commit(log))

    async def _read(self, log: AlertLog) -> str | None:
        try:
            async for entry in log.read_to_end():
                self._take(entry)
                self._alive_at = time.monotonic()
        except KafkaError as error:
            return f"cannot read from Kafka, and will try again: {error}"
        self._has_caught_up = True
        return None

    def _take(self, entry: Entry) -> None:
        partition, offset, published, heard = entry
        now, resumed = time.time(), self._resumed.get(partition)
        if resumed and offset < resumed[0]:
            self._dispatcher.recall(heard, partition, offset, published, now, resumed[1])
            return
        # A new group reads the whole topic, where nothing has cleared the old alerts that stand alone.
        is_history = not self._resumed and not self._has_caught_up and published + LAPSE_SECONDS < now
        if not (is_history and isinstance(heard, Alert) and heard.episode_id is None):
            self._dispatcher.hear(heard, partition, offset, published, now)

    async def _deliver(self, http: aiohttp.ClientSession, is_last: bool) -> None:
        now = time.time()
        due = self._dispatcher.due(now, is_last=is_last)
        self._pending = len(due)
        try:
            for notices, body in self._receiver.requests(due, now):
                if body is not None:
                    await post(http, self._receiver, notices, body)
                    self._failures, self._alive_at = 0, time.monotonic()
                for notice in notices:
                    self._dispatcher.delivered(notice, now)
                    if body is not None:
                        self._metrics.count_delivery(notice, self._name)
                self._pending -= len(notices)
        except Undelivered as failure:
            self._failures += 1
            self._metrics.count_failure(self._name)
            pause = failure.pause(self._failures)
            self._retry_at = time.monotonic() + pause
            self._receiver_trouble = f"cannot deliver: {failure}"
            self._say(f"cannot deliver ({failure}); trying again in {pause:g} s")
        else:
            self._failures, self._receiver_trouble = 0, None

    async def _commit(self, log: AlertLog) -> str | None:
        places = log.places()
        bookmarks = self._dispatcher.bookmarks(places) or {}
        commits = {n: Commit(places[n].position, mark.model_dump_json()) for n, mark in bookmarks.items()}
        is_old = time.monotonic() - self._committed_at > _RECOMMIT_SECONDS
        if commits and (commits != self._committed or is_old):
            try:
                await log.commit(commits)
            except KafkaError as error:
                return f"cannot commit to Kafka, and will try again: {error}"
            self._committed, self._committed_at = commits, time.monotonic()
        return None

    def _note_kafka(self, trouble: str | None) -> None:
        if trouble and trouble != self._kafka_trouble:
            self._say(trouble)
        self._kafka_trouble = trouble
