"""Works out, from the records in the topics alone, what the workers should have published.

It shares the core and the record formats with the worker, and none of its bookkeeping.

It also checks that every record sent reached its session's partition or became a dead letter, that each
status is the core's at its offset, and that every partition ends on the last revision of the policy. `Audit`
lists each kind of error.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass

from aiokafka.partitioner import murmur2

from spiralwatch.core import Engine, Session
from spiralwatch.core.memos import Order, Shortcut
from spiralwatch.core.verdict import Effect
from spiralwatch.detectors.groups.fact import Fact
from spiralwatch.kafka.internal_records import Adopt, Expire, Overdue, PostedMemo, Release, read_internal
from spiralwatch.kafka.wire import HEARTBEAT_KEY, ORIGIN, ORIGIN_TIME, read_offset
from spiralwatch.model.codec import InvalidEvent, decode_event, encode_signal
from spiralwatch.model.groups import is_address
from spiralwatch.model.live_policy import PolicyChange, PolicyHistory
from spiralwatch.model.policy import Policy
from spiralwatch.model.signals import ALERT_TYPES, Alert, group_of
from tests.faults.stories import PATTERNS, check_stories

LATENESS_MS = 1000
"""A broker stamps a record a moment before any reader can see it."""


@dataclass
class Audit:
    replay: "Replay"
    lost_records: int = 0
    """Sent, but not in a topic; or there, but neither on its session's partition nor a dead letter."""
    counted_twice: int = 0
    """Forwarded again after the session, which knew of the first copy, had expired."""
    missing: int = 0
    repeated: int = 0
    invented: int = 0
    statuses_missing: int = 0
    """A session expired, and the topic lacks its last status or its tombstone."""
    statuses_wrong: int = 0
    """Not what the core gives at the offset that they name."""
    memos_lost: int = 0
    """The core gave them, and they are not on their addressee's partition."""
    memos_invented: int = 0
    policies_invented: int = 0
    """A partition took one up that is not what the policy topic comes to at that revision."""
    facts_unjudged: int = 0
    """A group still held them when it expired, or at the end."""
    facts_late: int = 0
    """They came to a group that had already judged those of later events."""
    false_silences: int = 0
    """Announced of a session that had not been idle for that long, on whichever topic."""
    stories_missed: int = 0
    """A planted loop, hang or halt gave less than it must."""
    stories_overdone: int = 0
    """It gave more, or a healthy twin gave anything."""

    @property
    def seen(self):
        """What the traffic held, which shows that a clean audit had something to find."""
        return self.replay.seen

    @property
    def errors(self):
        return {name: count for name, count in vars(self).items() if count and name != "replay"}


def audit(settings, policy, records, sent, stories):
    """`records` has every record of each topic, and `sent` is how many of them the senders wrote.

    Without the status topic, statuses go unchecked.
    """
    topics = settings.topics
    replay = Replay(settings, policy, records)
    expected = Counter(replay.signals)
    published = Counter((r.topic, r.key, r.value) for r in records[topics.alerts] + records[topics.advice])
    surplus = published - expected
    letters = [json.loads(record.value)["origin"] for record in records[topics.dead_letters]]
    refused = {"{topic}:{partition}:{offset}".format(**origin) for origin in letters}
    replay.seen["signals"] = expected.total()
    missed, overdone = check_stories(stories, [value for _, _, value in published], replay)
    for story, what in (*missed, *overdone):
        print(f"{story.name} gave {dict(what)}")  # pytest shows it when the test fails
    return Audit(
        replay=replay,
        lost_records=abs(sent - replay.seen["records"])
        + len(replay.to_forward ^ replay.forwarded)
        + len(replay.to_refuse ^ refused),
        counted_twice=replay.counted_twice,
        missing=(expected - published).total(),
        repeated=sum(count for signal, count in surplus.items() if signal in expected),
        invented=sum(count for signal, count in surplus.items() if signal not in expected),
        statuses_missing=replay.statuses_missing if topics.status in records else 0,
        statuses_wrong=replay.statuses_wrong,
        memos_lost=len(replay.memos_given - replay.memos_delivered),
        memos_invented=len(replay.memos_delivered - replay.memos_given),
        policies_invented=_policies_invented(replay.adopted, records.get(topics.policy, ())),
        facts_unjudged=replay.facts_dropped + replay.facts_held(),
        facts_late=replay.facts_late,
        false_silences=replay.false_silences(),
        stories_missed=len(missed),
        stories_overdone=len(overdone),
    )


def _policies_invented(adopted, changes):
    history, revisions = PolicyHistory(), {}
    for record in changes:
        history.add(PolicyChange.model_validate_json(record.value), record.offset + 1)
        revisions[record.offset + 1] = history.live
    return sum(live != revisions.get(live.revision) for live in adopted)


def after_compaction(statuses):
    """What would go wrong if the status topic kept only each session's last record."""

    def version(record):
        return read_offset(record.headers), record.value is None

    def news(record):
        """A child's fact moves the offset and gives no status, and may add the session's own tree."""
        return record.value and json.loads(record.value) | {"groups": None}

    newest, last = {}, {}
    for record in statuses:
        if record.key != HEARTBEAT_KEY:
            last[record.key] = record
            newest[record.key] = max(record, newest.get(record.key, record), key=version)
    return Counter(
        f"statuses that compaction would {'roll back' if record.value else 'revive'}"
        for key, record in newest.items()
        if last[key] is not record and news(last[key]) != news(record)
    )


class Replay:
    def __init__(self, settings, policy, records):
        self.seen = Counter()
        self.signals, self.alerts, self.names = [], [], set()
        self.counted_twice = self.statuses_missing = self.statuses_wrong = 0
        self._unexplained = defaultdict(list)
        """The published statuses that the replay has yet to come to, by session and offset."""
        self.to_forward, self.forwarded, self.to_refuse = set(), set(), set()
        self.memos_given, self.memos_delivered = set(), set()
        self.facts_dropped = self.facts_late = 0
        self.disturbed = set()
        """Sessions and groups that were dropped and then heard of, or heard of a child before they began."""
        self.evicted = set()
        self._dropped = set()
        self._released_until = {}
        self._sent_times = defaultdict(list)
        self._last_sent = {}
        self._silences = []
        self._settings = settings
        self.adopted = []
        self._revisions = Counter()
        self._is_muted = False
        self._engine = self._own = Engine(policy)
        self._in_force = defaultdict(lambda: (self._own, []))
        """By partition, an engine and the mutes."""
        self._sessions = {}
        self._last_offsets = {}
        self._origins = defaultdict(set)
        self._verdicts = {}
        self._untold = set()
        self._index(records.get(settings.topics.status, ()))
        for topic in (settings.topics.events, *settings.topics.intake):
            for record in records[topic]:
                self._read(record)
        self.statuses_wrong += sum(map(len, self._unexplained.values()))

    def statuses(self):
        """Of the sessions that are still stored."""
        return {name: self._status(name) for name, session in self._sessions.items() if session.events}

    def facts_held(self):
        return sum(len(session.held_facts or ()) for session in self._sessions.values())

    def false_silences(self):
        return sum(
            any(since < time < until for time in (announced, *self._sent_times[name]))
            for name, since, until, announced in self._silences
        )

    def _status(self, name):
        return self._engine.status(self._sessions[name], self._verdicts.get(name))

    def _index(self, statuses):
        newest = {}
        for record in statuses:
            if record.key != HEARTBEAT_KEY:
                name, offset = record.key.decode(), read_offset(record.headers)
                self._unexplained[name, offset].append(record.value)
                self.seen["statuses"] += 1
                self.seen["statuses behind a newer one"] += offset < newest.get(name, -1)
                newest[name] = max(offset, newest.get(name, -1))

    def _reach(self, name, offset):
        self._last_offsets[name] = offset
        if published := self._unexplained.pop((name, offset), None):
            told = self._status(name).model_dump_json().encode()
            if told in published:
                self._untold.discard(name)
            if others := [value for value in published if value != told]:
                restated = self._engine.status(self._sessions[name]).model_dump_json().encode()
                self.statuses_wrong += sum(value != restated for value in others)

    def _read(self, record):
        in_log = record.topic == self._settings.topics.events
        if in_log:
            engine, mutes = self._in_force[record.partition]
            running = [mute for mute in mutes if record.timestamp < mute.until.timestamp() * 1000]
            self._engine, self._is_muted = engine.with_mutes(running), bool(running)
        if isinstance(internal := read_internal(record.value) if in_log else None, Adopt):
            self._adopt(record, internal.live_policy())
        elif internal:
            take = {Expire: self._expire, Overdue: self._ring, Release: self._release, PostedMemo: self._hear}
            if self._is_home(record, internal):
                take[type(internal)](record, internal)
        elif origin := dict(record.headers).get(ORIGIN):
            self._apply_copy(record, origin.decode())
        else:
            self._take_original(record, in_log)

    def _adopt(self, record, live):
        """No trial replaces the policy topic, so a partition must never go back to an earlier revision."""
        if live.revision >= self._revisions[record.partition]:
            engine = self._own if live.settings is None else Engine(Policy.model_validate(live.settings))
            self._in_force[record.partition] = engine, live.mutes
            self._revisions[record.partition] = live.revision
        self.adopted.append(live)
        self.seen["policy records"] += 1
        self.seen["revisions"] = max(self.seen["revisions"], live.revision)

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
            return
        self._sent_times[event.session_id].append(record.timestamp)
        if in_log and self._is_home(record, event):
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
            self._reach(event.session_id, record.offset)
            return
        if (origin, record.value) in self.forwarded:
            self.counted_twice += 1
        self.forwarded.add((origin, record.value))
        self._origins[event.session_id].add(origin)
        self._apply(record, event)

    def _apply(self, record, event):
        name = event.session_id
        self.seen["events"] += 1
        self.seen["events under a mute"] += self._is_muted
        self.seen["sessions ended"] += event.type == "session_end"
        sent = self._last_sent[name] = int(dict(record.headers).get(ORIGIN_TIME, record.timestamp))
        verdict = self._engine.apply(self._open(name), event)
        self._note(record, name, Effect(verdict.signals, verdict.memos, verdict), sent)

    def _hear(self, record, memo):
        name, body = memo.session_id, memo.body
        origin = dict(record.headers)[ORIGIN].decode()
        if origin in self._origins[name]:
            self.seen["memos sent again"] += 1
            self._reach(name, record.offset)
            return
        delivery = (origin, name, repr(body), memo.arrived_ms)
        self.counted_twice += delivery in self.memos_delivered
        self.memos_delivered.add(delivery)
        self._origins[name].add(origin)
        self.seen["memos"] += 1
        self.seen["orders"] += isinstance(body, Order)
        session = self._open(name, matters=not isinstance(body, Shortcut))
        if isinstance(body, Fact) and not is_address(name):
            self.seen["facts relayed"] += 1
            if not session.events:
                self.disturbed.add(name)
        elif isinstance(body, Fact):
            self.facts_late += memo.arrived_ms < self._released_until.get(name, 0) - LATENESS_MS
        self._note(record, name, self._engine.receive(session, body, memo.arrived_ms), memo.arrived_ms)

    def _release(self, record, release):
        if (name := release.session_id) in self._sessions:
            self._released_until[name] = release.until_ms
            effect = self._engine.release(self._sessions[name], release.until_ms)
            self._note(record, name, effect, record.timestamp)

    def _ring(self, record, overdue):
        if self._last_offsets.get(name := overdue.session_id) != overdue.last_offset:
            return
        effect = self._engine.overdue(self._sessions[name], overdue.patience_ms)
        for alert in (signal for signal in effect.signals if isinstance(signal, Alert)):
            since = self._last_sent[name]
            until = since + round(alert.patterns[0].evidence["minutes"] * 60_000)
            self._silences.append((name, since, until, record.timestamp))
        self._note(record, name, effect, record.timestamp)

    def _open(self, name, *, matters=True):
        self.names.add(name)
        if matters and name in self._dropped:
            self.disturbed.add(name)
        if name not in self._sessions:
            self._sessions[name] = Session(name)
        return self._sessions[name]

    def _note(self, record, name, effect, arrived_ms):
        self._expect(effect.signals)
        for index, (to, body) in enumerate(effect.memos):
            origin = f"{record.topic}:{record.partition}:{record.offset}:{index}"
            self.memos_given.add((origin, to, repr(body), arrived_ms))
        if effect.verdict is not None:
            self._verdicts[name] = effect.verdict
            self._untold.add(name)
        self._reach(name, record.offset)

    def _expire(self, record, expire):
        name = expire.session_id
        if self._last_offsets.get(name) != expire.last_offset:
            return
        tombstones = self._unexplained.pop((name, record.offset), [])
        self.statuses_missing += (name in self._untold) + (None not in tombstones)
        self.statuses_wrong += sum(value is not None for value in tombstones)
        del self._last_offsets[name]
        for known in (self._origins, self._verdicts, self._released_until):
            known.pop(name, None)
        self._untold.discard(name)
        session = self._sessions.pop(name)
        self.facts_dropped += len(session.held_facts or ())
        self._dropped.add(name)
        if expire.cause == "cap":
            self.evicted.add(name)
        how = "evicted" if expire.cause == "cap" else "expired"
        self.seen[f"sessions {how}"] += 1
        self.seen[f"halts and holds {how}"] += session.halted
        signals = () if session.ended else self._engine.expire(session)
        self.seen["episodes expired"] += sum(signal.type == "spiral_cleared" for signal in signals)
        self._expect(signals)

    def _expect(self, signals):
        topics = self._settings.topics
        for signal in signals:
            topic = topics.alerts if signal.type in ALERT_TYPES else topics.advice
            self.alerts += [signal] * (topic == topics.alerts)
            key = group_of(signal) or signal.session_id
            self.signals.append((topic, key.encode(), encode_signal(signal)))
            patterns = {match.pattern for match in signal.patterns} if isinstance(signal, Alert) else set()
            is_applied = signal.policy_digest != self._own.policy.digest
            self.seen["alerts under an applied policy"] += bool(patterns and is_applied)
            self.seen.update(f"{pattern} alerts" for pattern in patterns.intersection(PATTERNS))

    def _is_home(self, record, event):
        digest = murmur2(event.session_id.encode()) & 0x7FFFFFFF
        return record.partition == digest % self._settings.partitions
