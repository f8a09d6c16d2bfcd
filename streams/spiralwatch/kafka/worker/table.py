"""The session table: stored sessions as bytes, in memory, with one shard for each changelog partition."""

from collections import ChainMap, OrderedDict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import faust
from aiokafka import ConsumerRecord
from faust.stores import memory
from faust.types import TP

from spiralwatch.core.status import RETENTION_CLASSES, RetentionClass
from spiralwatch.kafka.wire import POLICY_KEY, read_offset
from spiralwatch.kafka.worker.stored import Summary, summarise


class Shard:
    """Holds only what the changelog has acknowledged, so it stays true whoever owned it meanwhile."""

    def __init__(self) -> None:
        self.sessions: dict[str, bytes] = {}
        self.queues: dict[RetentionClass, OrderedDict[str, None]] = {
            name: OrderedDict() for name in RETENTION_CLASSES
        }
        """Session ids in the order written, which puts the idlest first."""
        self.timed: set[str] = set()
        self.policy: bytes | None = None
        self._policy_offset = -1
        self.live = 0
        self.spiralling = 0
        self.restored_to = -1
        """The last changelog offset read."""
        self._deleted_at: dict[str, int] = {}

    def put(self, session_id: str, raw: bytes) -> None:
        """Keep whichever state has seen more, since a frozen worker may wake and write an older one."""
        new = summarise(raw)
        if new.offset > self._deleted_at.get(session_id, -1) and self.drop(session_id, up_to=new.offset):
            self.sessions[session_id] = raw
            self.queues[new.retention_class][session_id] = None
            if new.timed:
                self.timed.add(session_id)
            self.live += new.live
            self.spiralling += new.spiralling

    def put_policy(self, offset: int, raw: bytes) -> None:
        if offset >= self._policy_offset:
            self._policy_offset, self.policy = offset, raw

    def restore(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            session_id = (record.key or b"").decode(errors="replace")
            if record.key == POLICY_KEY and record.value:
                self.put_policy(read_offset(record.headers) or 0, record.value)
            elif record.value is not None:
                self.put(session_id, record.value)
            elif (offset := read_offset(record.headers)) is not None and self.drop(session_id, up_to=offset):
                self._deleted_at[session_id] = max(offset, self._deleted_at.get(session_id, -1))
            self.restored_to = record.offset

    def newest(self) -> Summary | None:
        """The session that was written last."""
        lasts = (next(reversed(queue)) for queue in self.queues.values() if queue)
        return max((summarise(self.sessions[session_id]) for session_id in lasts), default=None)

    def forget_tombstones(self) -> None:
        self._deleted_at.clear()

    def drop(self, session_id: str, *, up_to: int) -> bool:
        """Remove the session. False, and nothing removed, if it has seen a later offset."""
        if (raw := self.sessions.get(session_id)) is not None:
            old = summarise(raw)
            if old.offset > up_to:
                return False
            del self.sessions[session_id]
            del self.queues[old.retention_class][session_id]
            self.timed.discard(session_id)
            self.live -= old.live
            self.spiralling -= old.spiralling
        return True


class SessionStore(memory.Store[str, bytes]):
    """Unlike Faust's memory store, it forgets a partition as soon as another worker is given it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.shards: dict[int, Shard] = {}

    async def on_rebalance(self, assigned: set[TP], *_: Any, **__: Any) -> None:
        changelog = self.table.changelog_topic.get_topic_name()
        numbers = [tp.partition for tp in assigned if tp.topic == changelog]
        self.shards = {number: self.shards.get(number) or Shard() for number in numbers}
        self.data = ChainMap(*(shard.sessions for shard in self.shards.values()))

    def persisted_offset(self, tp: TP) -> int:
        return self.shards[tp.partition].restored_to

    async def on_recovery_completed(self, active_tps: set[TP], standby_tps: set[TP]) -> None:
        for shard in self.shards.values():
            shard.forget_tombstones()


class SessionTable(faust.Table[str, bytes]):
    @cached_property
    def data(self) -> SessionStore:  # type: ignore[override]
        return SessionStore("memory://", self.app, self, loop=self.loop)
