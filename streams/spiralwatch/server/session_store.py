"""Judges events against the sessions in SQLite.

A session lives in memory for one transaction only, so a failed commit leaves nothing to undo.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from math import inf
from sqlite3 import Connection

from spiralwatch.core import Engine, Session, UnreadableState, Verdict, dump_session, load_session
from spiralwatch.core.handlers.silence import is_awaited
from spiralwatch.core.status import RETENTION_CLASSES, Retention, retention_class_of
from spiralwatch.core.verdict import Effect
from spiralwatch.history.fold import fold_signals, fold_status, forget_status
from spiralwatch.model.events import Event
from spiralwatch.model.signals import Signal
from spiralwatch.model.status import SessionStatus
from spiralwatch.server.signal_log import append_signals
from spiralwatch.server.status_store import delete_status, read_status, write_status

_AT_ONCE = 2000

_log = logging.getLogger("spiralwatch.serve")


@dataclass
class Outcome:
    """What came of one batch of events."""

    statuses: list[SessionStatus] = field(default_factory=list)
    """Of the batch's own sessions."""
    others: list[SessionStatus] = field(default_factory=list)
    """Of the groups, and their other members, that it changed."""
    signals: list[Signal] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    redeliveries: int = 0


class SqliteSessions:
    def __init__(self, engine: Engine, retention: Retention) -> None:
        self._engine = engine
        self._retention = retention

    def apply(self, db: Connection, batches: Sequence[Sequence[Event]]) -> list[Outcome]:
        sessions: dict[str, Session] = {}

        def open_session(name: str) -> Session:
            return sessions.get(name) or sessions.setdefault(name, self._session(db, name))

        outcomes = [self._judge(db, batch, open_session) for batch in batches]
        for session in sessions.values():
            self._save(db, session)
        return outcomes

    def renew_patience(self, db: Connection) -> None:
        """The policy may have changed. The next sweep works out each session's own again."""
        db.execute("UPDATE sessions SET patience = 0 WHERE patience IS NOT NULL")

    def announce_silences(self, db: Connection, listening_since: float, now: float) -> Outcome:
        outcome = Outcome()
        query = """SELECT id, seen_at FROM sessions
            WHERE patience IS NOT NULL AND seen_at + patience <= ? AND patience <= ? LIMIT ?"""
        for name, seen_at in db.execute(query, (now, now - listening_since, _AT_ONCE)).fetchall():
            try:
                patience = self._patience(session := self._session(db, name))
            except UnreadableState:  # which its next event or its expiry reports
                patience = None
            if patience is None or max(seen_at, listening_since) + patience > now:
                db.execute("UPDATE sessions SET patience = ? WHERE id = ?", (patience, name))
                continue
            effect = self._engine.overdue(session)
            self._keep(db, session, effect, outcome)
            with suppress(UnreadableState):  # likewise, of its task
                for addressee, further in self._engine.deliver(effect.memos, partial(self._session, db)):
                    self._keep(db, addressee, further, outcome)
        _publish(db, outcome.signals)
        return outcome

    def expire(self, db: Connection) -> list[Signal]:
        """Drop the sessions that are idle, and then any that are too many."""
        signals = []
        idle = "SELECT id FROM sessions WHERE kept_as = ? AND seen_at < ? LIMIT ?"
        for number, kept_as in enumerate(RETENTION_CLASSES):
            idle_before = time.time() - self._retention.timeout(kept_as)
            signals += self._drop(db, db.execute(idle, (number, idle_before, _AT_ONCE)).fetchall())
        excess = db.execute("SELECT count(*) FROM sessions").fetchone()[0] - self._retention.max_sessions
        surplus = "SELECT id FROM sessions ORDER BY kept_as, seen_at LIMIT ?"
        signals += self._drop(db, db.execute(surplus, (min(max(excess, 0), _AT_ONCE),)).fetchall())
        _publish(db, signals)
        return signals

    def census(self, db: Connection) -> tuple[int, int]:
        """How many sessions are live, and how many of those are spiralling."""
        query = "SELECT count(*), total(spiralling) FROM sessions WHERE kept_as > ?"
        live, spiralling = db.execute(query, (RETENTION_CLASSES.index("ended"),)).fetchone()
        return live, int(spiralling)

    def _judge(
        self, db: Connection, batch: Sequence[Event], open_session: Callable[[str], Session]
    ) -> Outcome:
        outcome = Outcome()
        latest: dict[str, Verdict | None] = dict.fromkeys(event.session_id for event in batch)
        senders = set(latest)
        for event in batch:
            verdict = self._engine.apply(open_session(event.session_id), event)
            outcome.events[event.type] += 1
            if verdict.duplicate:
                outcome.redeliveries += 1
            else:
                outcome.signals += verdict.signals
                latest[event.session_id] = verdict
            for addressee, effect in self._engine.deliver(verdict.memos, open_session):
                outcome.signals += effect.signals
                if effect.verdict is not None:
                    latest[addressee.id] = effect.verdict
        _publish(db, outcome.signals)
        for name, last in latest.items():
            # A sender that missed the answer and tries again gets the one that stands.
            status = read_status(db, name) if last is None else None
            if status is None:
                _write_status(db, status := self._engine.status(open_session(name), last))
            (outcome.statuses if name in senders else outcome.others).append(status)
        return outcome

    def _keep(self, db: Connection, session: Session, effect: Effect, outcome: Outcome) -> None:
        self._save(db, session)
        outcome.signals += effect.signals
        if effect.verdict is not None:
            _write_status(db, status := self._engine.status(session, effect.verdict))
            outcome.others.append(status)

    def _save(self, db: Connection, session: Session) -> None:
        kept_as = RETENTION_CLASSES.index(retention_class_of(session))
        patience = self._patience(session)
        row = (session.id, time.time(), kept_as, session.spiralling, dump_session(session), patience)
        db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?)", row)

    def _patience(self, session: Session) -> float | None:
        """Endless where only a mute or the policy keeps it from being due, since those may change."""
        if (patience_ms := self._engine.patience_ms(session)) is not None:
            return patience_ms / 1000
        return inf if is_awaited(session) else None

    def _session(self, db: Connection, name: str) -> Session:
        row = db.execute("SELECT state FROM sessions WHERE id = ?", (name,)).fetchone()
        return load_session(row[0]) if row else Session(name)

    def _drop(self, db: Connection, rows: list[tuple[str]]) -> list[Signal]:
        signals: list[Signal] = []
        for (name,) in rows:
            try:
                signals += self._engine.expire(self._session(db, name))
            except UnreadableState as error:
                _log.warning("Keeping the session %r: %s", name, error)
                db.execute("UPDATE sessions SET seen_at = ? WHERE id = ?", (time.time(), name))
            else:
                db.execute("DELETE FROM sessions WHERE id = ?", (name,))
                delete_status(db, name)
                forget_status(db, name)
        return signals


def _publish(db: Connection, signals: Sequence[Signal]) -> None:
    append_signals(db, signals)
    fold_signals(db, signals)


def _write_status(db: Connection, status: SessionStatus) -> None:
    write_status(db, status)
    fold_status(db, status)
