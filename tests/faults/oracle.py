"""Works out, from the records in the topics alone, what the workers should have published.

It shares the core and the record formats with the worker, and none of its bookkeeping.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from aiokafka.partitioner import murmur2

from spiralwatch.core import Engine, Session
from spiralwatch.kafka.wire import ORIGIN, read_expire
from spiralwatch.model.codec import InvalidEvent, decode_event, encode_signal
from spiralwatch.model.signals import ALERT_TYPES


@dataclass
class Audit:
    seen: Counter = field(default_factory=Counter)
    """What the traffic held, which shows that a clean audit had something to find."""
    lost_records: int = 0
    """Sent, but not in a topic; or there, but neither on its session's partition nor a dead letter."""
    counted_twice: int = 0
    """Forwarded again after the session, which knew of the first copy, had expired."""
    missing: int = 0
    repeated: int = 0
    invented: int = 0

    @property
    def errors(self):
        return {name: count for name, count in vars(self).items() if count and name != "seen"}


def audit(settings, records, sent):
    """`records` has every record of each topic, and `sent` is how many of them the senders wrote."""
    topics = settings.topics
    replay = _Replay(settings)
    for topic in (topics.events, *topics.intake):
        for record in records[topic]:
            replay.read(record)
    expected = Counter(replay.signals)
    published = Counter((r.topic, r.key, r.value) for r in records[topics.alerts] + records[topics.advice])
    surplus = published - expected
    letters = [json.loads(record.value)["origin"] for record in records[topics.dead_letters]]
    refused = {"{topic}:{partition}:{offset}".format(**origin) for origin in letters}
    replay.seen["signals"] = expected.total()
    return Audit(
        seen=replay.seen,
        lost_records=abs(sent - replay.seen["records"])
        + len(replay.to_forward ^ replay.forwarded)
        + len(replay.to_refuse ^ refused),
        counted_twice=replay.counted_twice,
        missing=(expected - published).total(),
        repeated=sum(count for signal, count in surplus.items() if signal in expected),
        invented=sum(count for signal, count in surplus.items() if signal not in expected),
    )


class _Replay:
    def __init__(self, settings):
        self.seen = Counter()
        self.signals = []
        self.counted_twice = 0
        self.to_forward, self.forwarded, self.to_refuse = set(), set(), set()
        self._settings = settings
        self._engine = Engine()
        self._sessions = {}
        self._last_offsets = {}
        self._origins = defaultdict(set)

    def read(self, record):
        in_log = record.topic == self._settings.topics.events
        if in_log and (expire := read_expire(record.value)):
            self._expire(expire.session_id, expire.last_offset)
        elif origin := dict(record.headers).get(ORIGIN):
            self._apply_copy(record, origin.decode())
        else:
            self._take_original(record, in_log)

    def _take_original(self, record, in_log):
        self.seen["records"] += 1
        place = f"{record.topic}:{record.partition}:{record.offset}"
        try:
            event = decode_event(record.value)
        except InvalidEvent:
            event = None
        if event is None or (event.type == "control" and not in_log):
            self.seen["refused"] += 1
            self.to_refuse.add(place)
        elif in_log and self._is_home(record, event):
            self._apply(record, event)
        else:
            self.seen["forwarded"] += 1
            self.to_forward.add((place, record.value))

    def _apply_copy(self, record, origin):
        event = decode_event(record.value)
        if not self._is_home(record, event):
            return
        if origin in self._origins[event.session_id]:
            self.seen["forwarded again"] += 1
            self._last_offsets[event.session_id] = record.offset
            return
        if (origin, record.value) in self.forwarded:
            self.counted_twice += 1
        self.forwarded.add((origin, record.value))
        self._origins[event.session_id].add(origin)
        self._apply(record, event)

    def _apply(self, record, event):
        name = event.session_id
        self.seen["events"] += 1
        self.seen["sessions ended"] += event.type == "session_end"
        self._last_offsets[name] = record.offset
        if name not in self._sessions:
            self._sessions[name] = Session(name)
        self._expect(self._engine.apply(self._sessions[name], event).signals)

    def _expire(self, name, last_offset):
        if self._last_offsets.get(name) != last_offset:
            return
        del self._last_offsets[name]
        self._origins.pop(name, None)
        session = self._sessions.pop(name)
        signals = () if session.ended else self._engine.expire(session)
        self.seen["sessions expired"] += 1
        self.seen["episodes expired"] += len(signals)
        self._expect(signals)

    def _expect(self, signals):
        topics = self._settings.topics
        for signal in signals:
            topic = topics.alerts if signal.type in ALERT_TYPES else topics.advice
            self.signals.append((topic, signal.session_id.encode(), encode_signal(signal)))

    def _is_home(self, record, event):
        digest = murmur2(event.session_id.encode()) & 0x7FFFFFFF
        return record.partition == digest % self._settings.partitions
