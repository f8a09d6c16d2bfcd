"""Many sessions in memory, for when there is no broker to hold them."""

from collections import OrderedDict
from collections.abc import Iterator
from datetime import datetime

from spiralwatch.core.engine import Engine
from spiralwatch.core.memos import Memos
from spiralwatch.core.session import Session
from spiralwatch.core.status import retention_class_of
from spiralwatch.core.timers import Timers
from spiralwatch.core.verdict import Verdict
from spiralwatch.model.events import Event
from spiralwatch.model.signals import Signal

_LONG_AGO = -(2**63)
MOST_MARKERS = 20_000
"""Of ended sessions, and of groups with nothing open."""


class InMemorySessions:
    """Judges each session by itself, as a guard does."""

    def __init__(self, engine: Engine | None = None) -> None:
        self.engine = engine or Engine()
        self.sessions: OrderedDict[str, Session] = OrderedDict()
        self._ended: OrderedDict[str, Session] = OrderedDict()

    def apply(self, event: Event) -> Verdict:
        session = self.open(event.session_id)
        verdict = self.engine.apply(session, event)
        if session.ended:
            self.put_away(session)
        return verdict

    def open(self, name: str) -> Session:
        session = self.sessions.get(name)
        if session is None:
            session = self.sessions[name] = self.take(name) or Session(name)
        return session

    def put_away(self, session: Session) -> None:
        self._ended[session.id] = self.sessions.pop(session.id)
        if len(self._ended) > MOST_MARKERS:
            self._ended.popitem(last=False)

    def take(self, name: str) -> Session | None:
        return self._ended.pop(name) if name in self._ended else self.sessions.pop(name, None)


class InMemoryFleet:
    """Also judges groups and silence. Its clock is the latest time among the events that it is given."""

    def __init__(self, engine: Engine | None = None, *, idlest_first: bool = False) -> None:
        """`store.sessions` are in the order of their starts, unless `idlest_first`."""
        self.store = InMemorySessions(engine)
        self.engine = self.store.engine
        self._idlest_first = idlest_first
        self._timers = Timers()
        self._now_ms: int | None = None
        self._latest_ms = _LONG_AGO

    def use(self, engine: Engine) -> None:
        self.engine = self.store.engine = engine

    def apply(self, event: Event, time: datetime | None = None) -> list[Signal]:
        """`time` moves the clock in place of the event's own."""
        signals = self.advance(time or event.time)
        session = self.store.open(event.session_id)
        verdict = self.engine.apply(session, event)
        signals += verdict.signals
        self._changed(session, self._now_ms)
        if verdict.memos:
            signals += self._deliver(verdict.memos, self._now_ms)
        return signals

    def advance(self, time: datetime | None) -> list[Signal]:
        """Let time pass. An event that has no time starts no timer."""
        if time is None:
            self._now_ms = None
            return []
        # It never goes back, or a sender whose clock is ahead would make the others silent again and again.
        now_ms = self._now_ms = self._latest_ms = max(self._latest_ms, round(time.timestamp() * 1000))
        return list(self._overdue(now_ms)) if self._timers.is_any_due(now_ms) else []

    def adopt(self, session: Session) -> None:
        """Go on with a session that has been judged by itself so far."""
        self.store.sessions[session.id] = session
        self._changed(session, self._now_ms)

    def expire_all_but(self, most: int) -> list[Signal]:
        signals: list[Signal] = []
        while len(self.store.sessions) > most:
            name, session = self.store.sessions.popitem(last=False)
            self._timers.set(name, None)
            signals += self.engine.expire(session)
        return signals

    def end_recording(self) -> None:
        """What comes next says nothing of whether the sessions so far went on."""
        self._timers, self._latest_ms = Timers(), _LONG_AGO

    def _overdue(self, now_ms: int) -> Iterator[Signal]:
        for name, due in self._timers.take_due(now_ms):
            session = self.store.sessions[name]
            effect = self.engine.overdue(session)
            self._changed(session, due)
            yield from effect.signals
            yield from self._deliver(effect.memos, due)

    def _deliver(self, memos: Memos, at_ms: int | None) -> Iterator[Signal]:
        for addressee, effect in self.engine.deliver(memos, self.store.open):
            self._changed(addressee, at_ms)
            yield from effect.signals

    def _changed(self, session: Session, at_ms: int | None) -> None:
        if self._idlest_first:
            self.store.sessions.move_to_end(session.id)
        patience = self.engine.patience_ms(session)
        self._timers.set(session.id, None if patience is None or at_ms is None else at_ms + patience)
        if (session.group or not session.is_running) and retention_class_of(session) == "ended":
            self.store.put_away(session)
