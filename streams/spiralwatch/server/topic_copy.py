"""A server's copy of the status and signal topics, stored together with how far it has read them."""

import heapq
import logging
import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from operator import attrgetter
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from aiokafka import TopicPartition

from spiralwatch.history.fold import fold_signals, fold_status, forget_all_statuses, forget_status, was_folded
from spiralwatch.kafka.reader import Batch
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.signal_records import Place, signal_in
from spiralwatch.kafka.status_feed import StatusFeed, StatusUpdate
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.database import Database, UnusableDatabase, open_database
from spiralwatch.server.signal_log import append_signals, delete_signals
from spiralwatch.server.status_store import delete_all_statuses, delete_status, read_status, write_status

Places = dict[TopicPartition, Place]

_log = logging.getLogger("spiralwatch.serve")


class Read(NamedTuple):
    """What one batch held."""

    signals: Sequence[Signal] = ()
    times: Sequence[float] = ()
    """When each signal was published."""
    places: Places | None = None
    """Where reading the signal topics goes on."""
    updates: Sequence[StatusUpdate] = ()


class TopicCopy:
    """For one connection to the cluster."""

    def __init__(self, topics: TopicNames, log_ids: Mapping[str, str], feed: StatusFeed) -> None:
        """`log_ids` tell each signal topic from a namesake that was deleted, or is on another cluster."""
        self._topics = topics
        self._log_ids = log_ids
        self._feed = feed
        self._started = time.time()

    def start(self, db: Connection, replaced: Collection[str]) -> Places:
        """Statuses are read afresh, as their topic is compacted. Signals go on from where they stopped."""
        delete_all_statuses(db)
        forget_all_statuses(db)
        rows = db.execute("SELECT topic, partition, log_id, position, high_water FROM read_positions")
        places = {
            TopicPartition(topic, partition): Place(position, high_water)
            for topic, partition, log_id, position, high_water in rows
            if self._log_ids.get(topic) == log_id and topic not in replaced
        }
        for topic in self._log_ids.keys() - {tp.topic for tp in places}:
            delete_signals(db, of_alerts_topic=topic == self._topics.alerts)
            places[TopicPartition(topic, 0)] = Place(0)  # A position is also what shows whose file this is.
        db.execute("DELETE FROM read_positions")
        self._write_places(db, places)
        return places

    def sort(self, batch: Batch, places: Places) -> Read:
        """One reader has all three topics. Statuses have no source header, so none was taken for a repeat."""
        statuses = (
            one for tp, records in batch.items() if tp.topic == self._topics.status for one in records
        )
        # Merging by time interleaves a session's alerts and advice, and keeps each partition's order.
        others = (records for tp, records in batch.items() if tp.topic in self._log_ids)
        merged = heapq.merge(*others, key=attrgetter("timestamp"))
        read = [(signal, record) for record in merged if (signal := signal_in(record, _log.warning))]
        return Read(
            signals=[signal for signal, _ in read],
            times=[record.timestamp / 1000 for _, record in read],
            places={tp: place for tp, place in places.items() if tp.topic in self._log_ids} if read else None,
            updates=list(self._feed.updates(statuses)),
        )

    def store(self, db: Connection, read: Read) -> list[SessionStatus | None]:
        """Returns the status that stood after each update."""
        append_signals(db, read.signals, read.times)
        for signal, published in zip(read.signals, read.times, strict=True):
            # A topic that is read from its start again may be a copy of the old, as after a move.
            if not was_folded(db, signal, published, before=self._started):
                fold_signals(db, [signal], [published])
        self._write_places(db, read.places or {})
        return self._store_statuses(db, read.updates)

    def _store_statuses(self, db: Connection, updates: Sequence[StatusUpdate]) -> list[SessionStatus | None]:
        latest: dict[str, SessionStatus | None] = {}
        statuses = []
        for update in updates:
            name = update.session_id
            earlier = latest[name] if name in latest else read_status(db, name)
            latest[name] = self._feed.status_after(update, earlier)
            statuses.append(latest[name])
        for name, status in latest.items():
            if status:
                write_status(db, status)
                fold_status(db, status)
            else:
                delete_status(db, name)
                forget_status(db, name)
        return statuses

    def _write_places(self, db: Connection, places: Places) -> None:
        rows = [(*tp, self._log_ids[tp.topic], *place) for tp, place in places.items()]
        db.executemany("INSERT OR REPLACE INTO read_positions VALUES (?, ?, ?, ?, ?)", rows)


@asynccontextmanager
async def open_copy(path: Path | None) -> AsyncIterator[Database]:
    """A file that cannot be used is left alone. Verdicts need only the topics, so the server still runs."""
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(open_database(path, for_kafka=True))
        except UnusableDatabase as refusal:
            if path is None:
                raise
            _log.warning("THE HISTORY IS NOT KEPT, and is on a temporary file until a restart: %s", refusal)
            database = await stack.enter_async_context(open_database(None))
            database.is_stand_in = True
        yield database
