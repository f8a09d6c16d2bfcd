"""A partition's timers. The core has no clock, so one that goes off becomes a record of the log."""

from heapq import nsmallest
from itertools import islice
from operator import attrgetter

from spiralwatch.core import Session
from spiralwatch.core.timers import Timers
from spiralwatch.kafka.errors import KafkaProblem
from spiralwatch.kafka.internal_records import Cause, Overdue, Release
from spiralwatch.kafka.worker.partition import Partition, now_ms
from spiralwatch.kafka.worker.stored import StoredSession, summarise
from spiralwatch.kafka.worker.watermark import CommitWatermark
from spiralwatch.model.groups import is_address, kind_and_name
from spiralwatch.model.status import QuietSession

GRACE_MS = 1000
"""How long a group holds a fact at least, for events that were sent with it and appended a little later."""
_AT_ONCE = 500
_IN_A_HEARTBEAT = 200


def _may_hear_from_afar(session: Session) -> bool:
    """A tree or a parent. Under a `group_id`, no fact tells a session of its children."""
    if is_address(session.id):
        return kind_and_name(session.id)[0] == "tree" or bool(session.group and session.group.is_tree)
    return bool(session.membership and (session.membership.is_root or session.membership.group_id))


class PartitionTimers:
    """Times are the brokers', in Unix milliseconds."""

    def __init__(self, partition: Partition, state_topic: str) -> None:
        self._partition = partition
        self._state_topic = state_topic
        self._timers = Timers()
        self._quiet: dict[str, QuietSession] = {}
        self._engine = partition.policy.engines.at(now_ms())
        self._set_all()
        partition.cache.on_saved = self._reset

    def follow_policy(self) -> None:
        """A change of policy, or the end of a mute, may move any timer or call for one."""
        if (engine := self._partition.policy.engines.at(now_ms())) is not self._engine:
            self._engine = engine
            self._quiet.clear()
            self._set_all()

    def is_any_due(self, now: int) -> bool:
        return self._timers.is_any_due(now)

    def fire(self, watermark: CommitWatermark, listening_since: int) -> None:
        for name, _ in list(islice(self._timers.take_due(watermark.reached), _AT_ONCE)):
            if not (stored := self._peek(name)) or (due := self._due(stored, listening_since)) is None:
                continue
            reached = (
                watermark.reached_ancestors if _may_hear_from_afar(stored.session) else watermark.reached
            )
            if due > reached:
                self._timers.set(name, due)
            elif stored.session.held_facts:
                self._partition.append(Release(name, reached, self._state_topic))
            elif stored.is_served:
                self._partition.spared.discard(name)
                patience = self._patience_ms(stored) or 0
                self._quiet[name] = QuietSession(
                    session_id=name,
                    last_offset=stored.offset,
                    patience_ms=patience,
                    state_topic=self._state_topic,
                )
            else:
                overdue = Overdue(name, stored.offset, self._state_topic, self._patience_ms(stored))
                self._partition.append(overdue)

    def for_the_servers(self) -> list[QuietSession]:
        """A worker cannot tell these from sessions whose server was down. The longest waits come last."""
        self._quiet = {name: one for name, one in self._quiet.items() if name in self._partition.shard.timed}
        return nsmallest(_IN_A_HEARTBEAT, self._quiet.values(), key=attrgetter("patience_ms"))

    def spare(self, name: str, cause: Cause, idle_timeout: float) -> bool:
        """Whether its expiry must wait. After lag or an outage, it can fall due with an alert still owed."""
        if name not in self._partition.shard.timed or not (stored := self._peek(name)):
            return False
        patience = self._patience_ms(stored)
        is_owed = cause == "idle" and patience is not None and patience < idle_timeout * 1000
        is_owed = is_owed and name not in self._quiet  # a server may never come
        if is_owed:
            self._partition.spared.add(name)
        return is_owed or bool(stored.session.held_facts)

    def _set_all(self) -> None:
        """The true time needs the session decoded, which can wait until this one has passed."""
        shard = self._partition.shard
        for name in shard.timed:
            summary = summarise(shard.sessions[name])
            self._timers.set(name, summary.appended_at if summary.live else 0)

    def _reset(self, stored: StoredSession) -> None:
        self._partition.spared.discard(stored.session.id)
        self._quiet.pop(stored.session.id, None)
        self._timers.set(stored.session.id, self._due(stored, 0))

    def _peek(self, name: str) -> StoredSession | None:
        try:
            return self._partition.cache.peek(name)
        except KafkaProblem:  # which ends the worker only once an event needs that state
            return None

    def _patience_ms(self, stored: StoredSession) -> int | None:
        return self._engine.patience_ms(stored.session)

    def _due(self, stored: StoredSession, listening_since: int) -> int | None:
        if held := stored.session.held_facts:
            return min(fact.arrived_ms for fact in held) + GRACE_MS
        patience = self._patience_ms(stored)
        return None if patience is None else max(stored.appended_at, listening_since) + patience
