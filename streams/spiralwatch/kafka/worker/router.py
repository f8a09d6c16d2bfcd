"""Decodes each record of a fetch, and decides what becomes of it.

A session changes only through its own partition of the events topic. A record that is there already goes to
`Partition.apply`, any other valid one is forwarded there, and the rest become dead letters.
"""

import re
from collections.abc import Iterable, Iterator

from aiokafka import ConsumerRecord

from spiralwatch.formats.spans import NotOtlp
from spiralwatch.formats.spans.otlp_proto import read_otlp
from spiralwatch.kafka.framing import event_in, payload_of, why_unread
from spiralwatch.kafka.internal_records import Adopt, Expire, Internal, PostedMemo, read_internal
from spiralwatch.kafka.layout import WRAPPING_BYTES
from spiralwatch.kafka.logs import log
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.wire import (
    MAX_EVENTS_PER_RECORD,
    Header,
    home_partition,
    origin_headers,
    read_origin,
)
from spiralwatch.kafka.worker.counts import FetchCounts
from spiralwatch.kafka.worker.outbox import Outbox, size_on_broker
from spiralwatch.kafka.worker.partition import Entry, Partition
from spiralwatch.model.codec import MAX_EVENT_BYTES, InvalidEvent, encode_event
from spiralwatch.model.dead_letter import EXCERPT_LENGTH, DeadLetter, Origin
from spiralwatch.model.events import Event
from spiralwatch.model.masking import Masking, masked_event
from spiralwatch.text.secrets import reach

_LONGEST_CHARACTER = 4
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_BUILT_IN = Masking()
_STRETCH_BYTES = 1024 * 1024
"""How much is decoded before any of it is applied, which bounds the memory that decoded events take."""


def _stretches(records: Iterable[ConsumerRecord]) -> Iterator[list[ConsumerRecord]]:
    stretch, size = [], 0
    for record in records:
        stretch.append(record)
        size += len(record.value or b"")
        if size >= _STRETCH_BYTES:
            yield stretch
            stretch, size = [], 0
    yield stretch


class RecordRouter:
    def __init__(
        self,
        topics: TopicNames,
        partitions: int,
        outbox: Outbox,
        *,
        excerpts: bool,
        record_limit: int,
        masking: Masking = _BUILT_IN,
        mask_content: bool = False,
    ) -> None:
        self._topics = topics
        self._partitions = partitions
        self._outbox = outbox
        self._mask_content = mask_content
        self._record_limit = record_limit
        self.mask_by(masking, excerpts=excerpts)

    def mask_by(self, masking: Masking, excerpts: bool) -> None:
        self._excerpt_mask = masking.masker() if excerpts else None
        self._content_mask = masking.content_masker() if self._mask_content else None

    def route(
        self, records: Iterable[ConsumerRecord], partition: Partition | None, counts: FetchCounts
    ) -> None:
        """Take records of one partition of the events topic or, with `partition` None, an intake topic."""
        for stretch in _stretches(records):
            entries: list[Entry] = [
                (record, content)
                for record in stretch
                if (content := self._triage(record, partition, counts))
            ]
            if partition:
                partition.apply(entries, counts)

    def route_spans(self, records: Iterable[ConsumerRecord], counts: FetchCounts) -> None:
        """Take records of a Collector's topic. Each is a whole export, and gets one dead letter at most."""
        for record in records:
            if unread := why_unread(record):
                self._refuse(record, unread, counts)
                continue
            try:
                translation = read_otlp(record.value or b"")
            except NotOtlp as error:
                self._refuse(record, InvalidEvent("not_otlp", str(error)), counts)
                continue
            if len(translation.events) > MAX_EVENTS_PER_RECORD:
                problem = f"the record holds over {MAX_EVENTS_PER_RECORD:,} calls; send smaller batches"
                self._refuse(record, InvalidEvent("too_large", problem), counts)
                continue
            counts.otlp_passed_over.update(translation.passed_over)
            counts.otlp_senders.update(translation.senders)
            for index, event in enumerate(translation.events):
                raw, origin = self._masked(event) or encode_event(event), origin_headers(record, index)
                if self._fits(event.session_id, raw, origin):
                    self._forward(event.session_id, raw, origin, counts)
                else:
                    translation.rejected.append(self._too_large(raw))
            if translation.rejected:
                self._refuse(record, translation.complaint(), counts)

    def set_aside(self, record: ConsumerRecord, partition: Partition | None, counts: FetchCounts) -> None:
        """Refuse, undecoded, a record that workers die on."""
        problem = (
            "two workers died while processing this record; look at their logs and the policy's plug-ins"
        )
        log.warning(
            "Setting aside %s[%d] at offset %d: %s", record.topic, record.partition, record.offset, problem
        )
        self._refuse(record, InvalidEvent("fatal", problem), counts)
        if partition:
            partition.pass_over(record, counts)

    def _triage(
        self, record: ConsumerRecord, partition: Partition | None, counts: FetchCounts
    ) -> Event | Internal | None:
        """What the record holds, if that is to be applied here. Otherwise it is forwarded or refused."""
        if not record.key:
            counts.keyless += 1
        try:
            event = event_in(record)
        except InvalidEvent as refusal:
            return self._triage_non_event(record, refusal, partition, counts)
        session_id = event.session_id
        if partition and self._is_home(session_id, partition):
            return event
        if partition is None and event.type == "control":
            problem = f"an intake topic does not take control events; send them to {self._topics.events}"
            self._refuse(record, InvalidEvent("not_allowed", problem, "type"), counts)
            return None
        value, origin = self._masked(event) or payload_of(record), origin_headers(record)
        if self._fits(session_id, value, origin):
            self._forward(session_id, value, origin, counts)
        else:
            self._refuse(record, self._too_large(value), counts)
        return None

    def _triage_non_event(
        self, record: ConsumerRecord, refusal: InvalidEvent, partition: Partition | None, counts: FetchCounts
    ) -> Internal | None:
        internal = read_internal(record.value) if refusal.reason == "unknown_type" else None
        if internal and partition and self._is_as_workers_write(record, internal, partition):
            return internal
        if internal:
            problem = "only workers write records of this type; send session_end to end a session"
            refusal = InvalidEvent("not_allowed", problem, "type")
        self._refuse(record, refusal, counts)
        return None

    def _is_as_workers_write(self, record: ConsumerRecord, internal: Internal, partition: Partition) -> bool:
        if isinstance(internal, PostedMemo) and not read_origin(record.headers):
            return False
        return isinstance(internal, Expire | Adopt) or self._is_home(internal.session_id, partition)

    def _is_home(self, session_id: str, partition: Partition) -> bool:
        is_known = session_id in partition.cache.decoded or session_id in partition.shard.sessions
        return is_known or home_partition(session_id, self._partitions) == partition.number

    def _masked(self, event: Event) -> bytes | None:
        return encode_event(masked_event(event, self._content_mask)) if self._content_mask else None

    def _fits(self, session_id: str, value: bytes, origin: Iterable[Header]) -> bool:
        """A write that the broker refuses would stop the worker again at every restart."""
        return len(value) <= MAX_EVENT_BYTES and (
            len(value) + WRAPPING_BYTES <= self._record_limit
            or size_on_broker(session_id.encode(), value, *origin) <= self._record_limit
        )

    def _too_large(self, value: bytes) -> InvalidEvent:
        problem = (
            f"the event has {len(value):,} bytes, too many to forward; raise "
            f"max.message.bytes on {self._topics.events} and restart the workers"
        )
        return InvalidEvent("too_large", problem)

    def _forward(self, session_id: str, value: bytes, origin: Iterable[Header], counts: FetchCounts) -> None:
        # The sender's headers stay behind, so nobody can forge an origin through an intake topic.
        home = home_partition(session_id, self._partitions)
        self._outbox.add(self._topics.events, home, session_id.encode(), value, *origin)
        counts.forwarded += 1

    def _refuse(self, record: ConsumerRecord, refusal: InvalidEvent, counts: FetchCounts) -> None:
        letter = DeadLetter(
            origin=Origin(topic=record.topic, partition=record.partition, offset=record.offset),
            reason=refusal.reason,
            field=refusal.field,
            message=str(refusal),
            # Whatever reads a fatal record may be what dies of it, the masker too.
            excerpt=None if refusal.reason == "fatal" else self._excerpt(record),
        )
        number = record.partition % self._partitions
        self._outbox.add(self._topics.dead_letters, number, None, letter.model_dump_json().encode())
        counts.refusals.append(refusal.reason)

    def _excerpt(self, record: ConsumerRecord) -> str | None:
        start = payload_of(record)[: reach(EXCERPT_LENGTH) * _LONGEST_CHARACTER]
        # In protobuf or Avro, a secret does not follow its name as it does in text.
        if self._excerpt_mask is None or _BINARY.search(start):
            return None
        return self._excerpt_mask.excerpt(start.decode(errors="replace"), EXCERPT_LENGTH)
