"""Judges events against the sessions in SQLite.

A session lives in memory for one transaction only, so a failed commit leaves nothing to undo.
"""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from pydantic import TypeAdapter

from spiralwatch.core import Engine, Session, UnreadableState, dump_session, load_session
from spiralwatch.model.api import SessionVerdict
from spiralwatch.model.events import Event
from spiralwatch.model.signals import Signal
from spiralwatch.server.backend import MOST_ANSWERS, Retention, SessionView, answers_in, is_step, tell_agent
from spiralwatch.server.signal_log import append_signals

_ENDED, _LIVE, _PAUSED = range(3)
_EXPIRED_AT_ONCE = 2000

_views = TypeAdapter(SessionView)
_log = logging.getLogger("spiralwatch.serve")


@dataclass
class Outcome:
    """What came of one batch of events."""

    verdicts: dict[str, SessionVerdict] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    events: Counter[str] = field(default_factory=Counter)
    redeliveries: int = 0


class SessionStore:
    def __init__(self, engine: Engine, retention: Retention) -> None:
        self._engine = engine
        self._retention = retention

    def apply(self, db: Connection, batches: Sequence[Sequence[Event]]) -> list[Outcome]:
        names = dict.fromkeys(event.session_id for batch in batches for event in batch)
        loaded = {name: (self._session(db, name), self.view(db, name)) for name in names}
        outcomes = [Outcome() for _ in batches]
        for batch, outcome in zip(batches, outcomes, strict=True):
            for event in batch:
                self._judge(event, *loaded[event.session_id], outcome)
            append_signals(db, outcome.signals)
        for session, view in loaded.values():
            standing = _ENDED if session.ended else _PAUSED if view.is_paused else _LIVE
            db.execute(
                "INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?)",
                (
                    session.id,
                    time.time(),
                    standing,
                    session.spiralling,
                    dump_session(session),
                    _views.dump_json(view),
                ),
            )
        return outcomes

    def view(self, db: Connection, name: str) -> SessionView:
        if row := db.execute("SELECT view FROM sessions WHERE id = ?", (name,)).fetchone():
            return _views.validate_json(row[0])
        return SessionView(SessionVerdict(session_id=name, mode=self._engine.policy.mode))

    def paused(self, db: Connection) -> list[SessionView]:
        rows = db.execute("SELECT view FROM sessions WHERE standing = ?", (_PAUSED,))
        return [_views.validate_json(view) for (view,) in rows]

    def expire(self, db: Connection) -> list[Signal]:
        """Drop the sessions that are idle, and then any that are too many."""
        idle_before = time.time() - self._retention.idle_seconds
        idle = "SELECT id FROM sessions WHERE seen_at < ? LIMIT ?"
        signals = self._drop(db, db.execute(idle, (idle_before, _EXPIRED_AT_ONCE)).fetchall())
        excess = db.execute("SELECT count(*) FROM sessions").fetchone()[0] - self._retention.max_sessions
        surplus = "SELECT id FROM sessions ORDER BY standing, seen_at LIMIT ?"
        signals += self._drop(db, db.execute(surplus, (min(max(excess, 0), _EXPIRED_AT_ONCE),)).fetchall())
        append_signals(db, signals)
        return signals

    def census(self, db: Connection) -> tuple[int, int]:
        """How many sessions are live, and how many of those are spiralling."""
        query = "SELECT count(*), total(spiralling) FROM sessions WHERE standing > ?"
        live, spiralling = db.execute(query, (_ENDED,)).fetchone()
        return live, int(spiralling)

    def _judge(self, event: Event, session: Session, view: SessionView, outcome: Outcome) -> None:
        verdict = self._engine.apply(session, event)
        outcome.events[event.type] += 1
        if verdict.duplicate:  # a sender that missed the answer and tries again gets the one that stands
            outcome.redeliveries += 1
        else:
            outcome.signals += verdict.signals
            view.verdict = tell_agent(session.id, event.event_id, verdict)
            view.answers = (
                [] if session.ended else (view.answers + answers_in(verdict.signals))[-MOST_ANSWERS:]
            )
            view.steps_after_halt = view.steps_after_halt + is_step(event) if session.halted else 0
            view.held = bool(session.ladder.held_for)
            view.waiting = list(session.progress.waiting) if session.progress else []
        outcome.verdicts[session.id] = view.verdict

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
        return signals
