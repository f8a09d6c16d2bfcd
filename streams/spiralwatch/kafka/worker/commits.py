"""One assignment's committed offsets and their notes. All commits pass here, so none drops a note."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aiokafka import ConsumerRecord, TopicPartition

from spiralwatch.kafka.worker.cluster import ClusterWatch
from spiralwatch.kafka.worker.commit_notes import Note, Span
from spiralwatch.kafka.worker.consumer import BatchConsumer, Commits

SINGLES = 100
"""After a death, how many records are replayed one by one on no other evidence. Each costs a checkpoint."""
RETRIAL_SECONDS = (1.5, 2.5)
"""When, after a take-over, a record that one worker has died on is tried again.

Whatever kills workers as they start, or on a timer, then falls on that record no more than on any other.
"""
_PAUSE_SECONDS = 0.05
_CLOSE_SECONDS = 2


@dataclass(slots=True)
class _Entry:
    offset: int
    note: Note
    recreations: int
    replay_end: int = 0
    """The last owner may have died on any record before this."""
    singles: int = 0


class Committer:
    def __init__(self, consumer: BatchConsumer, cluster: ClusterWatch) -> None:
        self._consumer = consumer
        self._cluster = cluster
        self._entries: dict[TopicPartition, _Entry] = {}
        self._is_open = False
        self._running: TopicPartition | None = None
        self._retrial_at = 0.0

    async def load(self, epoch: int, sources: Collection[TopicPartition]) -> None:
        """Read what the last owners left. The cluster's shapes must be fresh."""
        shapes = {tp: self._cluster.shapes[tp.topic] for tp in sources}
        commits, unread = await self._consumer.group_commits(list(sources)), []
        for tp, (topic_id, _, recreations) in shapes.items():
            offset, text = commits.get(tp, (None, ""))
            note = Note.read(text)
            if offset is None or (topic_id and note.topic_id not in ("", topic_id)):
                offset, note = 0, Note(closed=True)
                unread.append(tp)
            note.topic_id = topic_id
            self._entries[tp] = _Entry(offset, note, recreations)
        await self._consumer.move_to(epoch, dict.fromkeys(unread, 0))
        if dropped := [tp for tp, entry in self._entries.items() if not entry.note.closed]:
            self._plan_replay(
                await self._cluster.heeding_changes(
                    lambda: self._consumer.highwaters(*filter(self.holds, dropped))
                )
            )
        self._retrial_at = time.monotonic() + random.uniform(*RETRIAL_SECONDS)

    def holds(self, tp: TopicPartition) -> bool:
        """False once its topic has been recreated: what is fetched then is from the middle of another log."""
        shape = self._cluster.shapes[tp.topic]
        return shape.recreations == self._entries[tp].recreations and tp.partition < shape.partitions

    async def open(self) -> None:
        """Before the first record, see to it that a death would show."""
        if not self._is_open:
            self._is_open = True
            for entry in self._entries.values():
                entry.note.closed = False
            await self._write(self._entries)

    async def close(self) -> None:
        """Spare the next owner its caution. That is not worth waiting out an outage for."""
        if self._is_open:
            for entry in self._entries.values():
                entry.note.closed = entry.offset >= entry.replay_end
            with suppress(TimeoutError):
                await asyncio.wait_for(self._write(self._entries), _CLOSE_SECONDS)

    async def commit(self, offsets: Mapping[TopicPartition, int]) -> bool:
        """False if the group has moved on."""
        for tp, offset in offsets.items():
            self._entries[tp].offset = offset
            self._entries[tp].note.forget_before(offset)
        return await self._write(offsets, self._consumer.commit_offsets)

    async def confirm_ownership(self, tp: TopicPartition) -> bool:
        """Commit what is committed already, which the group allows only to a current member."""
        return await self._write([tp])

    def chunks(
        self, tp: TopicPartition, records: Sequence[ConsumerRecord]
    ) -> Iterable[Sequence[ConsumerRecord]]:
        entry = self._entries[tp]
        if not self.is_replay(tp, records):
            return [records]
        singles, entry.singles = entry.singles, max(0, entry.singles - len(records))
        return entry.note.chunks(records, singles)

    def is_replay(self, tp: TopicPartition, chunk: Sequence[ConsumerRecord]) -> bool:
        return bool(chunk[0].offset < self._entries[tp].replay_end)

    def is_fatal(self, tp: TopicPartition, chunk: Sequence[ConsumerRecord]) -> bool:
        return self._entries[tp].note.is_fatal(chunk[0].offset)

    async def begin(
        self, tp: TopicPartition, chunk: Sequence[ConsumerRecord], is_owned: Callable[[], bool]
    ) -> bool:
        """End the last chunk, and note this one if it is part of a replay. False if it must not be taken."""
        entry, first = self._entries[tp], chunk[0].offset
        if not self.is_replay(tp, chunk):
            return await self.end()
        while first in entry.note.deaths and time.monotonic() < self._retrial_at and is_owned():
            await self.end()
            await asyncio.sleep(_PAUSE_SECONDS)
        return is_owned() and await self._run(tp, (first, chunk[-1].offset))

    async def end(self) -> bool:
        """Call it before waiting for anything, so that a kill during the wait is put down to no record."""
        return self._running is None or await self._run(None, None)

    async def _run(self, tp: TopicPartition | None, span: Span | None) -> bool:
        last, self._running = self._running, tp
        if last and (note := self._entries[last].note).running:
            note.acquit(note.running)
            note.running = None
        if tp:
            self._entries[tp].note.running = span
        return await self._write({one for one in (last, tp) if one})

    def _plan_replay(self, ends: Mapping[TopicPartition, int]) -> None:
        """The shortest backlogs choose first, and leave what they do not need to the others."""
        backlogs = sorted((max(0, end - self._entries[tp].offset), tp) for tp, end in ends.items())
        left = SINGLES
        for done, (backlog, tp) in enumerate(backlogs):
            entry = self._entries[tp]
            entry.replay_end, entry.singles = ends[tp], min(backlog, left // (len(backlogs) - done))
            left -= entry.singles

    async def _write(
        self, tps: Collection[TopicPartition], send: Callable[[Commits], Awaitable[bool]] | None = None
    ) -> bool:
        def commits() -> Commits:
            entries = {tp: self._entries[tp] for tp in tps if self.holds(tp)}
            return {tp: (entry.offset, entry.note.write()) for tp, entry in entries.items()}

        return await self._cluster.heeding_changes(lambda: (send or self._consumer.commit_notes)(commits()))
