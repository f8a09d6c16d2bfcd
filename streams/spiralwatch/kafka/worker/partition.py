"""One partition of the events topic, for as long as this worker owns it without a break.

It gives each record to the engine with its session, and puts the signals, memos and statuses in the outbox.
Records are read again after a crash, and two offsets make that harmless: a session skips the records that it
has seen, and a signal is dropped if its topic already has it.
"""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aiokafka import ConsumerRecord
from msgspec import Struct

from spiralwatch.core import Engine
from spiralwatch.core.faults import FaultHandler
from spiralwatch.core.memos import Memos
from spiralwatch.core.status import retention_class_of
from spiralwatch.core.verdict import Effect
from spiralwatch.fingerprint.action import Fingerprint
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internal_records import Adopt, Cause, Expire, Internal, Overdue, PostedMemo, Release
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import (
    LOG_APPEND_TIME,
    POLICY_KEY,
    REPLY,
    SERVED,
    Header,
    Source,
    has_header,
    home_partition,
    is_second_copy,
    offset_header,
    origin_headers,
    read_origin,
    read_origin_time,
    source_header,
)
from spiralwatch.kafka.worker.cache import MOST_DECODED, SessionCache
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.policy import PartitionPolicy
from spiralwatch.kafka.worker.status import StatusWriter
from spiralwatch.kafka.worker.stored import StoredSession, may_hide_a_checkpoint, pack, unpack
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.metrics.recorders import missing_part
from spiralwatch.model.codec import encode_signal
from spiralwatch.model.events import Event, ToolAction
from spiralwatch.model.groups import ADDRESS_PREFIXES
from spiralwatch.model.live_policy import LivePolicy
from spiralwatch.model.signals import ALERT_TYPES, Signal, group_of

Entry = tuple[ConsumerRecord, Event | Internal]
_Task = tuple[ConsumerRecord, Event | Expire | Overdue | Release | PostedMemo, Engine]
"""An entry, with the engine that holds at its place in the log."""


class _Output(NamedTuple):
    """What one record gave rise to."""

    record: ConsumerRecord
    signals: Sequence[Signal]
    memos: Memos
    arrived_ms: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def appended_at(record: ConsumerRecord) -> int:
    """A topic on CreateTime holds the sender's word, so there the time of reading stands in."""
    return record.timestamp if record.timestamp_type == LOG_APPEND_TIME else now_ms()


def _raise(_source: str, error: Exception) -> None:
    raise error


def _at_most(arrived_ms: int | None, appended_ms: int) -> int:
    """A time in the future would have a group hold its fact for ever."""
    return appended_ms if arrived_ms is None else min(arrived_ms, appended_ms)


class Partition:
    def __init__(
        self,
        number: int,
        shard: Shard,
        published: Mapping[str, Source],
        *,
        engine: Engine,
        topics: TopicNames,
        outbox: Outbox,
        count: int = 1,
        most_decoded: int = MOST_DECODED,
        on_fault: FaultHandler = _raise,
    ) -> None:
        """`published` is the high-water mark of each output topic, and `count` the number of partitions."""
        self.number = number
        self.shard = shard
        self.cache = SessionCache(shard, most_decoded)
        self.expiring: set[str] = set()
        """Sessions whose `expire` record has been appended, and not yet read back."""
        self.spared: set[str] = set()
        """Idle sessions that stay until their silence has been announced."""
        self.policy = PartitionPolicy(engine, shard.policy)
        self.statuses = StatusWriter(topics.status, number, self.policy.engines.unmuted, outbox)
        self.for_groups: list[_Task] = []
        """What `apply` has left for the group agent."""
        self._on_fault = on_fault
        self._outputs: list[_Output] = []
        self._count = count
        self._wary_of: set[str] = set()
        self._published = published
        self._topics = topics
        self._outbox = outbox

    def apply(self, entries: Sequence[Entry], counts: FetchCounts) -> None:
        """Apply the records that are for sessions, and leave those for groups in `for_groups`.

        If there are any of those, no signal is published until `apply_to_groups` has run too.
        """
        tasks: list[_Task] = []
        for record, content in entries:
            if not isinstance(content, Adopt):
                is_for_group = content.session_id.startswith(ADDRESS_PREFIXES)
                engine = self.policy.engines.at(record.timestamp)  # so a mute ends at one offset, too
                (self.for_groups if is_for_group else tasks).append((record, content, engine))
            elif content.state_topic == self._topics.state:
                self.policy.adopt(content, record.offset)
                self.statuses.engine = self.policy.engines.unmuted
        self._apply(tasks, counts)
        if not self.for_groups:
            self._publish(counts)

    def apply_to_groups(self, counts: FetchCounts) -> None:
        """Sessions and groups speak only through the log, so it does not matter which goes first."""
        tasks, self.for_groups = self.for_groups, []
        self._apply(tasks, counts)
        self._publish(counts)

    def append(self, internal: Internal, *headers: Header) -> None:
        name = internal.session_id
        number = home_partition(name, self._count) if isinstance(internal, PostedMemo) else self.number
        self._outbox.add(self._topics.events, number, name.encode(), internal.encode(), *headers)

    def ask_to_adopt(self, live: LivePolicy) -> None:
        if self.policy.should_ask_for(live):
            self.append(Adopt.of(live, self._topics.state, replaces=self.policy.engines.live.revision))

    def pass_over(self, record: ConsumerRecord, counts: FetchCounts) -> None:
        """The deaths that a forwarded event caused may have had it forwarded again. Those copies go too."""
        session_id = (record.key or b"").decode(errors="replace")
        if session_id and read_origin(record.headers):
            self._wary_of.add(session_id)
            self._admit(session_id, record, counts)

    def rehearse_saving(self, offset: int) -> None:
        """If what the records from `offset` on did cannot be saved, fail now, while they are the suspects."""
        for session_id in self.cache.rehearse_packing(offset):
            self.statuses.rehearse(session_id)

    def ask_to_expire(self, session_id: str, last_offset: int, cause: Cause) -> None:
        """`last_offset` must be committed, so that no replay reaches back past the tombstone."""
        raw = self.shard.sessions[session_id]
        if may_hide_a_checkpoint(raw) and (stored := unpack(raw)).session.waiting:
            self.shard.put(session_id, pack(stored))
            return
        self.expiring.add(session_id)
        self.spared.discard(session_id)
        self.append(Expire(session_id, last_offset, cause, self._topics.state))

    def restate(self, session_id: str) -> bool:
        """Publish a session's status again. False if its state cannot be read."""
        try:
            stored = self.cache.peek(session_id)
        except KafkaProblem:  # which ends the worker only once an event needs that state
            return False
        if stored:
            self.statuses.write(stored)
        return True

    def write_changes(self) -> None:
        """Put every changed session in the outbox, bound for the changelog."""
        for session_id, raw, offset in self.cache.take_changes():
            self._outbox.add(self._topics.state, self.number, session_id.encode(), raw, offset_header(offset))

    def confirm_changes(self) -> None:
        """The changelog has what `write_changes` wrote."""
        self.cache.confirm_changes()

    def write_policy(self) -> None:
        if self.policy.unsaved:
            offset, raw = self.policy.unsaved
            self._outbox.add(self._topics.state, self.number, POLICY_KEY, raw, offset_header(offset))

    def confirm_policy(self) -> None:
        if self.policy.unsaved:
            self.shard.put_policy(*self.policy.unsaved)
            self.policy.unsaved = None

    def _apply(self, tasks: Sequence[_Task], counts: FetchCounts) -> None:
        """All the fingerprints, then one session at a time: code and state stay in the CPU's caches."""
        tasks, wary_of = sorted(tasks, key=lambda task: task[1].session_id), self._wary_of
        fingerprints = [
            engine.fingerprint(content)
            if type(content) is ToolAction and content.session_id not in wary_of
            else None
            for _, content, engine in tasks
        ]
        for (record, content, engine), precomputed in zip(tasks, fingerprints, strict=True):
            if not isinstance(content, Struct):
                self._apply_event(engine, record, content, precomputed, counts)
            elif content.state_topic not in (None, self._topics.state):
                continue
            elif isinstance(content, Expire):
                self._expire(engine, record, content, counts)
            else:
                self._apply_internal(engine, record, content, counts)
        self.statuses.write_if_changed({content.session_id: None for _, content, _ in tasks})

    def _admit(self, session_id: str, record: ConsumerRecord, counts: FetchCounts) -> StoredSession | None:
        """Move the session on to this record. None if it has seen the record, or another copy of it."""
        stored = self.cache.decoded.get(session_id) or self.cache.open(session_id)
        if record.offset <= stored.offset:
            return None
        is_repeated = is_second_copy(stored.origins, record, stored.appended_at)
        # Even a second copy moves the offset, or a replay could find it behind the session's tombstone.
        stored.offset = record.offset
        stored.appended_at = appended_at(record)
        self.cache.changed.add(session_id)
        if is_repeated:
            counts.redeliveries += 1
            return None
        return stored

    def _apply_event(
        self,
        engine: Engine,
        record: ConsumerRecord,
        event: Event,
        precomputed: Fingerprint | None,
        counts: FetchCounts,
    ) -> None:
        if (stored := self._admit(event.session_id, record, counts)) is None:
            return
        verdict = engine.apply(stored.session, event, precomputed)
        if stored.session.has_turn and event.type != "control":
            stored.is_served = has_header(record.headers, SERVED)
        counts.events[event.type] += 1
        if not (precomputed and precomputed.call and precomputed.result) and (part := missing_part(event)):
            counts.missing_parts.append(part)
        counts.redeliveries += verdict.duplicate
        if verdict.signals or verdict.memos:
            arrived_ms = _at_most(read_origin_time(record.headers), stored.appended_at)
            self._outputs.append(_Output(record, verdict.signals, verdict.memos, arrived_ms))
        if not verdict.duplicate:
            self.statuses.note(stored, verdict)
        if record.headers and has_header(record.headers, REPLY):
            self.statuses.write(stored)

    def _apply_internal(
        self,
        engine: Engine,
        record: ConsumerRecord,
        internal: Overdue | Release | PostedMemo,
        counts: FetchCounts,
    ) -> None:
        if not isinstance(internal, PostedMemo):  # a timer, which may have been overtaken
            known = self.cache.peek(internal.session_id)
            if not known or (isinstance(internal, Overdue) and known.offset != internal.last_offset):
                return
        if (stored := self._admit(internal.session_id, record, counts)) is None:
            return
        effect, arrived_ms = Effect(), stored.appended_at
        try:
            match internal:
                case PostedMemo():
                    arrived_ms = _at_most(internal.arrived_ms, arrived_ms)
                    effect = engine.receive(stored.session, internal.body, arrived_ms)
                case Release():
                    effect = engine.release(stored.session, internal.until_ms)
                case Overdue():
                    effect = engine.overdue(stored.session, internal.patience_ms)
        except Exception as error:  # as for an event: one odd record must not cost three restarts
            self._on_fault(type(internal).__name__, error)
        self._outputs.append(_Output(record, effect.signals, effect.memos, arrived_ms))
        if effect.verdict is not None:
            self.statuses.note(stored, effect.verdict)

    def _expire(self, engine: Engine, record: ConsumerRecord, expire: Expire, counts: FetchCounts) -> None:
        session_id = expire.session_id
        self.expiring.discard(session_id)
        stored = self.cache.peek(session_id)
        if stored is None or not stored.offset == expire.last_offset < record.offset:
            return
        kept_as = retention_class_of(stored.session)
        if kept_as == "halted" and expire.state_topic is None:  # an older worker, which lets halts go idle
            return
        counts.expiries.append((expire.cause, kept_as))
        self.statuses.delete(session_id, record.offset)
        self._outputs.append(_Output(record, engine.expire(stored.session), (), 0))
        self.cache.delete(session_id, record.offset)

    def _publish(self, counts: FetchCounts) -> None:
        """In the order of the records, since signals and memos are known for repeats by their offsets."""
        outputs, self._outputs = self._outputs, []
        for record, signals, memos, arrived_ms in sorted(outputs, key=lambda output: output.record.offset):
            for index, signal in enumerate(signals):
                topic = self._topics.alerts if signal.type in ALERT_TYPES else self._topics.advice
                source = (record.offset, index)
                if source > self._published[topic]:
                    key = (group_of(signal) or signal.session_id).encode()
                    self._outbox.add(topic, self.number, key, encode_signal(signal), source_header(source))
                    counts.signals.append((signal, appended_at(record)))
            for index, (to, body) in enumerate(memos):
                self.append(
                    PostedMemo(to, body, arrived_ms, self._topics.state), *origin_headers(record, index)
                )
            counts.memos += len(memos)
