"""One partition of the events topic, for as long as this worker owns it without a break."""

from collections.abc import Mapping, Sequence

from aiokafka import ConsumerRecord

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.settings import TopicNames
from spiralwatch.kafka.worker.headers import Source, offset_header, read_origin, source_header
from spiralwatch.kafka.worker.outbox import Outbox
from spiralwatch.kafka.worker.stored import StoredSession, pack, unpack
from spiralwatch.kafka.worker.table import Shard
from spiralwatch.kafka.worker.tally import Tally
from spiralwatch.model.codec import encode_signal
from spiralwatch.model.events import Event
from spiralwatch.model.signals import ALERT_TYPES, Signal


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
    ) -> None:
        """`published` is the high-water mark of each output topic."""
        self.number = number
        self.shard = shard
        self.decoded: dict[str, StoredSession] = {}
        """Sessions in use. The others stay in the shard, as bytes, until an event comes for them."""
        self._changed: set[str] = set()
        self._unacknowledged: dict[str, bytes] = {}
        self._published = published
        self._engine = engine
        self._topics = topics
        self._outbox = outbox

    def apply(self, record: ConsumerRecord, event: Event, tally: Tally) -> None:
        session_id = event.session_id
        stored = self.decoded.get(session_id) or self._open(session_id)
        if record.offset <= stored.offset:
            return
        if record.headers and (origin := read_origin(record.headers)) and not stored.admit(*origin):
            tally.redeliveries += 1
            return
        verdict = self._engine.apply(stored.session, event)
        stored.offset = record.offset
        stored.appended_at = record.timestamp
        self._changed.add(session_id)
        tally.events[event.type] += 1
        tally.redeliveries += verdict.duplicate
        if verdict.signals:
            self._publish(verdict.signals, record, tally)

    def write_changes(self) -> None:
        """Put every changed session in the outbox, bound for the changelog."""
        for session_id in self._changed:
            stored = self.decoded[session_id]
            raw = self._unacknowledged[session_id] = pack(stored)
            header = offset_header(stored.offset)
            self._outbox.add(self._topics.state, self.number, session_id.encode(), raw, header)
        self._changed.clear()

    def confirm_changes(self) -> None:
        """The changelog has what `write_changes` wrote, so the table may have it too."""
        for session_id, raw in self._unacknowledged.items():
            self.shard.put(session_id, raw)
            if self.decoded[session_id].session.ended:
                del self.decoded[session_id]
        self._unacknowledged.clear()

    def _open(self, session_id: str) -> StoredSession:
        raw = self.shard.sessions.get(session_id)
        stored = self.decoded[session_id] = unpack(raw) if raw else StoredSession(Session(session_id))
        return stored

    def _publish(self, signals: Sequence[Signal], record: ConsumerRecord, tally: Tally) -> None:
        for index, signal in enumerate(signals):
            topic = self._topics.alerts if signal.type in ALERT_TYPES else self._topics.advice
            source = (record.offset, index)
            if source > self._published[topic]:
                key = signal.session_id.encode()
                self._outbox.add(topic, self.number, key, encode_signal(signal), source_header(source))
                tally.signals.append((signal, record.timestamp))
