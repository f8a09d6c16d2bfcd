"""Turns the records of the events topic into the events that workers count."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from aiokafka import ConsumerRecord

from spiralwatch.kafka.framing import event_in
from spiralwatch.kafka.internal_records import Expire, Internal, Overdue, PostedMemo, read_internal
from spiralwatch.kafka.wire import home_partition, is_second_copy, read_origin
from spiralwatch.model.codec import InvalidEvent
from spiralwatch.model.events import Event, SessionEnd
from spiralwatch.model.groups import is_address


@dataclass(slots=True)
class _Seen:
    offset: int = -1
    appended_at: int = 0
    ended: bool = False
    origins: dict[str, int] = field(default_factory=dict)


class EventCounter:
    """Counts in `skipped`: `invalid`, of an `other_type` or `other_group`, `misplaced` or `repeated`."""

    def __init__(
        self, partitions: int, state_topic: str, skipped: Counter[str], most_sessions: float = inf
    ) -> None:
        """Past `most_sessions`, it forgets the idlest."""
        self._state_topic = state_topic
        self._partitions = partitions
        self._skipped = skipped
        self._most_sessions = most_sessions
        self._sessions: OrderedDict[str, _Seen | None] = OrderedDict()  # None once it has expired

    def events_of(self, record: ConsumerRecord) -> Iterator[Event]:
        """An expiry becomes a `session_end`, which gives the same signal ids."""
        try:
            event = event_in(record)
        except InvalidEvent as refusal:
            if refusal.reason != "unknown_type":
                self._skipped["invalid"] += 1
            elif internal := read_internal(record.value):
                yield from self._follow(record, internal)
            else:
                self._skipped["other_type"] += 1
            return
        if home_partition(event.session_id, self._partitions) == record.partition:
            yield from self._admit(record, event)
        else:
            self._skipped["misplaced"] += 1

    def _admit(self, record: ConsumerRecord, event: Event) -> Iterator[Event]:
        session_id = event.session_id
        has_expired = session_id in self._sessions and self._sessions[session_id] is None
        seen = self._sessions[session_id] = self._sessions.pop(session_id, None) or _Seen()
        if len(self._sessions) > self._most_sessions:
            self._sessions.popitem(last=False)
        is_repeated = is_second_copy(seen.origins, record, seen.appended_at)
        seen.offset, seen.appended_at = record.offset, record.timestamp
        if is_repeated:
            self._skipped["repeated"] += 1
            return
        if has_expired and event.event_id:
            # An ended session knows its event ids and an expired one does not. A second end drops them.
            yield _ending(session_id)
        seen.ended = isinstance(event, SessionEnd)
        yield event

    def _follow(self, record: ConsumerRecord, internal: Internal) -> Iterator[Event]:
        """Memos and timers give no event, since a replay works them out again. They do move the offset."""
        name, seen = internal.session_id, self._sessions.get(internal.session_id)
        if internal.state_topic not in (None, self._state_topic):
            self._skipped["other_group"] += isinstance(internal, Expire)
        elif seen is None or is_address(name) or home_partition(name, self._partitions) != record.partition:
            return
        elif isinstance(internal, PostedMemo):
            if read_origin(record.headers):  # or a worker refuses it
                seen.offset = record.offset
        elif isinstance(internal, Overdue) and seen.offset == internal.last_offset:
            seen.offset = record.offset
        elif isinstance(internal, Expire) and seen.offset == internal.last_offset:
            self._sessions[name] = None
            if not seen.ended:
                yield _ending(name)


def _ending(session_id: str) -> SessionEnd:
    return SessionEnd(session_id=session_id, outcome="expired", expired=True)
