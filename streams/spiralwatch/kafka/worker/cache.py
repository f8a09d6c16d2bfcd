"""A write-back cache of one partition's sessions, in front of its shard of the session table.

The shard holds bytes, and only those that the changelog has acknowledged. Records change the decoded sessions
here. At a checkpoint, `take_changes` gives what to write, and `confirm_changes` passes it on to the shard.
"""

from collections.abc import Callable, Iterator
from itertools import islice

from spiralwatch.core import Session
from spiralwatch.kafka.worker.stored import StoredSession, pack, unpack
from spiralwatch.kafka.worker.table import Shard

MOST_DECODED = 25_000
"""After a checkpoint, shared equally by a worker's partitions. Decoded, a session is 7 times as large."""


class SessionCache:
    def __init__(self, shard: Shard, most_decoded: int) -> None:
        self.decoded: dict[str, StoredSession] = {}
        """Sessions in use, least recently saved first. The others are in the shard alone, as bytes."""
        self.changed: set[str] = set()
        """Those of them that the next checkpoint must write."""
        self.on_saved: Callable[[StoredSession], None] = lambda _stored: None
        self._shard = shard
        self._most_decoded = most_decoded
        self._tombstones: dict[str, int] = {}
        self._unacknowledged: dict[str, bytes] = {}

    def is_unsaved(self, session_id: str) -> bool:
        """Whether the shard is out of date about it."""
        return session_id in self.changed or session_id in self._tombstones

    def peek(self, session_id: str) -> StoredSession | None:
        """Its state, without keeping it decoded. Raises `KafkaProblem` if that cannot be read."""
        return self.decoded.get(session_id) or self._load(session_id)

    def open(self, session_id: str) -> StoredSession:
        """Decode a session that is not in `decoded`, or start it."""
        stored = self.decoded[session_id] = self._load(session_id) or StoredSession(Session(session_id))
        # A session that starts again before its tombstone is written replaces the old one instead.
        self._tombstones.pop(session_id, None)
        return stored

    def delete(self, session_id: str, offset: int) -> None:
        self.decoded.pop(session_id, None)
        self.changed.discard(session_id)
        self._tombstones[session_id] = offset

    def rehearse_packing(self, offset: int) -> Iterator[str]:
        """Pack, to no end, each session that has changed from `offset` on. Yields its id."""
        for session_id in self.changed:
            if (stored := self.decoded[session_id]).offset >= offset:
                pack(stored)
                yield session_id

    def take_changes(self) -> Iterator[tuple[str, bytes | None, int]]:
        """Records for the changelog: a session's id, its state or None for a tombstone, and its offset."""
        for session_id, offset in self._tombstones.items():
            yield session_id, None, offset
        for session_id in sorted(self.changed, key=lambda name: self.decoded[name].offset):
            stored = self.decoded[session_id]
            raw = self._unacknowledged[session_id] = pack(stored)
            yield session_id, raw, stored.offset
        self.changed.clear()

    def confirm_changes(self) -> None:
        """The changelog has what `take_changes` gave, so the table may have it too."""
        for session_id, offset in self._tombstones.items():
            self._shard.drop(session_id, up_to=offset)
        self._tombstones.clear()
        for session_id, raw in self._unacknowledged.items():
            self._shard.put(session_id, raw)
            self.on_saved(stored := self.decoded.pop(session_id))
            if not (stored.session.ended or (stored.session.group and not stored.session.held_facts)):
                self.decoded[session_id] = stored
        self._unacknowledged.clear()
        saved = (session_id for session_id in self.decoded if session_id not in self.changed)
        for session_id in list(islice(saved, max(0, len(self.decoded) - self._most_decoded))):
            del self.decoded[session_id]

    def _load(self, session_id: str) -> StoredSession | None:
        raw = None if session_id in self._tombstones else self._shard.sessions.get(session_id)
        return unpack(raw) if raw else None
