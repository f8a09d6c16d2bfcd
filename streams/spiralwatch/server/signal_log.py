"""The recent signals of every session, in order of arrival. Both back ends keep one."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from spiralwatch.model.codec import encode_signal
from spiralwatch.model.groups import is_address
from spiralwatch.model.signals import ALERT_TYPES, Signal, group_of
from spiralwatch.server.database import Database

MOST_SIGNALS = 500_000
_PRUNED_AT_ONCE = 10_000
_END = 2**63 - 1


class Entry(NamedTuple):
    position: int
    signal_id: str
    body: str
    stored_at: float
    """When it was published, in Unix seconds."""


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which signals are wanted. What is left unset does not narrow the choice."""

    alerts_only: bool = True
    session_id: str | None = None
    group: str | None = None
    """A group's address."""
    family: str | None = None
    """A session, with its subagents."""
    episode_id: str | None = None
    agent: str | None = None
    type: str | None = None
    pattern: str | None = None
    open: bool = False
    """Only the latest alert of each episode that has not cleared."""
    lone: bool = False
    """Only signals that belong to no episode."""
    in_episode: bool = False
    without_passes: bool = False

    @classmethod
    def about(cls, session_id: str | None, **more: Any) -> "Selection":
        """A group's alerts carry a member's id, and are found by its address as well."""
        is_group = session_id and is_address(session_id)
        return cls(group=session_id, **more) if is_group else cls(session_id=session_id, **more)


_CONDITIONS = {
    "alerts_only": "is_alert = 1",
    "session_id": "session_id = :session_id",
    "group": "group_address = :group",
    # The range is for the index: it holds every id that is this one, or starts with it and a slash.
    "family": """session_id >= :family AND session_id < :family || '0'
        AND :family IN (session_id, json_extract(body, '$.labels.parent'))""",
    "episode_id": "episode_id = :episode_id",
    "agent": "agent = :agent",
    "type": "type = :type",
    "pattern": """EXISTS (SELECT 1 FROM json_each(body, '$.patterns')
        WHERE json_extract(value, '$.pattern') = :pattern)""",
    "lone": "episode_id IS NULL",
    "in_episode": "+episode_id IS NOT NULL",
    "without_passes": "type != 'spiral_check_passed'",
    "open": """type != 'spiral_cleared' AND position =
        (SELECT max(position) FROM signals AS same WHERE same.episode_id = signals.episode_id)""",
}


class SignalLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._news = asyncio.Event()

    def news(self) -> asyncio.Event:
        """Set when signals are next added. Take it before reading, and none can slip by."""
        return self._news

    def announce(self) -> None:
        """Call once the transaction that appended signals has been committed."""
        self._news.set()
        self._news = asyncio.Event()

    async def newest(self, selection: Selection, limit: int, before: int | None = None) -> list[Entry]:
        return await self._read(selection, "position < :edge", "DESC", before or _END, limit)

    async def after(self, selection: Selection, limit: int, position: int) -> list[Entry]:
        return await self._read(selection, "position > :edge", "ASC", position, limit)

    async def end(self) -> int:
        query = "SELECT coalesce(max(position), 0) FROM signals"
        return await self._database.run(lambda db: int(db.execute(query).fetchone()[0]))

    async def position_of(self, signal_id: str) -> int:
        """0, which is before every signal, if it is not in the log."""
        query = "SELECT coalesce(max(position), 0) FROM signals WHERE signal_id = ?"
        return await self._database.run(lambda db: int(db.execute(query, (signal_id,)).fetchone()[0]))

    async def _read(self, selection: Selection, side: str, order: str, edge: int, limit: int) -> list[Entry]:
        values = asdict(selection)
        where = " AND ".join([side, *(_CONDITIONS[name] for name, value in values.items() if value)])
        query = (
            f"SELECT {', '.join(Entry._fields)} FROM signals WHERE {where} ORDER BY 1 {order} LIMIT :limit"
        )
        values |= {"edge": edge, "limit": limit}
        return await self._database.run(lambda db: [Entry(*row) for row in db.execute(query, values)])


def append_signals(db: Connection, signals: Sequence[Signal], times: Sequence[float] = ()) -> None:
    """`times` says when each was published, if that was not just now."""
    times = times or [time.time()] * len(signals)
    rows = (
        (
            published,
            signal.signal_id,
            signal.session_id,
            signal.type,
            signal.type in ALERT_TYPES,
            signal.agent,
            getattr(signal, "episode_id", None),
            encode_signal(signal).decode(),
            group_of(signal),
        )
        for signal, published in zip(signals, times, strict=True)
    )
    db.executemany("INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def delete_signals(db: Connection, *, of_alerts_topic: bool) -> None:
    db.execute("DELETE FROM signals WHERE is_alert = ?", (of_alerts_topic,))


def prune_signals(db: Connection, keep_seconds: float) -> None:
    db.execute(
        "DELETE FROM signals WHERE position IN (SELECT position FROM signals WHERE stored_at < ? LIMIT ?)",
        (time.time() - keep_seconds, _PRUNED_AT_ONCE),
    )
    db.execute(
        "DELETE FROM signals WHERE position <= (SELECT max(position) FROM signals) - ?", (MOST_SIGNALS,)
    )
